//! The `holdfast` binary.

mod access;
mod cluster;
mod completion;
mod connection;
mod controller;
mod diff;
mod help;
mod import;
mod install;
mod local;
mod output;
mod plugin;
mod render;
mod style;
mod traces;
mod ui;

use std::{process::ExitCode, time::Duration};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use holdfast_objects::Refusal;

/// Keeps Kubernetes in step with git, and deletes nothing on the word of a doubtful render.
#[derive(Parser)]
#[command(name = "holdfast", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str =
    "Exit codes: 0 success, 1 differences found, 2 usage or other error, 3 render refused, 4 deletion held.";

#[derive(Subcommand)]
enum Command {
    /// Print what a folder or an Application renders to. Needs no cluster.
    Render(render::Args),
    /// Show what a sync would change: in the cluster, or between two revisions with no cluster.
    Diff(diff::Args),
    /// Convert Argo CD's Applications and credentials, from files or a cluster.
    Import(import::Args),
    /// Install or upgrade Holdfast in the cluster.
    Install(install::Args),
    /// Remove Holdfast from the cluster. What it deployed stays.
    Uninstall(install::uninstall::Args),
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`.
    Crds,
    /// Run the controller, in a pod or with KUBECONFIG.
    Controller(controller::Args),
    #[command(flatten)]
    Cluster(cluster::Command),
    /// Serve the dashboard on this machine.
    Ui(ui::Args),
    /// Print the script that completes commands and names in a shell.
    Completion(completion::Args),
    /// Write, test and publish a plugin of your own.
    #[command(subcommand)]
    Plugin(plugin::Command),
}

/// A failure with an exit code of its own.
#[derive(Debug, thiserror::Error)]
#[error("{1}")]
pub struct Exit(u8, String);

fn main() -> ExitCode {
    completion::answer(Cli::command);
    let cli = Cli::from_arg_matches(&help::grouped(Cli::command()).get_matches()).unwrap_or_else(|error| error.exit());
    let result = match cli.command {
        Command::Render(args) => render::run(&args),
        Command::Diff(args) => diff::run(args),
        Command::Import(args) => block_on(import::run(args)),
        Command::Install(args) => block_on(install::run(args)),
        Command::Uninstall(args) => block_on(install::uninstall::run(args)),
        Command::Crds => {
            output::print(holdfast_api::crds().into_iter().map(|(_, crd)| crd.into()), output::Format::Yaml)
        }
        Command::Plugin(command) => plugin::run(command),
        Command::Ui(args) => block_on(ui::run(args)),
        Command::Controller(args) => block_on(controller::run(args)),
        Command::Cluster(command) => block_on(cluster::run(command)),
        Command::Completion(args) => completion::run(&args),
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        eprintln!("holdfast: render refused ({:?})\n{}", refusal.reason, style::safe_lines(&refusal.to_string()));
        return ExitCode::from(3);
    }
    if !error.to_string().is_empty() {
        eprintln!("holdfast: {}", style::safe_lines(&format!("{error:#}")));
    }
    ExitCode::from(error.downcast_ref::<Exit>().map_or(2, |exit| exit.0))
}

/// Room for a plugin's stack below ours. Untouched pages cost nothing.
const STACK_BYTES: usize = 8 << 20;

fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let result = runtime.block_on(command);
    // A fetch or a plugin may still be running. Neither has anything to finish.
    runtime.shutdown_background();
    result
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|duration| !duration.is_negative());
    parsed.map(Duration::from).ok_or_else(|| "write it like 30s, 5m or 1h30m".to_owned())
}

fn key_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, _)| !key.is_empty());
    pair.map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}
