//! `holdfast render`: the controller's pipeline, run on a local folder.

mod application_file;
mod argocd;
mod explain;
mod overrides;

use std::{
    io::{IsTerminal, stdout},
    path::{Path, PathBuf},
    sync::Arc,
};

use holdfast_api::{ApplicationSpec, Source, Stage};
use holdfast_objects::Object;
use holdfast_render::{Context, Level, Lifetime, Options, Remote};

use crate::{
    key_value,
    local::{Local, Opened, Settings, Subject, offline::throwaway_seed, root, secrets},
    output::{self, Format},
    style,
};

#[derive(clap::Args)]
pub struct Args {
    /// The folder to render.
    #[arg(required_unless_present_any = ["file", "argocd"], conflicts_with = "file")]
    dir: Option<PathBuf>,
    /// Render the Application in this file, from a checkout of its repository.
    #[arg(short, long, value_name = "APP.yaml")]
    file: Option<PathBuf>,
    /// Run as Argo CD's config management plugin: render the current folder as the ARGOCD_* variables say.
    #[arg(long, conflicts_with_all = ["dir", "file", "root", "plugin", "release_name", "namespace"])]
    argocd: bool,
    /// What plugins may read [default: the enclosing git work tree, else this folder if it holds DIR, else DIR].
    #[arg(long, value_name = "REPO")]
    root: Option<PathBuf>,
    /// A stage of the pipeline; repeat it for more [default: by the folder's content].
    #[arg(long, value_name = "NAME|FILE.wasm", conflicts_with = "file")]
    plugin: Vec<String>,
    /// A parameter of the stage named PLUGIN, as YAML: directory.recurse=true.
    #[arg(long, value_name = "PLUGIN.KEY=VALUE", value_parser = key_value, conflicts_with = "file")]
    param: Vec<(String, String)>,
    /// A values file for the helm stage; repeat it for more.
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// The Application's name, as plugins see it [default: the folder's name].
    #[arg(long, value_name = "NAME")]
    release_name: Option<String>,
    /// The destination namespace, as plugins see it.
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    settings: Settings,
    /// Show secret values on a terminal, and messages that could hold them.
    #[arg(long)]
    show_secrets: bool,
    /// Say on standard error what each stage read, how long it took, and why it was not cached.
    #[arg(long)]
    explain: bool,
    #[arg(short, long, value_enum, default_value_t = Format::Yaml)]
    output: Format,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let is_masked = !args.show_secrets && stdout().is_terminal();
    let local = Local::new(&args.settings, Lifetime::Command, |options| Options {
        shows_secrets: args.show_secrets,
        needs_redactors: is_masked,
        explains: args.explain,
        ..Local::lookups_allowed(options)
    })?;
    let call = args.argocd.then(argocd::Call::from_environment).transpose()?;
    let (mut subject, root) = match (&args.file, &args.dir) {
        (Some(file), _) => (application_file::read(file)?, root::of_checkout(args.root.as_deref())?),
        (None, Some(dir)) => folder(dir, args)?,
        (None, None) => call.as_ref().expect("clap requires one of the three").subject()?,
    };
    subject.left_out.iter().for_each(|field| eprintln!("holdfast: warning: left out: {}", style::safe(field)));
    subject.assumed.iter().for_each(|what| eprintln!("holdfast: warning: {}", style::safe(what)));
    let opened = open(&local, &subject, &root)?;
    let ApplicationSpec { source, sources, destination, .. } = &mut subject.spec;
    for (source, opened) in source.iter_mut().chain(sources).zip(&opened).filter(|(source, _)| source.renders()) {
        overrides::apply(source, &*opened.tree, args)?;
    }
    args.namespace.iter().for_each(|namespace| destination.namespace.clone_from(namespace));
    args.release_name.iter().for_each(|name| subject.name.clone_from(name));

    let (secrets, seed) = (Arc::new(secrets::Environment::new(&subject.secrets)), Arc::new(throwaway_seed()));
    let rendering = local.render(&subject, &opened, |context| {
        let context = Context { secrets: Some(secrets.clone()), seeds: Some(seed.clone()), ..context };
        call.iter().fold(context, |context, call| call.inform(context))
    });
    explain::print(&rendering.stages);
    for message in &rendering.messages {
        if !rendering.result.as_ref().is_err_and(|refusal| refusal.message.contains(&message.text)) {
            eprintln!("holdfast: {}{}", if message.level == Level::Warning { "warning: " } else { "" }, message.text);
        }
    }
    let rendered = rendering.result?;
    let view = if is_masked { secrets::masked } else { Object::node };
    let printed = output::print(rendered.objects().iter().map(view), args.output);
    // The process is about to end, which frees all this sooner than dropping it would.
    std::mem::forget((local, rendered));
    printed
}

/// The checkout stands for the first git repository. Any other source is fetched.
fn open(local: &Local, subject: &Subject, root: &Path) -> anyhow::Result<Vec<Opened>> {
    let (sources, remote) = (subject.spec.all_sources(), |source: &Source| Remote::of(source, &source.target_revision));
    let checked_out = sources.iter().find(|source| !source.is_chart()).map(remote);
    let open = |source: &Source| match Some(remote(source)) == checked_out {
        true => root::open(root, <_>::default()),
        false => Ok(local.fetch(subject, source, &source.target_revision)?),
    };
    sources.iter().map(open).collect()
}

fn folder(dir: &Path, args: &Args) -> anyhow::Result<(Subject, PathBuf)> {
    let (root, path) = root::split(dir, args.root.as_deref())?;
    // A folder may have a name that no Application or Helm release could.
    let name = root.join(&path).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = format!("{:.53}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")).trim_matches('-').to_owned();
    let plugins = args.plugin.iter().map(|name| Stage { name: name.clone(), ..Stage::default() }).collect();
    let spec =
        ApplicationSpec { source: Some(Source { path, plugins, ..Source::default() }), ..ApplicationSpec::default() };
    Ok((Subject { name, spec, ..Subject::default() }, root))
}
