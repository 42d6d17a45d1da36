# The toolchain and the real components that `./dev` installs.
channels: [conda-forge]
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - etcd
  - kustomize=5.8.1
  - kubernetes-helm=4.2.0
  - jsonnet
  - oras
  - vault
  - go-sops
  - age
  - shellcheck
  - git
  - openssh
  - openssl
  - curl
  - gettext
  - prometheus
  - opentelemetry-proto
