//! `holdfast render`: the controller's pipeline, run on a local folder.

mod application_file;
mod jobs;
mod offline;
mod root;
mod secrets;

use std::{
    io::{IsTerminal, stdout},
    path::{Path, PathBuf},
};

use anyhow::bail;
use holdfast_api::{ApplicationSpec, Grant, Source, Stage};
use holdfast_objects::{Object, Reason};
use holdfast_render::{ConfigMaps, Level, Lifetime, Options, Renderer, UseCache};
use k8s_openapi::api::core::v1::Secret;

use crate::{
    access::Access,
    key_value,
    output::{self, Format},
};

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
    /// A values file for the helm stage; repeat it for more.
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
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
    #[command(flatten)]
    access: Access,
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
    secrets: Vec<Secret>,
    root: PathBuf,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    // Or a slip of the hand would quietly run the bundled plugin in place of the user's.
    if let Some(dir) = args.plugin_dir.as_ref().filter(|dir| !dir.is_dir()) {
        bail!("--plugin-dir {}: there is no such folder", dir.display());
    }
    let subject = match (&args.file, &args.dir) {
        (Some(file), _) => application_file::read(file, args)?,
        (None, dir) => folder(dir.as_deref().expect("clap requires one of the two"), args)?,
    };
    let is_masked = !args.show_secrets && stdout().is_terminal();
    let renderer = Renderer::new(Options {
        shows_secrets: args.show_secrets,
        needs_redactors: is_masked,
        plugin_dir: args.plugin_dir.clone(),
        cache_dir: holdfast_render::default_cache_dir(),
        // There is no cluster to protect.
        grants: [&args.access.grants[..], &[("*".to_owned(), Grant::Cluster)]].concat(),
        ..Options::new(holdfast_bundled::PLUGINS, Lifetime::Command)
    });
    let rendering =
        renderer.render_sources(&jobs::of(subject, args)?, if args.no_cache { UseCache::No } else { UseCache::Yes });
    for message in &rendering.messages {
        if !rendering.result.as_ref().is_err_and(|refusal| refusal.message.contains(&message.text)) {
            eprintln!("holdfast: {}{}", if message.level == Level::Warning { "warning: " } else { "" }, message.text);
        }
    }
    let rendered = rendering.result?;
    let view = if is_masked { secrets::masked } else { Object::node };
    let printed = output::print(rendered.objects().iter().map(view), args.output);
    // The process is about to end, which frees all this sooner than dropping it would.
    std::mem::forget((renderer, rendered));
    printed
}

fn folder(dir: &Path, args: &Args) -> anyhow::Result<Subject> {
    let (root, path) = root::split(dir, args.root.as_deref())?;
    // A folder may have a name that no Application or Helm release could.
    let name = root.join(&path).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = format!("{:.53}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")).trim_matches('-').to_owned();
    let plugins = args.plugin.iter().map(|name| Stage { name: name.clone(), ..Stage::default() }).collect();
    let spec =
        ApplicationSpec { source: Some(Source { path, plugins, ..Source::default() }), ..ApplicationSpec::default() };
    Ok(Subject { name, spec, config_maps: ConfigMaps::new(), secrets: Vec::new(), root })
}

fn invalid(why: impl std::fmt::Display) -> anyhow::Error {
    Reason::InvalidSpec.because(why).into()
}
