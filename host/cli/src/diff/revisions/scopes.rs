//! With no cluster to ask, a kind's scope is judged by its name.

use holdfast_objects::Rendered;
use holdfast_plan::{Apis, KindInfo};

/// Besides those that start with `Cluster` or end with `Class`.
const CLUSTER_SCOPED: [&str; 15] = [
    "APIService",
    "CSIDriver",
    "CustomResourceDefinition",
    "FlowSchema",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityLevelConfiguration",
    "ServiceCIDR",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
];

/// A custom kind that has no namespace to go to is left unknown, since it may well need none.
pub fn guess(rendered: &Rendered, destination: &str) -> Apis {
    let mut apis = Apis::default();
    for id in rendered.objects().iter().map(|object| &object.id) {
        let (group, kind) = id.group_kind();
        let is_prefixed = kind.strip_prefix("Cluster").is_some_and(|rest| !rest.is_empty());
        let namespaced = !(CLUSTER_SCOPED.contains(&kind) || is_prefixed || kind.ends_with("Class"));
        if !(namespaced && group.contains('.') && id.namespace.is_empty() && destination.is_empty()) {
            let info = KindInfo { plural: String::new(), namespaced, versions: Vec::new() };
            apis.groups.entry(group.to_owned()).or_default().insert(kind.to_owned(), info);
        }
    }
    apis
}
