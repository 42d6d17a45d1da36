//! One repository of many apps, a third each for envsubst, kustomize and Helm.

use holdfast_api::HOME;
use holdfast_manifest::yaml;
use serde_json::{Value, json};

use crate::servers::origin::Origin;

pub const OBJECTS_PER_APP: usize = 4;
pub const APPS_PER_NAMESPACE: usize = 10;

/// The Deployment comes first.
const OBJECTS: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  replicas: 0
  selector:
    matchLabels: {app: \"NAME\"}
  template:
    metadata:
      labels: {app: \"NAME\"}
    spec:
      serviceAccountName: NAME
      containers:
        - name: main
          image: registry.example.com/shop/web:TAG
          ports: [{name: http, containerPort: 8080}]
          envFrom: [{configMapRef: {name: \"NAME\"}}]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
data:
  LOG_LEVEL: info
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: NAME
spec:
  rules:
    - host: NAME.example.com
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: \"NAME\", port: {name: http}}}}
";

pub fn name(number: usize) -> String {
    format!("app-{number:05}")
}

pub fn namespace(prefix: &str, number: usize) -> String {
    format!("{prefix}-{}", number / APPS_PER_NAMESPACE)
}

fn objects(name: &str, tag: &str) -> String {
    OBJECTS.replace("NAME", name).replace("TAG", tag)
}

/// What an app renders to, for a client that needs no renderer.
pub fn manifests(prefix: &str, number: usize, tag: &str) -> Vec<Value> {
    let mut all: Vec<_> =
        yaml::parse("", &objects(&name(number), tag)).expect("it is YAML").iter().map(|it| json!(it)).collect();
    all.iter_mut().for_each(|object| object["metadata"]["namespace"] = namespace(prefix, number).into());
    all
}

/// The kustomize apps are overlays of one base, and the Helm apps share one chart.
pub fn write(origin: &Origin, apps: usize) {
    origin.write("base/objects.yaml", objects("web", "none"));
    origin.write("base/kustomization.yaml", "resources: [objects.yaml]\n");
    origin.write("chart/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    origin.write("chart/templates/objects.yaml", objects("{{ .Release.Name }}", "{{ .Values.tag }}"));
    (0..apps).for_each(|number| set_tag(origin, number, "v0"));
}

/// Writes the app's one file.
pub fn set_tag(origin: &Origin, number: usize, tag: &str) {
    let name = name(number);
    let (file, text) = match number % 3 {
        0 => ("objects.yaml", objects("${ARGOCD_APP_NAME}", tag)),
        1 => (
            "kustomization.yaml",
            format!(
                "resources: [../../base]\nnamePrefix: {name}-\nlabels: [{{pairs: {{app: {name}}}, includeSelectors: true}}]\n\
                 images: [{{name: registry.example.com/shop/web, newTag: {tag}}}]\n"
            ),
        ),
        _ => ("values.yaml", format!("tag: {tag}\n")),
    };
    origin.write(format!("apps/{name}/{file}"), text);
}

/// A slip that takes the Ingress from every kustomize app. Returns how many those are.
pub fn drop_ingress_from_base(origin: &Origin, apps: usize) -> usize {
    origin.write("base/objects.yaml", objects("web", "none").rsplit_once("---").expect("it has several").0);
    (apps + 1) / 3
}

pub fn deployment(number: usize) -> String {
    name(number) + if number % 3 == 1 { "-web" } else { "" }
}

pub fn application(url: &str, number: usize) -> Value {
    let name = name(number);
    let mut source = match number % 3 {
        0 => json!({"path": format!("apps/{name}"), "plugins": [{"name": "envsubst"}]}),
        1 => json!({"path": format!("apps/{name}")}),
        _ => json!({"path": "chart", "helm": {"valueFiles": [format!("../apps/{name}/values.yaml")]}}),
    };
    (source["repoURL"], source["targetRevision"]) = (url.into(), "main".into());
    let (destination, automated) =
        (json!({"namespace": namespace("team", number)}), json!({"prune": true, "selfHeal": true}));
    json!({
        "apiVersion": "holdfast.dev/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": HOME},
        "spec": {"source": source, "destination": destination, "syncPolicy": {"automated": automated}},
    })
}
