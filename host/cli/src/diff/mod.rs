//! `holdfast diff`: what a sync would change, and what the guard would hold.

mod checkout;
mod folder;
mod forecast;
mod live;
mod masking;
mod print;
mod report;
mod revisions;

use std::path::PathBuf;

pub use self::live::of_application;
use self::report::Report;
use crate::{Exit, cluster::Filter, local::Settings, output, style};

const EXAMPLES: &str = "\
Examples:
  holdfast diff web                            the cluster against web's targetRevision
  holdfast diff web --root .                   the cluster against this work tree
  holdfast diff -f apps/ --from origin/main    with no cluster: origin/main against this work tree

Exit codes: 0 no differences, 1 differences, 2 error, 3 a render is refused, 4 a deletion would be held.";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(flatten)]
    apps: Filter,
    /// Take the Applications from this file or folder, and their files from the checkout [with --from: the whole checkout].
    #[arg(short, long, value_name = "PATH", conflicts_with_all = ["selector", "all_namespaces"])]
    file: Option<PathBuf>,
    /// Compare this git revision with --to, and use no cluster.
    #[arg(long, value_name = "REV", conflicts_with_all = ["selector", "all", "all_namespaces", "destination_context"])]
    from: Option<String>,
    /// The revision to compare with [default: the work tree if there is a checkout, else each targetRevision].
    #[arg(long, value_name = "REV")]
    to: Option<String>,
    /// The checkout [default with -f or --from: the enclosing git work tree].
    #[arg(long, value_name = "REPO")]
    root: Option<PathBuf>,
    /// The repoURL that the checkout stands for [default: its remotes, or the only repository that is named].
    #[arg(long, value_name = "URL")]
    repo_url: Option<String>,
    /// Every Application in the namespace.
    #[arg(long, conflicts_with_all = ["names", "selector", "file"])]
    all: bool,
    /// The kubeconfig context of the cluster that they deploy to, if that is another one.
    #[arg(long, value_name = "CONTEXT")]
    destination_context: Option<String>,
    #[command(flatten)]
    settings: Settings,
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// For a pull request.
    Markdown,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    let format = args.output;
    let report = match &args.from {
        Some(from) => revisions::compare(&args, from)?,
        None => crate::block_on(live::compare(args))?,
    };
    let text = match format {
        Format::Text => print::text(&report),
        Format::Markdown => print::markdown(&report),
        Format::Json => style::safe_json(&serde_json::to_string_pretty(&report)?).into_owned() + "\n",
    };
    output::text(&text)?;
    exit(&report)
}

/// The report has said why.
fn exit(report: &Report) -> anyhow::Result<()> {
    report.exit_code().map_or(Ok(()), |code| Err(Exit(code, String::new()).into()))
}
