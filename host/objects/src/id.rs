use std::fmt;

use holdfast_manifest::Text;
use serde::{Deserialize, Serialize};

/// What makes an object the same object. The version is no part of it.
///
/// Its parts are inline when short, so that a walk over thousands of ids stays in the processor's cache.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    pub group: Text,
    pub kind: Text,
    /// Empty for a cluster-scoped object.
    pub namespace: Text,
    pub name: Text,
}

impl ObjectId {
    pub fn new(group: &str, kind: &str, namespace: &str, name: &str) -> Self {
        // Two groups serve the same Events.
        let group = if (group, kind) == ("events.k8s.io", "Event") { "" } else { group };
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn group_kind(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }
}

/// `Deployment shop/web`, or `Namespace shop`.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}
