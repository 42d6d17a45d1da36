//! The `sops` plugin: decrypts what sops encrypted with age.
//!
//! An earlier stage may have changed an object, so its MAC cannot be checked. Instead [`scan`] traces each ciphertext
//! to its file, [`sealed`] verifies that file whole, and [`fill`] swaps each ciphertext for its own plaintext.

mod cause;
mod cipher;
mod fill;
mod format;
mod metadata;
mod print;
mod scan;
mod sealed;
mod shamir;

use holdfast_sdk::{
    Capability, Host, Output, Plugin, Request, export_plugin,
    files::{self, Selection},
    into_objects, yaml,
};

pub struct Sops;

#[derive(Default, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The SecretStore with the age keys; `default` if left out.
    store: Option<String>,
    #[serde(flatten)]
    selection: Selection,
}

impl Plugin for Sops {
    const NAME: &str = "sops";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Decrypts the values and files that sops encrypted with age.";
    const NEEDS: &[Capability] = &[Capability::Secrets];
    const KEEPS_OBJECTS: bool = true;
    type Params = Params;

    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let Params { store, selection } = request.params;
        let is_first = request.input.is_none();
        let mut objects = files::input_or_objects(host, &request.path, request.input, &selection, yaml::parse)?;
        let found = scan::objects(&objects, host);
        fill::objects(&mut objects, found, store.as_deref().unwrap_or("default"), host)?;
        // A `List` whose kind was encrypted shows itself only now.
        Ok(if is_first { into_objects(objects)? } else { objects })
    }
}

export_plugin!(Sops);
