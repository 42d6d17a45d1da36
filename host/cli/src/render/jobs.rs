//! From what the user typed to a job for each source.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::{Context as _, bail};
use holdfast_api::{Params, Source, Stage};
use holdfast_controller::{RepositorySecret, choose_credentials};
use holdfast_manifest::yaml;
use holdfast_objects::Reason;
use holdfast_render::{Context, Job, Pipeline, Remote, Variable, with_refs};
use holdfast_source::{Folder, Provenance, Repositories, SharedTree, Sources};
use serde_json::json;

use super::{
    Args, Subject,
    offline::{FetchOnce, NoCluster, throwaway_seed},
    secrets::Environment,
};
use crate::registry_logins;

pub fn of(subject: Subject, args: &Args) -> anyhow::Result<Vec<Option<Job>>> {
    let (sources, began) = (subject.spec.all_sources(), Instant::now());
    let logins: Vec<_> = subject.secrets.iter().filter_map(RepositorySecret::of).collect();
    let dir = holdfast_render::default_cache_dir().unwrap_or_else(std::env::temp_dir).join("sources");
    let fetcher = Sources::new(dir, args.access.policy()).fetcher(move |url| {
        Some(choose_credentials(logins.iter(), url))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| registry_logins::credentials_for(url))
    });

    // The checkout stands for the first git repository. Any other source is fetched.
    let remote = |source: &Source| Remote::of(source, &source.target_revision);
    let checked_out = sources.iter().find(|source| !source.is_chart()).map(remote);
    let open = |source: &Source| -> anyhow::Result<(Option<String>, SharedTree)> {
        if Some(remote(source)) == checked_out {
            return Ok((None, Arc::new(Folder::open(&subject.root)?)));
        }
        let fetched = remote(source)
            .fetch(&fetcher, Provenance::Operator, began)
            .map_err(|why| Reason::SourceUnavailable.because(why))?;
        Ok((Some(fetched.commit), fetched.tree))
    };
    let (commits, trees): (Vec<_>, Vec<_>) = sources.iter().map(open).collect::<anyhow::Result<_>>()?;
    let trees = with_refs(&sources.iter().map(|source| source.r#ref.as_deref()).zip(trees).collect::<Vec<_>>());

    let (secrets, seed) = (Arc::new(Environment::new(&subject.secrets)), Arc::new(throwaway_seed()));
    let job = |((source, commit), tree): ((&Source, Option<String>), SharedTree)| {
        let root = subject.root.clone();
        let mut context = Context {
            secrets: Some(secrets.clone()),
            remotes: Some(Arc::new(FetchOnce { fetcher: fetcher.clone(), repository: source.repo_url.clone(), began })),
            live: Some(Arc::new(NoCluster)),
            seeds: Some(seed.clone()),
            ..Context::new(args.release_name.as_ref().unwrap_or(&subject.name), &subject.spec, source)
                .at(move || commit.or_else(|| head(&root)))
        };
        context.namespace = args.namespace.clone().or(context.namespace);
        context.cluster.version = args.kube_version.as_ref().map(|version| version.trim_start_matches('v').to_owned());
        let pipeline = pipeline(source, &tree, &subject, args)?.into();
        Ok(Job { tree, pipeline, context: context.into(), allow_empty: subject.spec.allows_empty() })
    };
    sources
        .iter()
        .zip(commits)
        .zip(trees)
        .map(|part @ ((source, _), _)| source.renders().then(|| job(part)).transpose())
        .collect()
}

fn pipeline(source: &Source, tree: &SharedTree, subject: &Subject, args: &Args) -> anyhow::Result<Pipeline> {
    let mut stages = source.stages().map_err(super::invalid)?;
    if stages.is_empty() && !(args.env.is_empty() && args.param.is_empty() && args.values.is_empty()) {
        let name = Pipeline::detect(&**tree, &source.path)?.plugin;
        if name == "directory" && !args.env.is_empty() {
            eprintln!("holdfast: warning: nothing uses --env; to substitute variables, add --plugin envsubst");
        }
        stages.push(Stage { name, ..Stage::default() });
    }
    set_params(&mut stages, &args.param)?;
    add_values(&mut stages, &args.values)?;
    // There is no cluster to ask, so --env stands in for a ConfigMap that the file lacks.
    for stage in stages.iter_mut().filter(|_| !args.env.is_empty()) {
        stage.env_from.iter_mut().for_each(|from| from.config_map_ref.optional = true);
        stage.env.retain(|variable| args.env.iter().all(|(name, _)| *name != variable.name));
    }
    let mut pipeline = Pipeline::of(
        &Source { path: source.path.clone(), plugins: stages, ..Source::default() },
        &subject.config_maps,
    )?;
    for stage in &mut pipeline.stages {
        stage.variables.extend(args.env.iter().map(|(name, value)| (name.clone(), Variable::Literal(value.clone()))));
    }
    Ok(pipeline)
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

/// The commit that is checked out, if the root is a git work tree.
fn head(root: &Path) -> Option<String> {
    let remote = holdfast_source::Remote { url: root.to_str()?.to_owned(), credentials: <_>::default() };
    // A local repository is opened in place, so the folder for stores is never used.
    Some(Repositories::new(PathBuf::new()).get(&remote).ok()?.snapshot("HEAD", Instant::now()).ok()?.commit)
}
