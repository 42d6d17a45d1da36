//! Finds the pods and containers in Kubernetes' own workloads.
//!
//! ```
//! use holdfast_sdk::{pods, serde_json::json, yaml};
//!
//! let text = "
//! apiVersion: batch/v1
//! kind: CronJob
//! spec: {jobTemplate: {spec: {template: {spec: {initContainers: [{name: a}], containers: [{name: b}]}}}}}";
//! let mut job = yaml::parse("job.yaml", text)?.remove(0);
//!
//! for container in pods::containers(&mut job) {
//!     container.list_at("env")?.push(json!({"name": "TZ", "value": "UTC"}).into());
//! }
//!
//! let spec = json!(pods::spec(&mut job));
//! assert_eq!(spec["initContainers"][0]["env"][0]["name"], "TZ");
//! assert_eq!(spec["containers"][0]["env"][0]["value"], "UTC");
//! # Ok::<(), holdfast_sdk::Diagnostic>(())
//! ```

use crate::{Node, split_api_version};

/// The map that holds a pod's `metadata` and `spec`. For a Pod, that is the object itself.
///
/// ```
/// let text = "{apiVersion: example.com/v1, kind: Deployment, spec: {template: {}}}";
/// let mut custom = holdfast_sdk::yaml::parse("custom.yaml", text).unwrap().remove(0);
/// assert!(holdfast_sdk::pods::template(&mut custom).is_none());
/// ```
pub fn template(object: &mut Node) -> Option<&mut Node> {
    let path: &[&str] = match (split_api_version(object.api_version()?).0, object.kind()?) {
        ("", "Pod") => &[],
        ("", "PodTemplate") => &["template"],
        ("", "ReplicationController")
        | ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job") => &["spec", "template"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template"],
        _ => return None,
    };
    object.at_mut(path)
}

/// The pod's `spec`.
pub fn spec(object: &mut Node) -> Option<&mut Node> {
    template(object)?.get_mut("spec")
}

/// Every container, init containers included. An object that makes no pods has none.
pub fn containers(object: &mut Node) -> impl Iterator<Item = &mut Node> {
    let entries = spec(object).and_then(Node::as_map_mut).into_iter().flat_map(|spec| &mut spec.entries);
    entries
        .filter(|entry| matches!(entry.key.as_str(), "initContainers" | "containers"))
        .filter_map(|entry| entry.value.as_list_mut())
        .flatten()
}
