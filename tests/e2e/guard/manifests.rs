//! The objects that these tests put in git.

use serde_json::{Value, json};

pub fn object(api_version: &str, kind: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"], body["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    body
}

pub fn annotated(mut object: Value, key: &str, value: &str) -> Value {
    object["metadata"]["annotations"][key] = value.into();
    object
}

pub fn placed(mut object: Value, namespace: &str) -> Value {
    object["metadata"]["namespace"] = namespace.into();
    object
}

pub fn owned_by(mut object: Value, owner: &Value) -> Value {
    let (name, uid) = (&owner["metadata"]["name"], &owner["metadata"]["uid"]);
    object["metadata"]["ownerReferences"] =
        json!([{"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name, "uid": uid}]);
    object
}

pub fn cascading(mut application: Value) -> Value {
    application["metadata"]["finalizers"] = json!(["holdfast.dev/cascade"]);
    application
}

pub fn config(name: &str) -> Value {
    config_with(name, "1")
}

pub fn config_with(name: &str, value: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"key": value}}))
}

pub fn configs(names: &[impl AsRef<str>]) -> Vec<Value> {
    names.iter().map(|name| config(name.as_ref())).collect()
}

/// Names that sort in the order of their numbers.
pub fn numbered(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{stem}{number:02}")).collect()
}

pub fn namespace(name: &str) -> Value {
    object("v1", "Namespace", name, json!({}))
}

pub fn claim(name: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    object("v1", "PersistentVolumeClaim", name, json!({"spec": spec}))
}

/// A pod spec that takes its environment from a ConfigMap.
pub fn pod_spec(config: &str) -> Value {
    json!({"containers": [{"name": "main", "image": "app", "envFrom": [{"configMapRef": {"name": config}}]}]})
}

pub fn deployment(name: &str, config: &str) -> Value {
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod_spec(config)});
    let spec =
        json!({"selector": {"matchLabels": {"app": name}}, "strategy": {"type": "Recreate"}, "template": template});
    object("apps/v1", "Deployment", name, json!({"spec": spec}))
}

pub fn job(name: &str, config: &str) -> Value {
    let mut spec = pod_spec(config);
    spec["restartPolicy"] = "Never".into();
    object("batch/v1", "Job", name, json!({"spec": {"template": {"spec": spec}}}))
}

pub fn hook(name: &str, phase: &str) -> Value {
    annotated(job(name, "unrelated"), "argocd.argoproj.io/hook", phase)
}

/// Control planes are reused, so each test needs a kind of its own.
pub fn crd(group: &str, kind: &str, scope: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let spec = json!({"group": group, "scope": scope, "names": {"kind": kind, "plural": plural}, "versions": versions});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), json!({"spec": spec}))
}

pub fn approval(name: &str, application_uid: &str, hold: &Value) -> Value {
    let spec = json!({"applicationUID": application_uid, "holdID": hold["id"]});
    placed(object("holdfast.dev/v1alpha1", "Approval", name, json!({"spec": spec})), holdfast_api::HOME)
}
