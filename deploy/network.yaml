apiVersion: v1
kind: Service
metadata:
  name: holdfast-webhooks
  namespace: holdfast-system
  labels: {app.kubernetes.io/name: holdfast}
spec:
  selector: {app.kubernetes.io/name: holdfast}
  ports:
    - {name: webhooks, port: 80, targetPort: webhooks}
---
# Egress is open: only you know where your repositories, registries, stores and clusters are.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: holdfast
  namespace: holdfast-system
  labels: {app.kubernetes.io/name: holdfast}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: holdfast}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}, {port: 8081, protocol: TCP}]
