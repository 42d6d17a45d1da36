//! `holdfast render`: the controller's pipeline, run on a local folder.

mod application_file;
mod root;
mod secrets;

use std::{
    io::{IsTerminal, stdout},
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::{Context as _, bail};
use holdfast_api::{ApplicationSpec, Params, Stage};
use holdfast_objects::{Object, Reason};
use holdfast_render::{ConfigMaps, Context, Job, Level, Lifetime, Options, Pipeline, Renderer, UseCache, Variable};
use holdfast_source::{Folder, Remote, Repositories};

use crate::output::{self, Format};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to render.
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    dir: Option<PathBuf>,
    /// Render the Application in this file, from a checkout of its repository.
    #[arg(short, long, value_name = "APP.yaml")]
    file: Option<PathBuf>,
    /// What plugins may read [default: the enclosing git work tree, else this folder if it holds DIR, else DIR].
    #[arg(long, value_name = "REPO")]
    root: Option<PathBuf>,
    /// A stage of the pipeline; repeat it for more [default: by the folder's content].
    #[arg(long, value_name = "NAME|FILE.wasm", conflicts_with = "file")]
    plugin: Vec<String>,
    /// A parameter of the stage named PLUGIN, as YAML: directory.recurse=true.
    #[arg(long, value_name = "PLUGIN.KEY=VALUE", value_parser = key_value, conflicts_with = "file")]
    param: Vec<(String, String)>,
    /// A variable for every stage.
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
    env: Vec<(String, String)>,
    /// The Application's name, as plugins see it [default: the folder's name].
    #[arg(long, value_name = "NAME")]
    release_name: Option<String>,
    /// The destination namespace, as plugins see it.
    #[arg(short, long)]
    namespace: Option<String>,
    /// The cluster's version, as plugins see it.
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Look for NAME.wasm here before the bundled plugins.
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    /// Let this plugin read secrets, as vault and sops may; repeat it for more.
    #[arg(long, value_name = "PLUGIN")]
    grant_secrets: Vec<String>,
    /// Show secret values on a terminal, and messages that could hold them.
    #[arg(long)]
    show_secrets: bool,
    /// Run every plugin, and neither read nor write cached renders.
    #[arg(long)]
    no_cache: bool,
    #[arg(short, long, value_enum, default_value_t = Format::Yaml)]
    output: Format,
}

/// What to render, however it was asked for.
struct Subject {
    name: String,
    spec: ApplicationSpec,
    config_maps: ConfigMaps,
    root: PathBuf,
}

fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    // Or a slip of the hand would quietly run the bundled plugin in place of the user's.
    if let Some(dir) = args.plugin_dir.as_ref().filter(|dir| !dir.is_dir()) {
        bail!("--plugin-dir {}: there is no such folder", dir.display());
    }
    let mut subject = match (&args.file, &args.dir) {
        (Some(file), _) => application_file::read(file, args)?,
        (None, dir) => folder(dir.as_deref().expect("clap requires one of the two"), args)?,
    };
    let tree = Arc::new(Folder::open(&subject.root)?);
    if subject.spec.source.stages().is_ok_and(|stages| stages.is_empty())
        && !(args.env.is_empty() && args.param.is_empty())
    {
        let name = Pipeline::detect(&*tree, &subject.spec.source.path)?.plugin;
        if name == "directory" && !args.env.is_empty() {
            eprintln!("holdfast: warning: nothing uses --env; to substitute variables, add --plugin envsubst");
        }
        subject.spec.source.plugins = vec![Stage { name, ..Stage::default() }];
    }
    set_params(&mut subject.spec.source.plugins, &args.param)?;
    let mut pipeline = Pipeline::of(&subject.spec.source, &subject.config_maps)?;
    for stage in &mut pipeline.stages {
        stage.variables.extend(args.env.iter().map(|(name, value)| (name.clone(), Variable::Literal(value.clone()))));
    }

    let root = subject.root;
    let mut context =
        Context::new(args.release_name.as_ref().unwrap_or(&subject.name), &subject.spec).at(move || head(&root));
    context.namespace = args.namespace.clone().or(context.namespace);
    context.cluster.version = args.kube_version.as_ref().map(|version| version.trim_start_matches('v').to_owned());
    context.secrets = Some(Arc::new(secrets::Environment::default()));
    let job =
        Job { tree, pipeline: pipeline.into(), context: context.into(), allow_empty: subject.spec.allows_empty() };

    let mut options = Options {
        shows_secrets: args.show_secrets,
        plugin_dir: args.plugin_dir.clone(),
        cache_dir: holdfast_render::default_cache_dir(),
        ..Options::new(holdfast_bundled::PLUGINS, Lifetime::Command)
    };
    options.secret_readers.extend(args.grant_secrets.iter().cloned());
    let renderer = Renderer::new(options);
    let rendering = renderer.render(&job, if args.no_cache { UseCache::No } else { UseCache::Yes });
    for message in &rendering.messages {
        if !rendering.result.as_ref().is_err_and(|refusal| refusal.message.contains(&message.text)) {
            eprintln!("holdfast: {}{}", if message.level == Level::Warning { "warning: " } else { "" }, message.text);
        }
    }
    let rendered = rendering.result?;
    let view = if args.show_secrets || !stdout().is_terminal() { Object::node } else { secrets::masked };
    let printed = output::print(rendered.objects().iter().map(view), args.output);
    // The process is about to end, which frees all this sooner than dropping it would.
    std::mem::forget((renderer, rendered));
    printed
}

fn folder(dir: &Path, args: &Args) -> anyhow::Result<Subject> {
    let (root, path) = root::split(dir, args.root.as_deref())?;
    let name = root.join(&path).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut spec = ApplicationSpec::default();
    spec.source.path = path;
    spec.source.plugins = args.plugin.iter().map(|name| Stage { name: name.clone(), ..Stage::default() }).collect();
    Ok(Subject { name, spec, config_maps: ConfigMaps::new(), root })
}

fn set_params(stages: &mut [Stage], params: &[(String, String)]) -> anyhow::Result<()> {
    for (name, text) in params {
        let (plugin, key) =
            name.rsplit_once('.').with_context(|| format!("--param {name}: write it as PLUGIN.KEY=VALUE"))?;
        // Globs are meant as strings: `*.yaml` is not YAML, and `{a.yaml,b.yaml}` is only by accident.
        let is_glob = text.starts_with('{') && !text.contains(':') && text != "{}";
        let parsed = holdfast_manifest::yaml::parse("--param", text).ok().filter(|_| !is_glob);
        let parsed = parsed.and_then(|mut documents| documents.pop());
        let value = parsed.map_or_else(|| text.as_str().into(), |node| serde_json::json!(node));
        let is_named =
            |stage: &&mut Stage| stage.name == plugin || Path::new(&stage.name).file_stem() == Some(plugin.as_ref());
        let Some(Stage { params: Params(params), .. }) = stages.iter_mut().find(is_named) else {
            bail!("--param {name}: the pipeline has no {plugin} stage");
        };
        params.insert(key.to_owned(), value);
    }
    Ok(())
}

/// The commit that is checked out, if the root is a git work tree.
fn head(root: &Path) -> Option<String> {
    let remote = Remote { url: root.to_str()?.to_owned(), credentials: <_>::default() };
    // A local repository is opened in place, so the folder for stores is never used.
    Some(Repositories::new(PathBuf::new()).get(&remote).ok()?.snapshot("HEAD", Instant::now()).ok()?.commit)
}

fn invalid(why: impl std::fmt::Display) -> anyhow::Error {
    Reason::InvalidSpec.because(why).into()
}
