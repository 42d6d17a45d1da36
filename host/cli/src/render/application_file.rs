//! Reads an Application, and the ConfigMaps and Secrets beside it, from a file.

use std::{fs, path::Path};

use anyhow::{Context, bail};
use holdfast_api::GROUP;
use holdfast_manifest::{Node, into_objects, yaml};

use crate::local::{
    Subject,
    declared::{Beside, is_application},
};

pub fn read(file: &Path) -> anyhow::Result<Subject> {
    let name = file.display().to_string();
    let bytes = fs::read(file).with_context(|| format!("cannot read {name}"))?;
    let objects = into_objects(yaml::parse(&name, yaml::decode(&name, &bytes)?)?)?;
    let applications: Vec<_> = objects.iter().filter(|object| is_application(object)).collect();
    let [application] = applications[..] else {
        let describe = |object: &Node| {
            let (kind, api_version) =
                (object.kind().unwrap_or("no kind"), object.api_version().unwrap_or("no apiVersion"));
            format!("{kind:?} of {api_version:?}")
        };
        let found: Vec<_> = objects.iter().take(5).map(describe).collect();
        let found = if found.is_empty() { "nothing".to_owned() } else { found.join(", ") };
        bail!("{name} must hold one \"Application\" of \"{GROUP}/v1alpha1\" or of Argo CD, but holds {found}");
    };
    Beside::among(objects.iter())?.subject(application)
}
