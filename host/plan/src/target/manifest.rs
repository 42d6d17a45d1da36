//! Prepares a rendered object for server-side apply, mending the known traps.

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_manifest::{Diagnostic, Node};
use holdfast_objects::ObjectId;
use serde_json::{Value, json};

/// What `kubectl get -o yaml` leaves in a manifest, and the server would reject or act on.
const SERVER_FIELDS: [&str; 8] = [
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "managedFields",
    "selfLink",
    "namespace",
];

/// The object as it is sent, but without its namespace and our labels.
pub fn prepare(id: &ObjectId, mut object: Node) -> Result<Value, Diagnostic> {
    object.map_at(&[])?.remove("status");
    let metadata = object.map_at(&["metadata"])?;
    metadata.insert("name", id.name.as_str());
    metadata.entries.retain(|entry| {
        let is_blank =
            matches!(&*entry.key, "labels" | "annotations") && entry.value.as_map().is_none_or(|map| map.is_empty());
        !is_blank && !SERVER_FIELDS.contains(&&*entry.key)
    });
    for marks in ["labels", "annotations"].iter().filter_map(|key| metadata.get(key)?.as_map()) {
        if let Some((key, value)) = marks.iter().find(|(_, value)| value.as_str().is_none() && !value.is_null()) {
            return Err(value.error(format!("`{key}` must be a string, not {}; quote it", value.type_name())));
        }
    }
    if id.group_kind() == ("", "Secret") {
        encode_string_data(&mut object)?;
    }

    let mut manifest = json!(object);
    drop_unset(id, &mut manifest);
    match id.group_kind() {
        ("", "Pod") => drop_shadowed_variables(manifest.get_mut("spec")),
        ("batch", "CronJob") => drop_shadowed_variables(manifest.pointer_mut("/spec/jobTemplate/spec/template/spec")),
        ("apps" | "batch", _) => drop_shadowed_variables(manifest.pointer_mut("/spec/template/spec")),
        // The aggregation controller writes the rules. Applying `rules: []` would wipe them.
        ("rbac.authorization.k8s.io", "ClusterRole") if !manifest["aggregationRule"].is_null() => {
            manifest.as_object_mut().map(|role| role.remove("rules"));
        }
        ("admissionregistration.k8s.io", _) => {
            let webhooks = manifest.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten();
            webhooks.for_each(|webhook| drop_placeholder_ca(webhook.get_mut("clientConfig")));
        }
        ("apiextensions.k8s.io", _) => {
            drop_placeholder_ca(manifest.pointer_mut("/spec/conversion/webhook/clientConfig"))
        }
        ("apiregistration.k8s.io", _) => drop_placeholder_ca(manifest.get_mut("spec")),
        _ => {}
    }
    Ok(manifest)
}

/// The server moves `stringData` into `data` and forgets who put it there, so a key dropped from it would stay.
fn encode_string_data(secret: &mut Node) -> Result<(), Diagnostic> {
    // Checked here because the server's own message would show the value.
    for values in ["data", "stringData"].iter().filter_map(|key| secret.get(key)).filter(|values| !values.is_null()) {
        let map = values
            .as_map()
            .ok_or_else(|| values.error(format!("a Secret's data must be a map, not {}", values.type_name())))?;
        if let Some((key, value)) = map.iter().find(|(_, value)| value.as_str().is_none() && !value.is_null()) {
            return Err(
                value.error(format!("the Secret's `{key}` must be a string, not {}; quote it", value.type_name()))
            );
        }
    }
    // Values that are indented under the wrong key end up in these.
    for (key, value) in ["type", "immutable"].iter().filter_map(|key| Some((key, secret.get(key)?))) {
        if value.as_map().is_some() {
            return Err(value.error(format!("a Secret's `{key}` cannot be a map")));
        }
    }
    let Some(plain) = secret.map_at(&[])?.remove("stringData") else { return Ok(()) };
    for (key, value) in plain.as_map().into_iter().flat_map(|plain| plain.iter()) {
        secret.map_at(&["data"])?.insert(key, BASE64_STANDARD.encode(value.as_str().unwrap_or_default()));
    }
    Ok(())
}

/// Templates leave `replicas:` or `storageClassName:` blank to mean unset. An apply would reset what the cluster chose.
fn drop_unset(id: &ObjectId, manifest: &mut Value) {
    let is_built_in = matches!(id.group.as_str(), "" | "apps" | "batch" | "networking.k8s.io");
    let is_unset = |key: &str, value: &Value| match key {
        "replicas" => value.is_null(),
        "volumeName" if value == "" => is_built_in,
        _ => is_built_in && value.is_null(),
    };
    if let Some(spec) = manifest.get_mut("spec").and_then(Value::as_object_mut) {
        spec.retain(|key, value| !is_unset(key, value));
    }
}

/// The kubelet takes the last of two variables with one name, and an apply refuses them.
fn drop_shadowed_variables(pod: Option<&mut Value>) {
    let lists = pod.and_then(Value::as_object_mut).into_iter().flatten();
    let containers = lists.filter(|(key, _)| matches!(key.as_str(), "containers" | "initContainers"));
    for container in containers.filter_map(|(_, list)| list.as_array_mut()).flatten() {
        let Some(variables) = container.get_mut("env").and_then(Value::as_array_mut) else { continue };
        for at in (0..variables.len()).rev() {
            let (name, later) = (&variables[at]["name"], &variables[at + 1..]);
            let Some(shadow) = later.iter().position(|other| other["name"] == *name) else { continue };
            // Up to there, other values can refer to this one.
            let reference = format!("$({})", name.as_str().unwrap_or_default());
            if !later[..=shadow].iter().any(|it| it["value"].as_str().is_some_and(|text| text.contains(&reference))) {
                variables.remove(at);
            }
        }
    }
}

/// An empty `caBundle`, or a lone line feed, only holds the place for an injector.
fn drop_placeholder_ca(parent: Option<&mut Value>) {
    if let Some(parent) = parent.and_then(Value::as_object_mut) {
        parent.retain(|key, value| key != "caBundle" || !matches!(value.as_str(), None | Some("" | "Cg==")));
    }
}
