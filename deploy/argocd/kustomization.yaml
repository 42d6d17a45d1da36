# Add this folder to the `components` of the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: holdfast-plugin
    files: [plugin.yaml]
patches:
  - path: sidecar.yaml
