# For RoleBindings in any namespace. None is aggregated into view, edit or admin, and none may write a status.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-viewer
  labels: {app.kubernetes.io/name: holdfast}
rules:
  - {apiGroups: [holdfast.dev], resources: [applications, approvals, plugins, secretstores], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-editor
  labels: {app.kubernetes.io/name: holdfast}
rules:
  - {apiGroups: [holdfast.dev], resources: [applications, approvals, plugins, secretstores], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [applications], verbs: [create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-approver
  labels: {app.kubernetes.io/name: holdfast}
rules:
  - {apiGroups: [holdfast.dev], resources: [applications, approvals, plugins, secretstores], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [approvals], verbs: [create]}
---
# Apart from the editor, because a SecretStore can send any Secret of its namespace to a server of its author's
# choice, and a Plugin names its own grants.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: holdfast-admin
  labels: {app.kubernetes.io/name: holdfast}
rules:
  - {apiGroups: [holdfast.dev], resources: [applications, approvals, plugins, secretstores], verbs: [get, list, watch]}
  - {apiGroups: ["", events.k8s.io], resources: [events], verbs: [get, list, watch]}
  - {apiGroups: [holdfast.dev], resources: [applications, plugins, secretstores], verbs: [create, update, patch, delete]}
