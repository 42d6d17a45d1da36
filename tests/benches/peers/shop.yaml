apiVersion: v1
kind: ServiceAccount
metadata:
  name: ${APP}
  labels:
    app.kubernetes.io/name: ${APP}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ${APP}
rules:
  - apiGroups: [""]
    resources: [configmaps, endpoints]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ${APP}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: ${APP}
subjects:
  - kind: ServiceAccount
    name: ${APP}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ${APP}
data:
  CLUSTER: ${CLUSTER}
  config.toml: |
    [server]
    listen = "0.0.0.0:8080"
    public_url = "https://${APP}.${CLUSTER}.${DOMAIN}"

    [database]
    host = "db.${CLUSTER}.internal"
    pool_size = 20
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${APP}
  labels:
    app.kubernetes.io/name: ${APP}
    app.kubernetes.io/version: "${TAG}"
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: ${APP}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ${APP}
    spec:
      serviceAccountName: ${APP}
      securityContext:
        runAsNonRoot: true
      containers:
        - name: server
          image: registry.${DOMAIN}/shop:${TAG}
          args: [--config, /etc/shop/config.toml]
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: CLUSTER
              value: ${CLUSTER}
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            requests:
              cpu: 100m
              memory: 128Mi
            limits:
              memory: 256Mi
          volumeMounts:
            - name: config
              mountPath: /etc/shop
      volumes:
        - name: config
          configMap:
            name: ${APP}
---
apiVersion: v1
kind: Service
metadata:
  name: ${APP}
spec:
  selector:
    app.kubernetes.io/name: ${APP}
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: ${APP}
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt
spec:
  ingressClassName: nginx
  tls:
    - hosts:
        - ${APP}.${CLUSTER}.${DOMAIN}
      secretName: ${APP}-tls
  rules:
    - host: ${APP}.${CLUSTER}.${DOMAIN}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: ${APP}
                port:
                  name: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ${APP}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: ${APP}
  minReplicas: ${REPLICAS}
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ${APP}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ${APP}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: ${APP}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: ${APP}
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: ingress-nginx
      ports:
        - port: http
