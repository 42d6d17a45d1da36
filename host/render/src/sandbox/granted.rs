//! The `cluster` and `secrets` imports. They need a grant, and there is no way to give one, so each call ends the render.

use holdfast_objects::{Reason, Refusal};
use wasmtime::Result;

use super::{
    Call,
    bindings::holdfast::plugin::{cluster, secrets},
    types::Capability,
};

pub fn name(capability: Capability) -> &'static str {
    match capability {
        Capability::Cluster => "cluster",
        Capability::Secrets => "secrets",
    }
}

pub fn denied(name: &str) -> Refusal {
    Reason::CapabilityDenied.because(format!("the plugin needs the `{name}` capability, which it has not been granted"))
}

impl cluster::Host for Call {
    fn get(&mut self, _: String, _: String, _: String, _: String) -> Result<Option<String>> {
        Err(denied(name(Capability::Cluster)).into())
    }

    fn list(&mut self, _: String, _: String, _: String) -> Result<Vec<String>> {
        Err(denied(name(Capability::Cluster)).into())
    }
}

impl secrets::Host for Call {
    fn read(&mut self, _: String, _: String, _: Option<String>) -> Result<Option<String>> {
        Err(denied(name(Capability::Secrets)).into())
    }

    fn decrypt(&mut self, _: String, _: Vec<u8>) -> Result<Option<Vec<u8>>> {
        Err(denied(name(Capability::Secrets)).into())
    }
}
