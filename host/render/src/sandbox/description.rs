//! What a plugin says it is, and whether it fits our contract.

use holdfast_objects::{Reason, Refusal};
use serde::{Deserialize, Serialize};
use wasmtime::{Engine, component::Component};

use super::{log::shorten, types};

/// The versions of the contract that we serve.
const SERVED: &str = "0.1.";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub name: String,
    pub version: String,
    pub summary: String,
    /// A JSON Schema.
    pub params_schema: String,
    pub needs: Vec<Capability>,
    pub keeps_objects: bool,
}

/// An import that a plugin has only if the operator grants it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Capability {
    Cluster,
    Secrets,
}

/// The names of a component's imports and exports.
pub struct Interfaces {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl From<types::Description> for Description {
    fn from(given: types::Description) -> Self {
        let need = |capability| match capability {
            types::Capability::Cluster => Capability::Cluster,
            types::Capability::Secrets => Capability::Secrets,
        };
        let [name, version, summary] = [given.name, given.version, given.summary].map(shorten);
        let needs = given.needs.into_iter().map(need).collect();
        Self { name, version, summary, params_schema: given.params_schema, needs, keeps_objects: given.keeps_objects }
    }
}

impl Interfaces {
    pub(super) fn of(engine: &Engine, component: &Component) -> Self {
        let shape = component.component_type();
        Self {
            imports: shape.imports(engine).map(|(name, _)| name.to_owned()).collect(),
            exports: shape.exports(engine).map(|(name, _)| name.to_owned()).collect(),
        }
    }

    pub(super) fn uses_wasi(&self) -> bool {
        self.imports.iter().any(|name| name.starts_with("wasi:"))
    }

    /// Says in a user's terms what the linker would refuse.
    pub(super) fn check(&self) -> Result<(), Refusal> {
        let versions = self.imports.iter().filter_map(|name| name.strip_prefix("holdfast:plugin/")?.split_once('@'));
        let why = if let Some((_, version)) = versions.into_iter().find(|(_, version)| !version.starts_with(SERVED)) {
            format!(
                "it is built for holdfast:plugin@{version}, and this Holdfast serves {SERVED}x; build it again with the contract that `holdfast plugin new` gives, or upgrade Holdfast"
            )
        } else if !["describe", "render"].iter().all(|wanted| self.exports.iter().any(|name| name == wanted)) {
            "it does not export `describe` and `render`, so it is not a Holdfast plugin; start one with `holdfast plugin new`".to_owned()
        } else {
            return Ok(());
        };
        Err(Reason::PluginInvalid.because(format!("not a usable plugin: {why}")))
    }
}
