//! The planner's unit tests, and the fixtures that they share with the guard's.

mod departures;
mod fleet;
mod options;
mod retry;
mod steps;

use std::sync::{Arc, LazyLock};

use holdfast_api::{ApplicationSpec, GROUP};
use holdfast_manifest::{Node, packed::Packed};
use holdfast_objects::{ObjectId, Refusal, Rendered};
use serde_json::{Value, json};

use crate::{Apis, Applied, Inventory, KindInfo, Occasion, Target};

/// The group whose discovery can fail.
pub const CUSTOM: &str = "example.com";

/// Group, kind, and whether it is namespaced.
const KINDS: [(&str, &str, bool); 13] = [
    ("", "ConfigMap", true),
    ("", "Secret", true),
    ("", "Service", true),
    ("", "PersistentVolumeClaim", true),
    ("", "Namespace", false),
    ("apps", "Deployment", true),
    ("batch", "Job", true),
    ("rbac.authorization.k8s.io", "RoleBinding", true),
    ("apiextensions.k8s.io", "CustomResourceDefinition", false),
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration", false),
    (GROUP, "Application", true),
    (CUSTOM, "Widget", false),
    (CUSTOM, "Database", true),
];

pub static APIS: LazyLock<Apis> = LazyLock::new(|| {
    let mut apis = Apis::default();
    for (group, kind, namespaced) in KINDS {
        let info = KindInfo { plural: format!("{}s", kind.to_lowercase()), namespaced, versions: vec!["v1".into()] };
        apis.groups.entry(group.into()).or_default().insert(kind.into(), info);
    }
    apis
});

pub static APIS_WITHOUT_CUSTOM: LazyLock<Apis> = LazyLock::new(|| {
    let mut apis = APIS.clone();
    apis.groups.remove(CUSTOM);
    apis.failed.insert(CUSTOM.into());
    apis
});

pub static SPEC: LazyLock<ApplicationSpec> = LazyLock::new(|| {
    serde_json::from_value(json!({"source": {"repoURL": "/git"}, "destination": {"namespace": "shop"}})).unwrap()
});

/// In the namespace `shop`, if it has one.
pub fn id(kind: &str, name: &str) -> ObjectId {
    let (group, _, namespaced) = KINDS.into_iter().find(|known| known.1 == kind).unwrap();
    ObjectId::new(group, kind, if namespaced { "shop" } else { "" }, name)
}

pub fn manifest(id: &ObjectId) -> Value {
    let api_version = if id.group.is_empty() { "v1".to_owned() } else { format!("{}/v1", id.group) };
    let mut manifest = json!({"apiVersion": api_version, "kind": id.kind, "metadata": {"name": id.name}});
    if !id.namespace.is_empty() {
        manifest["metadata"]["namespace"] = id.namespace.as_str().into();
    }
    manifest
}

pub fn annotated(id: &ObjectId, annotations: Value) -> Value {
    let mut manifest = manifest(id);
    manifest["metadata"]["annotations"] = annotations;
    manifest
}

pub fn pack(manifest: Value) -> Arc<Packed> {
    Arc::new(Packed::new(&Node::from(manifest)))
}

pub fn fit(manifests: impl IntoIterator<Item = Value>, spec: &ApplicationSpec, apis: &Apis) -> Result<Target, Refusal> {
    let packed: Vec<_> = manifests.into_iter().map(pack).collect();
    Target::new(&Rendered::validate(&packed, false)?, spec, apis, &<_>::default())
}

pub fn target(ids: &[ObjectId]) -> Target {
    fit(ids.iter().map(manifest), &SPEC, &APIS).unwrap()
}

/// The inventory after a sync to the target. Each object's UID is `uid-` and its name.
pub fn synced(target: &Target) -> Inventory {
    let mut inventory = Inventory::default();
    for wanted in &target.objects {
        let entry = inventory.intend(wanted, "nonce", false);
        entry.uid = Some(format!("uid-{}", wanted.id.name));
        entry.applied = Some(Applied { digest: wanted.digest, fields: 0 });
    }
    inventory
}

pub const COMMIT: Occasion = Occasion { now: 0, commit: "new", previous_commit: "old", source_changed: true };
