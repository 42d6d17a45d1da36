//! The `vault` plugin: argocd-vault-plugin's placeholders, filled from a SecretStore.
//!
//! [`scan`] finds every placeholder and words its place before [`fill`] reads the first secret, because from then on
//! the host shows only text that it was given beforehand.

mod annotations;
mod cause;
mod fill;
mod json_path;
mod modifier;
mod placeholder;
mod scan;
#[cfg(test)]
mod tests;

use holdfast_sdk::{
    Capability, Host, Output, Plugin, Request, export_plugin,
    files::{self, Selection},
    yaml,
};

pub struct Vault;

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The SecretStore to read; `default` if left out.
    store: Option<String>,
    #[serde(flatten)]
    selection: Selection,
}

impl Plugin for Vault {
    const NAME: &str = "vault";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Fills <path:PATH#KEY> placeholders with values from a SecretStore.";
    const NEEDS: &[Capability] = &[Capability::Secrets];
    const KEEPS_OBJECTS: bool = true;
    type Params = Params;

    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let Params { store, selection } = request.params;
        let mut objects = files::input_or_objects(host, &request.path, request.input, &selection, yaml::parse)?;
        let found = scan::objects(&objects);
        fill::objects(&mut objects, found, store.as_deref().unwrap_or("default"), host)?;
        Ok(objects)
    }
}

export_plugin!(Vault);
