//! `--param` and `--values`, which change a source's pipeline.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, bail};
use holdfast_api::{Params, Source, Stage};
use holdfast_manifest::yaml;
use holdfast_objects::Reason;
use holdfast_render::Pipeline;
use holdfast_source::Tree;
use serde_json::json;

use super::Args;

pub fn apply(source: &mut Source, tree: &dyn Tree, args: &Args) -> anyhow::Result<()> {
    let (mut stages, env) = (source.stages().map_err(|why| Reason::InvalidSpec.because(why))?, &args.settings.env);
    if stages.is_empty() && !(env.is_empty() && args.param.is_empty() && args.values.is_empty()) {
        let name = Pipeline::detect(tree, &source.path)?.plugin;
        if name == "directory" && !env.is_empty() {
            eprintln!("holdfast: warning: nothing uses --env; to substitute variables, add --plugin envsubst");
        }
        stages.push(Stage { name, ..Stage::default() });
    }
    set_params(&mut stages, &args.param)?;
    add_values(&mut stages, &args.values)?;
    *source = Source { plugins: stages, directory: None, kustomize: None, helm: None, plugin: None, ..source.clone() };
    Ok(())
}

fn stage_named<'a>(stages: &'a mut [Stage], plugin: &str) -> Option<&'a mut Params> {
    let is_named =
        |stage: &&mut Stage| stage.name == plugin || Path::new(&stage.name).file_stem() == Some(plugin.as_ref());
    stages.iter_mut().find(is_named).map(|stage| &mut stage.params)
}

/// They are read here, as Helm would read them, so they need not be in the repository.
fn add_values(stages: &mut [Stage], files: &[PathBuf]) -> anyhow::Result<()> {
    for file in files {
        let name = file.display().to_string();
        let Params(params) = stage_named(stages, "helm").context("--values: the pipeline has no helm stage")?;
        let bytes = fs::read(file).with_context(|| format!("--values {name}"))?;
        let layer = json!({"name": name, "text": yaml::decode(&name, &bytes)?});
        params
            .entry("extraValues")
            .or_insert(json!([]))
            .as_array_mut()
            .context("extraValues is not a list")?
            .push(layer);
    }
    Ok(())
}

fn set_params(stages: &mut [Stage], params: &[(String, String)]) -> anyhow::Result<()> {
    for (name, text) in params {
        let (plugin, key) =
            name.rsplit_once('.').with_context(|| format!("--param {name}: write it as PLUGIN.KEY=VALUE"))?;
        // Globs are meant as strings: `*.yaml` is not YAML, and `{a.yaml,b.yaml}` is only by accident.
        let is_glob = text.starts_with('{') && !text.contains(':') && text != "{}";
        let parsed = yaml::parse("--param", text).ok().filter(|_| !is_glob);
        let parsed = parsed.and_then(|mut documents| documents.pop());
        let value = parsed.map_or_else(|| text.as_str().into(), |node| json!(node));
        let Some(Params(params)) = stage_named(stages, plugin) else {
            bail!("--param {name}: the pipeline has no {plugin} stage");
        };
        params.insert(key.to_owned(), value);
    }
    Ok(())
}
