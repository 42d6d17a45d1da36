apiVersion: apps/v1
kind: Deployment
metadata:
  name: holdfast
  namespace: holdfast-system
  labels: {app.kubernetes.io/name: holdfast}
spec:
  # A leader and a standby. `--shards N` needs at least N.
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: holdfast}
  template:
    metadata:
      labels: {app.kubernetes.io/name: holdfast}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8080"}
    spec:
      serviceAccountName: holdfast
      # They would be HOLDFAST_* variables.
      enableServiceLinks: false
      nodeSelector: {kubernetes.io/os: linux}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: holdfast}
          matchLabelKeys: [pod-template-hash]
      # The user is the image's own, 65532. ssh refuses to run as one that /etc/passwd lacks.
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          # The name in the image archive. Replace it with your registry's.
          image: localhost/holdfast:0.1.0
          args: [controller, "--listen=0.0.0.0:8080", "--listen-webhooks=0.0.0.0:8081"]
          env:
            - name: HOLDFAST_IDENTITY
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            - {name: HOLDFAST_CACHE_DIR, value: /var/cache/holdfast}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: webhooks, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: cache, mountPath: /var/cache/holdfast}
      volumes:
        # Renders, compiled plugins and downloads trim themselves to 2 GiB in all, and a git fetch may take 2 more.
        - name: cache
          emptyDir: {sizeLimit: 5Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: holdfast
  namespace: holdfast-system
  labels: {app.kubernetes.io/name: holdfast}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: holdfast}
