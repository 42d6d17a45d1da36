//! Reads an Application, and the ConfigMaps and Secrets beside it, from a file.

use std::{env, fs, path::Path};

use anyhow::{Context, bail};
use holdfast_api::{ApplicationSpec, GROUP};
use holdfast_manifest::{Diagnostic, Node, into_objects, split_api_version, yaml};
use holdfast_render::ConfigMaps;
use k8s_openapi::{ByteString, api::core::v1::Secret};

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
    let spec: ApplicationSpec = spec.deserialize_into()?;
    spec.check_supported().map_err(invalid)?;

    let mut config_maps = ConfigMaps::new();
    for config_map in of_kind("ConfigMap") {
        let data = config_map.get("data").map(Node::deserialize_into).transpose()?;
        config_maps.insert(config_map.name().unwrap_or_default().to_owned(), data.unwrap_or_default());
    }
    let secrets = of_kind("Secret").map(secret).collect::<Result<_, _>>()?;

    let root = match &args.root {
        Some(given) => root::given(given)?,
        None => {
            let here = env::current_dir()?;
            root::work_tree(&here).unwrap_or(here)
        }
    };
    Ok(Subject { name: application.name().unwrap_or_default().to_owned(), spec, config_maps, secrets, root })
}

/// As the API server would store it.
fn secret(object: &Node) -> Result<Secret, Diagnostic> {
    // The parser's own message could quote a value.
    let mut secret: Secret =
        object.deserialize_into().map_err(|fault| fault.origin.error("the Secret is not valid here"))?;
    let texts = secret.string_data.take().into_iter().flatten();
    secret.data.get_or_insert_default().extend(texts.map(|(key, text)| (key, ByteString(text.into()))));
    Ok(secret)
}
