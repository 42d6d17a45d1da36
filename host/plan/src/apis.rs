use std::collections::{BTreeMap, BTreeSet};

/// What a cluster serves, and which parts of that could not be found out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Apis {
    /// By group, then kind.
    pub groups: BTreeMap<String, BTreeMap<String, KindInfo>>,
    /// Groups with a version whose discovery failed.
    pub failed: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KindInfo {
    pub plural: String,
    pub namespaced: bool,
    /// The preferred one first.
    pub versions: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
    /// The cluster says that it has no such kind.
    Absent,
    /// The cluster did not say.
    Unknown,
}

impl Apis {
    pub fn kind(&self, (group, kind): (&str, &str)) -> Option<&KindInfo> {
        self.groups.get(group)?.get(kind)
    }

    pub fn scope(&self, group_kind: (&str, &str)) -> Scope {
        match self.kind(group_kind) {
            Some(kind) if kind.namespaced => Scope::Namespaced,
            Some(_) => Scope::Cluster,
            None if self.failed.contains(group_kind.0) => Scope::Unknown,
            None => Scope::Absent,
        }
    }
}
