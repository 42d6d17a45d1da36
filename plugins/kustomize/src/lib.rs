//! The `kustomize` plugin: the objects that `kustomize build` 5.8 prints, oddities included.
//!
//! [`overlay`] gathers and transforms the objects, one kustomization at a time, and [`finish`] does what needs
//! them all: hash suffixes, references, variables and order.

mod config;
mod field_spec;
mod fields;
mod finish;
mod folded;
mod folder;
mod generate;
mod go_json;
mod id;
mod kustomization;
mod overlay;
mod params;
mod patch;
mod provenance;
mod read;
mod references;
mod remote;
mod replace;
mod resource;
mod resources;
mod scalars;
mod schema;
mod select;
mod transform;
mod vars;

use holdfast_sdk::{Diagnostic, Host, Level, Origin, Output, Plugin, Request, export_plugin};

pub use crate::params::Params;
use crate::{folder::Folder, kustomization::Kustomization, overlay::Build, schema::Schema};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

pub struct Kustomize;

impl Plugin for Kustomize {
    const NAME: &str = "kustomize";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Builds a kustomization, as `kustomize build` 5.8 does.";
    type Params = Params;

    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let folder = Folder::top(host, &request.path, request.params.restricts_loading())?;
        let mut top = Kustomization::load(&folder)?;
        request.params.edit(&mut top, &folder)?;
        let schema = Schema::default();
        let layer = Build::new(&schema, &top).top(&folder, &top, request.input)?;
        Ok(finish::objects(layer, &top, host)?)
    }
}

export_plugin!(Kustomize);

/// Reports what kustomize passes over in silence. Refusing it would break repositories that build today.
fn warn(host: &dyn Host, at: &Origin, message: impl Into<String>) {
    host.log(Level::Warning, &at.error(message).to_string());
}

/// Adds a line to a fault that says what led to it. A fault with no place of its own is put there instead.
fn led_from(mut fault: Diagnostic, what: &str, at: &Origin) -> Diagnostic {
    if fault.origin.file.is_some() && at.file.is_some() && fault.origin != *at {
        fault.message += &format!("\n  {what} {at}");
    }
    fault.or_at(at)
}
