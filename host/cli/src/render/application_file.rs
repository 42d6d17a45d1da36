//! Reads an Application, and the ConfigMaps beside it, from a file.

use std::{env, fs, path::Path};

use anyhow::{Context, bail};
use holdfast_api::{ApplicationSpec, GROUP};
use holdfast_manifest::{Node, into_objects, split_api_version, yaml};
use holdfast_render::ConfigMaps;

use super::{Args, Subject, invalid, root};

pub fn read(file: &Path, args: &Args) -> anyhow::Result<Subject> {
    let name = file.display().to_string();
    let bytes = fs::read(file).with_context(|| format!("cannot read {name}"))?;
    let objects = into_objects(yaml::parse(&name, yaml::decode(&name, &bytes)?)?)?;
    let of_kind = |kind| objects.iter().filter(move |object| object.kind() == Some(kind));

    let is_ours = |object: &&Node| object.api_version().is_some_and(|version| split_api_version(version).0 == GROUP);
    let applications: Vec<_> = of_kind("Application").filter(is_ours).collect();
    let [application] = applications[..] else {
        let describe = |object: &Node| {
            let (kind, api_version) =
                (object.kind().unwrap_or("no kind"), object.api_version().unwrap_or("no apiVersion"));
            format!("{kind:?} of {api_version:?}")
        };
        let found: Vec<_> = objects.iter().take(5).map(describe).collect();
        let found = if found.is_empty() { "nothing".to_owned() } else { found.join(", ") };
        bail!("{name} must hold one \"Application\" of \"{GROUP}/v1alpha1\", but holds {found}");
    };
    holdfast_manifest::check_object(application)?;
    let spec = application.get("spec").ok_or_else(|| application.error("the Application has no `spec`"))?;
    let mut spec: ApplicationSpec = spec.deserialize_into()?;
    spec.check_supported().map_err(invalid)?;

    let mut config_maps = ConfigMaps::new();
    for config_map in of_kind("ConfigMap") {
        let data = config_map.get("data").map(Node::deserialize_into).transpose()?;
        config_maps.insert(config_map.name().unwrap_or_default().to_owned(), data.unwrap_or_default());
    }
    // There is no cluster to ask, so --env stands in for a ConfigMap that the file lacks.
    for stage in spec.source.plugins.iter_mut().filter(|_| !args.env.is_empty()) {
        stage.env_from.iter_mut().for_each(|from| from.config_map_ref.optional = true);
        stage.env.retain(|variable| args.env.iter().all(|(name, _)| *name != variable.name));
    }

    let root = match &args.root {
        Some(given) => root::given(given)?,
        None => {
            let here = env::current_dir()?;
            root::work_tree(&here).unwrap_or(here)
        }
    };
    Ok(Subject { name: application.name().unwrap_or_default().to_owned(), spec, config_maps, root })
}
