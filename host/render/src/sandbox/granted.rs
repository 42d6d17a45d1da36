//! Capabilities, which a plugin has only if the operator grants them.

use holdfast_objects::{Reason, Refusal};
use serde::{Deserialize, Serialize};
use wasmtime::Result;

use super::{Call, bindings::holdfast::plugin::cluster, types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Capability {
    /// It cannot be granted, so each call to that import ends the render.
    Cluster,
    Secrets,
}

impl From<types::Capability> for Capability {
    fn from(capability: types::Capability) -> Self {
        match capability {
            types::Capability::Cluster => Self::Cluster,
            types::Capability::Secrets => Self::Secrets,
        }
    }
}

pub fn denied(capability: Capability) -> Refusal {
    Reason::CapabilityDenied.because(match capability {
        Capability::Cluster => "the plugin needs the `cluster` capability, which is not supported",
        Capability::Secrets => {
            "the plugin needs the `secrets` capability, which it has not been granted; see --grant-secrets"
        }
    })
}

impl cluster::Host for Call {
    fn get(&mut self, _: String, _: String, _: String, _: String) -> Result<Option<String>> {
        Err(denied(Capability::Cluster).into())
    }

    fn list(&mut self, _: String, _: String, _: String) -> Result<Vec<String>> {
        Err(denied(Capability::Cluster).into())
    }
}
