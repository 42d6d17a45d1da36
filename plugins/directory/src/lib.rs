//! The `directory` plugin: plain YAML and JSON manifests, and Jsonnet by way of the `jsonnet` plugin.

use holdfast_sdk::{
    Host, Output, Plugin, Request, export_plugin,
    files::{self, Selection},
    jsonnet,
    serde_json::json,
    yaml,
};
use schemars::JsonSchema;
use serde::Deserialize;

pub struct Directory;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    #[serde(flatten)]
    selection: Selection,
    /// How to evaluate `.jsonnet` files.
    jsonnet: jsonnet::Options,
}

impl Plugin for Directory {
    const NAME: &str = "directory";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Reads the YAML, JSON and Jsonnet manifests in a folder.";
    type Params = Params;

    /// After another stage, it adds the folder's objects to that stage's.
    fn render(request: Request<Params>, host: &dyn Host) -> Output {
        let Params { selection, jsonnet } = request.params;
        let found = files::find(host, &request.path, &selection, &["yaml", "yml", "json", "jsonnet"])?;
        if found.is_empty() {
            files::warn_of_none(host, &request.path, &selection, ".yaml, .yml or .json");
        }
        let (programs, manifests): (Vec<_>, Vec<_>) = found.into_iter().partition(|file| file.ends_with(".jsonnet"));

        let mut objects = request.input.unwrap_or_default();
        objects.extend(files::objects_in(host, &manifests, yaml::parse)?);
        // Most folders have none, and should not wait for an interpreter to load.
        if !programs.is_empty() {
            let mut params = json!(jsonnet);
            params["recurse"] = selection.recurse.into();
            params["include"] = selection.include.into();
            params["exclude"] = selection.exclude.into();
            objects.extend(host.render_with("jsonnet", &request.path, &params));
        }
        Ok(objects)
    }
}

export_plugin!(Directory);
