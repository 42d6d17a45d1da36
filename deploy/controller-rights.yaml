apiVersion: v1
kind: ServiceAccount
metadata:
  name: holdfast
  namespace: holdfast-system
  labels: {app.kubernetes.io/name: holdfast}
---
# The controller is a cluster administrator. It applies whatever is rendered, RBAC included, and impersonates
# tenants' service accounts, so a shorter list would only hide that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-controller
  labels: {app.kubernetes.io/name: holdfast}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: ["*"]}
  - {nonResourceURLs: ["*"], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: holdfast-controller
  labels: {app.kubernetes.io/name: holdfast}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: holdfast-controller}
subjects:
  - {kind: ServiceAccount, name: holdfast, namespace: holdfast-system}
