# Read by argocd-cmp-server; this is not a Kubernetes resource. With no `discover`, it renders only the Applications
# that name it.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: holdfast
spec:
  generate:
    # The image has no shell.
    command: [holdfast, render, --argocd]
  parameters:
    static:
      - name: plugins
        title: Pipeline
        tooltip: The stages in order, such as kustomize and envsubst. Without any, the folder's content decides.
        collectionType: array
      - name: helm.valueFiles
        title: Helm value files
        collectionType: array
