//! `holdfast plugin push`.

use std::path::PathBuf;

use anyhow::anyhow;
use holdfast_api::{HOME, PluginSpec};
use holdfast_source::{Component, Digest};

use super::Examined;
use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// What `holdfast plugin build` made.
    #[arg(value_name = "FILE.wasm")]
    file: PathBuf,
    /// Where to put it, such as registry.example.com/plugins/team:1.0.0. Log in with docker, oras or helm first.
    reference: String,
    /// The Plugin's name [default: the one that the component gives].
    #[arg(long)]
    name: Option<String>,
    /// The Plugin's namespace.
    #[arg(short, long, default_value = HOME)]
    namespace: String,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let (file, wasm) = (args.file.display().to_string(), super::read(&args.file)?);
    let component = holdfast_render::as_component(&wasm).map_err(|why| anyhow!("{file}: {why}"))?;
    let examined = Examined::new(&super::renderer(), &file, component.into_owned())?;
    let (bytes, interfaces) = (examined.plugin.bytes(), &examined.interfaces);
    let component = Component { bytes, imports: &interfaces.imports, exports: &interfaces.exports };
    let manifest = super::registries().push_component(&args.reference, component)?;
    eprintln!("Pushed {}", args.reference);

    let grants = examined.needed_grants();
    if !grants.is_empty() {
        eprintln!("holdfast: warning: this Plugin grants {}, which the plugin asks for", serde_json::json!(grants));
    }
    let spec = PluginSpec {
        // With the manifest's digest, a restarted controller still finds this version after the tag has moved.
        oci: Some(format!("{}@{manifest}", args.reference.trim_start_matches("oci://"))),
        url: None,
        git: None,
        digest: Digest::of(bytes).to_string(),
        grants,
        limits: <_>::default(),
    };
    let mut plugin = holdfast_api::Plugin::new(args.name.as_ref().unwrap_or(&examined.description.name), spec);
    plugin.metadata.namespace = Some(args.namespace.clone());
    output::print([serde_json::to_value(plugin)?.into()].into_iter(), Format::Yaml)
}
