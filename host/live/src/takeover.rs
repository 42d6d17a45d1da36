//! Makes earlier deployers' fields ours, so that the next apply removes those that git no longer has.

use serde_json::{Map, Value, json};

use crate::{MANAGER, holders::Holders, json::Lenient};

/// Managers that apply whole manifests. A field of any other controller would be erased if we took it.
const DEPLOYERS: [&str; 11] = [
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-last-applied",
    "before-first-apply",
    "argocd-controller",
    "argocd-application-controller",
    "kustomize-controller",
    "helm-controller",
    "helm",
    "Helm",
];

/// Managers that stand for a person changing an object. What they add is drift.
const EDITORS: [&str; 4] = ["kubectl-edit", "kubectl-set", "kubectl-patch", "kubectl-replace"];

/// Fields that the cluster fills in or depends on. They are never taken, whoever is said to hold them.
const NEVER_TAKEN: [&str; 9] = [
    "finalizers",
    "ownerReferences",
    "caBundle",
    "volumeName",
    "claimRef",
    "clusterIP",
    "clusterIPs",
    "kubectl.kubernetes.io/restartedAt",
    // Argo CD's oldest tracking label, the only one that it adds to pod templates.
    "applications.argoproj.io/app-name",
];

/// Argo CD may add it to every object, and selectors such as a ServiceMonitor's come to depend on it.
const INSTANCE_LABEL: &str = "f:app.kubernetes.io/instance";

/// A label that no object has, and that we hold from a takeover until the apply after it. Taking back an edited field
/// makes our set of fields what it was, so without this an apply that never came would leave the edit unseen.
const UNAPPLIED_LABEL: &str = "f:holdfast.dev/unapplied";

/// What to take, for one manifest.
#[derive(Clone, Copy)]
pub struct Takeover<'a> {
    pub manifest: &'a Value,
    /// Take what people's edits added too, so that the apply undoes them.
    pub edits: bool,
    /// Managers whose fields are left alone.
    pub spared: &'a [String],
}

fn entries(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["managedFields"].items().iter().filter(|entry| entry["subresource"].text().is_empty())
}

fn is_ours(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["operation"] == "Apply"
}

fn is_one_of(managers: &[&str], entry: &Value) -> bool {
    entry["subresource"].text().is_empty() && managers.contains(&entry["manager"].text())
}

/// Our own patches count: what they hold would outlive its removal from git just the same.
fn is_deployer(entry: &Value) -> bool {
    (is_one_of(&DEPLOYERS, entry) && !is_argo_cd_at_work(entry)) || (is_one_of(&[MANAGER], entry) && !is_ours(entry))
}

/// Argo CD's Applications have no status subresource, and it reports on them under a name that it once deployed by.
fn is_argo_cd_at_work(entry: &Value) -> bool {
    entry["manager"] == "argocd-application-controller"
        && entry["apiVersion"].text().starts_with("argoproj.io/")
        && !entry["fieldsV1"]["f:status"].is_null()
}

/// What we take of a manager's fields.
fn fields_to_take(entry: &Value) -> Value {
    let mut fields = entry["fieldsV1"].clone();
    if entry["manager"].text().starts_with("argocd-") {
        fields.pointer_mut("/f:metadata/f:labels").and_then(Value::as_object_mut).map(|it| it.remove(INSTANCE_LABEL));
    }
    fields
}

/// The fields that our applies hold. A writer that changes or removes one of them takes it out of this set.
pub fn our_fields(object: &Value) -> Option<&Value> {
    entries(object).find(|entry| is_ours(entry)).map(|entry| &entry["fieldsV1"])
}

/// The fields that people's edits hold.
pub fn edited_fields(object: &Value) -> impl Iterator<Item = &Value> {
    entries(object).filter(|entry| is_one_of(&EDITORS, entry)).map(|entry| &entry["fieldsV1"])
}

pub fn has_other_deployer(object: &Value) -> bool {
    entries(object).any(is_deployer)
}

/// Where a field is that must keep its live value when the manifest stops naming it, instead of being reset.
pub fn field_to_release(manifest: &Value) -> Option<&'static str> {
    let scales = matches!(manifest["kind"].text(), "Deployment" | "StatefulSet" | "ReplicaSet" | "Rollout");
    if scales && manifest["spec"]["replicas"].is_null() {
        Some("/f:spec/f:replicas")
    } else {
        (manifest["kind"] == "ClusterRole" && !manifest["aggregationRule"].is_null()).then_some("/f:rules")
    }
}

impl Takeover<'_> {
    fn takes(&self, entry: &Value) -> bool {
        let is_spared = self.spared.iter().any(|manager| entry["manager"] == *manager);
        !is_spared && (is_deployer(entry) || (self.edits && is_one_of(&EDITORS, entry)))
    }

    /// The `managedFields` that the live object should have before the apply, if they differ from what it has.
    pub fn managed_fields(&self, live: &Value) -> Option<Vec<Value>> {
        let before = live["metadata"]["managedFields"].items();
        let mut ours = our_fields(live).cloned().unwrap_or_else(|| json!({}));
        let mut after = Vec::new();
        for entry in before.iter().filter(|entry| !(is_ours(entry) && entry["subresource"].text().is_empty())) {
            if self.takes(entry) {
                merge(&mut ours, &fields_to_take(entry));
            } else {
                after.push(entry.clone());
            }
        }
        // The server keeps `stringData` under `data`, and would not remove a key that we held by the other name.
        if let Some(plain) = ours.as_object_mut().and_then(|fields| fields.remove("f:stringData")) {
            merge(&mut ours, &json!({"f:data": plain}));
        }
        if let Some((parent, field)) = field_to_release(self.manifest).and_then(|pointer| pointer.rsplit_once('/')) {
            ours.pointer_mut(parent).and_then(Value::as_object_mut).map(|fields| fields.remove(field));
        }
        if after.len() + usize::from(our_fields(live).is_some()) == before.len()
            && our_fields(live).is_none_or(|was| *was == ours)
        {
            return None;
        }
        ours["f:metadata"]["f:labels"][UNAPPLIED_LABEL] = json!({});
        let api_version = &self.manifest["apiVersion"];
        after.push(json!({"manager": MANAGER, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1", "fieldsV1": ours}));
        Some(after)
    }

    /// Removes from a dry run's answer what only people's edits hold, which gives the object as a sync would leave it.
    pub fn undo_edits(&self, answer: &mut Value) {
        remove_fields_of(answer, &|entry| is_one_of(&EDITORS, entry) && self.takes(entry));
    }

    /// The same for all that would be taken over. The server would put its defaults back.
    pub fn remove_taken(&self, answer: &mut Value) {
        remove_fields_of(answer, &|entry| self.takes(entry));
    }
}

fn remove_fields_of(object: &mut Value, goes: &dyn Fn(&Value) -> bool) {
    if entries(object).any(goes) {
        let record = json!({"metadata": {"managedFields": object["metadata"]["managedFields"]}});
        strip(object, &Holders::of(&record), goes);
    }
}

fn strip(value: &mut Value, holders: &Holders, goes: &dyn Fn(&Value) -> bool) {
    let stays = |value: &mut Value, holders: &Holders| {
        if !holders.entries().any(goes) {
            return true;
        }
        // Its map may hold keys of the kind that is never taken.
        strip(value, holders, goes);
        !holders.entries().all(goes) || has_never_taken(value)
    };
    match value {
        _ if holders.is_atom() => {}
        Value::Object(fields) => {
            fields.retain(|key, field| NEVER_TAKEN.contains(&key.as_str()) || stays(field, &holders.field(key)))
        }
        Value::Array(items) => {
            let mut holders = holders.items(items).into_iter();
            items.retain_mut(|item| holders.next().is_none_or(|holders| stays(item, &holders)));
        }
        _ => {}
    }
}

fn has_never_taken(value: &Value) -> bool {
    value.as_object().is_some_and(|fields| {
        fields.iter().any(|(key, field)| NEVER_TAKEN.contains(&key.as_str()) || has_never_taken(field))
    })
}

/// Adds one tree of held fields to another.
fn merge(into: &mut Value, from: &Value) {
    let (Value::Object(into), Value::Object(from)) = (into, from) else { return };
    let is_taken = |key: &str| !key.strip_prefix("f:").is_some_and(|name| NEVER_TAKEN.contains(&name));
    for (key, below) in from.iter().filter(|(key, _)| is_taken(key)) {
        let is_field = key.starts_with("f:");
        let mut taken = Value::Object(Map::new());
        merge(&mut taken, below);
        let had_children = below.as_object().is_some_and(|below| below.keys().any(|key| key != "."));
        // A map of which nothing is taken must not be left as a leaf, which would stand for all of it.
        if is_field && had_children && taken.as_object().is_some_and(|taken| taken.keys().all(|key| key == ".")) {
            continue;
        }
        match into.get_mut(key) {
            Some(known) => merge(known, &taken),
            None => drop(into.insert(key.clone(), taken)),
        }
    }
}
