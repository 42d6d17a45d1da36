//! The `holdfast` binary.

mod output;
mod render;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use holdfast_objects::Refusal;

/// Keeps Kubernetes in step with git, and deletes nothing on the word of a doubtful render.
#[derive(Parser)]
#[command(name = "holdfast", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "Exit codes: 0 success, 2 usage or other error, 3 render refused, 4 deletion held.";

#[derive(Subcommand)]
enum Command {
    /// Print what a folder or an Application renders to. Needs no cluster.
    Render(render::Args),
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`.
    Crds,
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Render(args) => render::run(&args),
        Command::Crds => {
            output::print(holdfast_api::crds().into_iter().map(|(_, crd)| crd.into()), output::Format::Yaml)
        }
    };
    let Err(error) = result else { return ExitCode::SUCCESS };
    if let Some(refusal) = error.downcast_ref::<Refusal>() {
        eprintln!("holdfast: render refused ({:?})\n{refusal}", refusal.reason);
        return ExitCode::from(3);
    }
    eprintln!("holdfast: {error:#}");
    ExitCode::from(2)
}
