# `holdfast install` embeds these same files, in host/cli/src/install/manifests.rs.
# To uninstall, delete crds/ first, so that the controller is still there to release the Applications.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds/holdfast.yaml
  - namespace.yaml
  - user-roles.yaml
  - controller-rights.yaml
  - network.yaml
  - controller.yaml
