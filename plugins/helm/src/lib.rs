//! The `helm` plugin: the objects that `helm template` 4.2 gives, with `lookup` and with random values that stay put.
//!
//! [`chart`] loads the files, [`values`] layers and merges the values, [`render`] runs the templates, and
//! [`manifests`] reads their output. A chart that asks for random values goes through [`generate::settle`].

mod capabilities;
mod chart;
mod cluster;
mod decode;
mod encode;
mod files;
mod functions;
mod generate;
mod glob;
mod manifests;
mod params;
mod render;
mod schema;
mod time;
mod values;
mod version;
mod world;

use holdfast_sdk::{Capability, Diagnostic, Host, Node, Output, Plugin, Request, export_plugin};
pub use params::Params;

use crate::{capabilities::Capabilities, render::Renderer, world::World};

type Result<T, E = Diagnostic> = std::result::Result<T, E>;

pub struct Helm;

impl Plugin for Helm {
    const NAME: &str = "helm";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Renders a Helm chart.";
    const NEEDS: &[Capability] = &[Capability::Cluster];
    type Params = Params;

    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        if request.input.is_some() {
            return Err(
                Diagnostic::new("helm must be the first stage: it would drop the objects of an earlier one").into()
            );
        }
        Ok(objects(&request.path, &request.params, host)?)
    }
}

export_plugin!(Helm);

/// The functions that templates can call, besides Go's own.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    functions::all().flat_map(|(names, ..)| names.split(' '))
}

fn objects(folder: &str, params: &Params, host: &dyn Host) -> Result<Vec<Node>> {
    params.check()?;
    let mut chart = chart::load(folder, host)?;
    let given = values::given(params, folder, host)?;
    values::select_dependencies(&mut chart, &given)?;
    let capabilities = Capabilities::new(params)?;
    capabilities.check(&chart, host)?;
    let mut objects = if params.skip_crds { Vec::new() } else { manifests::crds(&chart, host)? };
    let world = World::new(host, capabilities);
    let renderer = Renderer::new(&chart, given, params, &world)?;
    objects.extend(generate::settle(&world, &renderer)?);
    Ok(objects)
}
