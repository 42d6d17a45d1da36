//! `holdfast plugin`: from an empty folder to a component in a registry.

mod build;
mod fixture;
mod inspect;
mod new;
mod params_help;
mod push;
mod test;

use std::{fs, path::Path};

use anyhow::{Context as _, anyhow};
use holdfast_api::Grant;
use holdfast_render::{Capability, Description, Grants, Interfaces, Lifetime, Options, Plugin, Renderer};
use holdfast_source::{Fetcher, Policy, Sources};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a project, with its own copy of the SDK, a unit test and fixtures.
    New(new::Args),
    /// Make the project's component, NAME.wasm.
    Build(build::Args),
    /// Build the project and run its fixtures in the sandbox.
    Test(test::Args),
    /// Show a component's description, parameters, imports and digest.
    Inspect(inspect::Args),
    /// Put a component into an OCI registry, and print the Plugin that names it.
    Push(push::Args),
}

pub fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::New(args) => new::run(&args),
        Command::Build(args) => build::project(&args.dir).map(drop),
        Command::Test(args) => test::run(&args),
        Command::Inspect(args) => inspect::run(&args),
        Command::Push(args) => push::run(&args),
    }
}

/// A component that the sandbox has accepted.
struct Examined {
    plugin: Plugin,
    description: Description,
    interfaces: Interfaces,
}

impl Examined {
    fn new(renderer: &Renderer, name: &str, wasm: Vec<u8>) -> anyhow::Result<Self> {
        let plugin = Plugin::new(wasm, Grants::default(), renderer.limits());
        // Not passed on as a refusal, since nothing was to be rendered.
        let (description, interfaces) = renderer.describe(&plugin).map_err(|why| anyhow!("{name}: {why}"))?;
        Ok(Self { plugin, description, interfaces })
    }

    fn needed_grants(&self) -> Vec<Grant> {
        let grant = |need: &Capability| match need {
            Capability::Cluster => Grant::Cluster,
            Capability::Secrets => Grant::Secrets,
        };
        self.description.needs.iter().map(grant).collect()
    }
}

fn read(file: &Path) -> anyhow::Result<Vec<u8>> {
    fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

fn renderer() -> Renderer {
    let options = Options::new(holdfast_bundled::PLUGINS, Lifetime::Command);
    Renderer::new(Options { cache_dir: holdfast_render::default_cache_dir(), needs_redactors: false, ..options })
}

fn registries() -> Fetcher {
    let dir = holdfast_render::default_cache_dir().unwrap_or_else(std::env::temp_dir).join("sources");
    Sources::new(dir, Policy::default()).fetcher(crate::local::registry_logins::credentials_for)
}
