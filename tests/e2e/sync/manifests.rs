//! The objects that these tests commit.

/// Any object. `body` is YAML.
pub fn object(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata:\n  name: {name}\n{body}\n")
}

/// Adds annotations. A key with no prefix gets Argo CD's.
pub fn annotated(manifest: &str, annotations: &[(&str, &str)]) -> String {
    let line = |(key, value): &(&str, &str)| {
        format!("    {}{key}: \"{value}\"\n", if key.contains('/') { "" } else { "argocd.argoproj.io/" })
    };
    let lines: String = annotations.iter().map(line).collect();
    manifest.replacen("metadata:\n", &format!("metadata:\n  annotations:\n{lines}"), 1)
}

pub fn in_wave(wave: i32, manifest: &str) -> String {
    annotated(manifest, &[("sync-wave", &wave.to_string())])
}

pub fn hook(phases: &str, manifest: &str) -> String {
    annotated(manifest, &[("hook", phases)])
}

pub fn in_namespace(namespace: &str, manifest: &str) -> String {
    manifest.replacen("metadata:\n", &format!("metadata:\n  namespace: {namespace}\n"), 1)
}

/// `container` is the inside of a flow map, and `more` is one more line of the spec.
pub fn deployment_with(name: &str, container: &str, more: &str) -> String {
    let spec = format!(
        "spec:
  {more}
  selector: {{matchLabels: {{app: {name}}}}}
  template:
    metadata: {{labels: {{app: {name}}}}}
    spec:
      containers: [{{{container}}}]"
    );
    object("apps/v1", "Deployment", name, &spec)
}

pub fn deployment(name: &str, image: &str) -> String {
    deployment_with(name, &format!("name: main, image: \"{image}\""), "replicas: 1")
}

pub fn job(name: &str, image: &str) -> String {
    let pod = format!("{{restartPolicy: Never, containers: [{{name: main, image: \"{image}\"}}]}}");
    object("batch/v1", "Job", name, &format!("spec:\n  backoffLimit: 0\n  template: {{spec: {pod}}}"))
}

/// As a hook it does what a Job does, without the second that the Job controller takes to notice things.
pub fn pod(name: &str) -> String {
    object("v1", "Pod", name, "spec: {restartPolicy: Never, containers: [{name: main, image: tool}]}")
}

pub fn service(name: &str, spec: &str) -> String {
    object("v1", "Service", name, &format!("spec: {{{spec}}}"))
}

pub fn claim(name: &str, size: &str, more: &str) -> String {
    let spec =
        format!("spec:\n  accessModes: [ReadWriteOnce]\n  resources: {{requests: {{storage: {size}}}}}\n  {more}");
    object("v1", "PersistentVolumeClaim", name, &spec)
}

/// The CRD of a kind whose spec has one whole number, `size`. No two tests may use one kind.
pub fn definition(kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let spec = format!(
        "spec:
  group: sync.example.com
  scope: Namespaced
  names: {{kind: {kind}, plural: {plural}}}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {{status: {{}}}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {{type: object, properties: {{size: {{type: integer}}}}}}
            status: {{type: object, x-kubernetes-preserve-unknown-fields: true}}"
    );
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.sync.example.com"), &spec)
}

pub fn custom(kind: &str, name: &str, size: &str) -> String {
    object("sync.example.com/v1", kind, name, &format!("spec: {{size: {size}}}"))
}
