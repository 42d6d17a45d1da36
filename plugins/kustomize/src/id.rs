//! What identifies an object, and the order that kustomize puts kinds in.

use std::fmt;

use holdfast_sdk::{Node, Text, split_api_version};

use crate::{Result, fields::Fields, scalars::text_at, schema::Schema};

pub const KINDS_FIRST: &[&str] = &[
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
pub const KINDS_LAST: &[&str] = &["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// Stands for the namespace of a cluster-scoped object. Selectors can see it, so it is spelled as in kustomize.
pub const NO_NAMESPACE: &str = "_non_namespaceable_";

/// A group, version and kind. As a filter, an empty part matches anything.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Gvk {
    pub kind: Text,
    pub group: Text,
    pub version: Text,
}

impl Gvk {
    pub const fn new(group: &'static str, version: &'static str, kind: &'static str) -> Self {
        Self { group: Text::const_new(group), version: Text::const_new(version), kind: Text::const_new(kind) }
    }

    pub fn read(fields: &mut Fields) -> Result<Self> {
        Ok(Self { group: fields.text("group")?, version: fields.text("version")?, kind: fields.text("kind")? })
    }

    pub fn selects(&self, other: &Self) -> bool {
        self.selects_as(other, &other.kind)
    }

    /// Whether this selects an object of `other`'s group and version that is, or once was, of `kind`.
    pub fn selects_as(&self, other: &Self, kind: &str) -> bool {
        (self.kind.is_empty() || self.kind == kind)
            && (self.group.is_empty() || self.group == other.group)
            && (self.version.is_empty() || self.version == other.version)
    }

    pub fn same_api(&self, other: &Self) -> bool {
        self.group == other.group && self.version == other.version
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_string() } else { format!("{}/{}", self.group, self.version) }
    }

    /// Kinds named in `first` come first and those in `last` last; the rest go by name, with the core group last.
    pub fn sort_key(&self, first: &[&str], last: &[&str]) -> (isize, String) {
        let place = |kinds: &[&str]| kinds.iter().rposition(|kind| *kind == self.kind).map(|at| at as isize);
        let rank = place(last).map(|at| at + 1).or_else(|| place(first).map(|at| at - first.len() as isize));
        let parts = [or(&self.group, "~G"), or(&self.version, "~V"), or(&self.kind, "~K")];
        (rank.unwrap_or(0), parts.join("_"))
    }
}

pub fn or<'a>(text: &'a str, if_empty: &'a str) -> &'a str {
    if text.is_empty() { if_empty } else { text }
}

#[derive(Clone, Default)]
pub struct Id {
    pub gvk: Gvk,
    pub name: Text,
    /// As written.
    pub namespace: Text,
    pub cluster_scoped: bool,
}

impl Id {
    pub fn of(object: &Node, schema: &Schema) -> Self {
        let mut id = Self::default();
        id.update(object, schema);
        id
    }

    /// Catches up with an edited object, and says whether its name changed.
    pub fn update(&mut self, object: &Node, schema: &Schema) -> bool {
        let set = |part: &mut Text, text: &str| {
            let changed = *part != text;
            if changed {
                *part = text.into();
            }
            changed
        };
        let (group, version) = split_api_version(text_at(object, &["apiVersion"]));
        let Gvk { kind: old_kind, group: old_group, version: old_version } = &mut self.gvk;
        if set(old_kind, text_at(object, &["kind"])) | set(old_group, group) | set(old_version, version) {
            self.cluster_scoped = schema.is_cluster_scoped(&self.gvk);
        }
        set(&mut self.namespace, text_at(object, &["metadata", "namespace"]));
        set(&mut self.name, text_at(object, &["metadata", "name"]))
    }

    /// The namespace as it counts when objects are compared.
    pub fn scope(&self) -> &str {
        if self.cluster_scoped { NO_NAMESPACE } else { or(&self.namespace, "default") }
    }

    pub fn alias(&self) -> Alias<'_> {
        Alias { kind: &self.gvk.kind, name: &self.name, scope: self.scope() }
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name && self.scope() == other.scope() && self.gvk == other.gvk
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{} ({})", self.gvk.kind, self.namespace, self.name, self.gvk.api_version())
    }
}

/// What an object is or was called. Patches and references find it by any of these.
#[derive(Clone, Copy, PartialEq)]
pub struct Alias<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    pub scope: &'a str,
}
