//! `holdfast plugin inspect`.

use std::path::Path;

use anyhow::anyhow;
use holdfast_render::{MAX_PLUGIN_BYTES, Renderer};
use holdfast_source::{Digest, Provenance};
use serde_json::json;

use super::{Examined, params_help};
use crate::{output, style::safe_json};

#[derive(clap::Args)]
pub struct Args {
    /// A .wasm file, a bundled plugin's name, or an OCI reference such as registry.example.com/plugins/team:1.0.0.
    #[arg(value_name = "FILE|NAME|REFERENCE")]
    plugin: String,
    /// Print only the JSON Schema of the parameters.
    #[arg(long)]
    schema: bool,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let renderer = super::renderer();
    let examined = Examined::new(&renderer, &args.plugin, find(&renderer, &args.plugin)?)?;
    let schema = serde_json::from_str(&examined.description.params_schema)
        .map_err(|why| anyhow!("{}: the schema of its params is not JSON: {why}", args.plugin))?;
    output::say(if args.schema { safe_json(&format!("{schema:#}")).into_owned() } else { report(&examined, &schema) })
}

fn find(renderer: &Renderer, name: &str) -> anyhow::Result<Vec<u8>> {
    if name.ends_with(".wasm") || name.starts_with(['.', '/']) || Path::new(name).is_file() {
        super::read(Path::new(name))
    } else if name.contains('/') {
        Ok(super::registries().pull_component(name, Provenance::Operator, MAX_PLUGIN_BYTES)?.bytes)
    } else {
        Ok(renderer.plugin(name).map_err(|why| anyhow!("{name}: {why}"))?.bytes().to_vec())
    }
}

fn report(Examined { plugin, description, interfaces }: &Examined, schema: &serde_json::Value) -> String {
    let needs: Vec<_> = description.needs.iter().filter_map(|need| json!(need).as_str().map(str::to_owned)).collect();
    let mut lines = vec![
        format!("{} {}", description.name, description.version),
        description.summary.clone(),
        String::new(),
        format!("Digest:         {}", Digest::of(plugin.bytes())),
        format!("Size:           {} KiB", plugin.bytes().len().div_ceil(1024)),
        format!("Needs:          {}", if needs.is_empty() { "no grants".to_owned() } else { needs.join(", ") }),
        format!("Keeps objects:  {}", if description.keeps_objects { "yes" } else { "no" }),
    ];
    // The other imports are the world's own types.
    let imports = interfaces.imports.iter().filter(|name| name.contains(':')).cloned().collect();
    for (heading, items) in [("Parameters", params_help::lines(schema)), ("Imports", imports)] {
        lines.push(format!("\n{heading}:{}", if items.is_empty() { " none" } else { "" }));
        lines.extend(items.iter().map(|item| format!("  {item}")));
    }
    lines.join("\n")
}
