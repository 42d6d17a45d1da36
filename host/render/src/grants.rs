//! What the operator lets a plugin do.

use holdfast_api::Grant;
use holdfast_objects::{Reason, Refusal};
use serde::Serialize;

use crate::Capability;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Grants {
    /// Live objects in the destination namespace, and of cluster-scoped kinds.
    cluster: bool,
    pub(crate) all_namespaces: bool,
    secrets: bool,
}

impl Grants {
    /// Kustomize reads the cluster only through the charts that it has helm render.
    pub(crate) fn of_bundled(plugin: &str) -> Self {
        Self::from_iter(match plugin {
            "vault" | "sops" => Some(Grant::Secrets),
            "helm" | "kustomize" => Some(Grant::Cluster),
            _ => None,
        })
    }

    pub(crate) fn shared_with(self, other: Self) -> Self {
        Self {
            cluster: self.cluster && other.cluster,
            all_namespaces: self.all_namespaces && other.all_namespaces,
            secrets: self.secrets && other.secrets,
        }
    }

    pub fn check(self, need: Capability) -> Result<(), Refusal> {
        let (is_granted, name) = match need {
            Capability::Cluster => (self.cluster, "cluster"),
            Capability::Secrets => (self.secrets, "secrets"),
        };
        let message = || {
            format!(
                "the plugin needs the `{name}` capability; add it to `spec.grants` of its Plugin, or pass --grant PLUGIN={name}"
            )
        };
        is_granted.then_some(()).ok_or_else(|| Reason::CapabilityDenied.because(message()))
    }
}

impl Extend<Grant> for Grants {
    fn extend<I: IntoIterator<Item = Grant>>(&mut self, grants: I) {
        for grant in grants {
            match grant {
                Grant::Cluster => self.cluster = true,
                Grant::AllNamespaces => (self.cluster, self.all_namespaces) = (true, true),
                Grant::Secrets => self.secrets = true,
            }
        }
    }
}

impl FromIterator<Grant> for Grants {
    fn from_iter<I: IntoIterator<Item = Grant>>(grants: I) -> Self {
        let mut all = Self::default();
        all.extend(grants);
        all
    }
}
