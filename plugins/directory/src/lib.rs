//! The `directory` plugin: plain YAML and JSON manifests.

use holdfast_sdk::{Host, Output, Plugin, Request, export_plugin, files, yaml};

pub struct Directory;

impl Plugin for Directory {
    const NAME: &str = "directory";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const SUMMARY: &str = "Reads the YAML and JSON manifests in a folder.";
    type Params = files::Selection;

    /// After another stage, it adds the folder's objects to that stage's.
    fn render(request: Request<Self::Params>, host: &dyn Host) -> Output {
        let mut objects = request.input.unwrap_or_default();
        objects.extend(files::objects(host, &request.path, &request.params, yaml::parse)?);
        Ok(objects)
    }
}

export_plugin!(Directory);
