//! `holdfast completion`. The script that it prints calls the binary back for each word.

use std::{collections::BTreeSet, env, io, time::Duration};

use clap_complete::{
    CompleteEnv, CompletionCandidate,
    env::{Bash, EnvCompleter, Fish, Zsh},
};
use holdfast_api::{Application, HOME};
use kube::{Api, api::ObjectMeta, core::PartialObjectMeta};

use crate::connection::Connection;

/// Set by the script when it calls back.
const VARIABLE: &str = "HOLDFAST_COMPLETE";

/// The shell is frozen meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(after_help = "In ~/.bashrc:                   source <(holdfast completion bash)\n\
                        In ~/.zshrc, after compinit:    source <(holdfast completion zsh)\n\
                        In ~/.config/fish/config.fish:  holdfast completion fish | source")]
pub struct Args {
    shell: Shell,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let shell: &dyn EnvCompleter = match args.shell {
        Shell::Bash => &Bash,
        Shell::Zsh => &Zsh,
        Shell::Fish => &Fish,
    };
    Ok(shell.write_registration(VARIABLE, "holdfast", "holdfast", "holdfast", &mut io::stdout())?)
}

/// If the script is calling, answers it and exits.
pub fn answer(command: fn() -> clap::Command) {
    CompleteEnv::with_factory(command).var(VARIABLE).complete();
}

pub fn applications() -> Vec<CompletionCandidate> {
    let namespace = typed(&["--namespace", "-n"]).unwrap_or_else(|| HOME.to_owned());
    candidates(known(Some(&namespace)).into_iter().filter_map(|it| it.name))
}

/// Those that have Applications.
pub fn namespaces() -> Vec<CompletionCandidate> {
    candidates(known(None).into_iter().filter_map(|it| it.namespace))
}

pub fn contexts() -> Vec<CompletionCandidate> {
    candidates(connection().read_kubeconfig().into_iter().flat_map(|it| it.contexts).map(|context| context.name))
}

fn candidates(words: impl Iterator<Item = String>) -> Vec<CompletionCandidate> {
    BTreeSet::from_iter(words).into_iter().map(CompletionCandidate::new).collect()
}

fn connection() -> Connection {
    Connection { context: typed(&["--context"]), kubeconfig: typed(&["--kubeconfig"]).map(Into::into) }
}

/// An option's value on the line so far, which is too unfinished for the parser.
fn typed(spellings: &[&str]) -> Option<String> {
    // Bash makes three words of `--namespace=shop`.
    let words: Vec<_> = env::args_os().filter_map(|word| word.into_string().ok()).filter(|word| word != "=").collect();
    words.iter().enumerate().rev().find_map(|(index, word)| {
        match spellings.iter().find_map(|spelling| word.strip_prefix(spelling))? {
            "" => words.get(index + 1).cloned(),
            joined => Some(joined.trim_start_matches('=').to_owned()),
        }
    })
}

/// Nothing, if the cluster does not say: an error would garble the line that is being typed.
fn known(namespace: Option<&str>) -> Vec<ObjectMeta> {
    let mut known = Vec::new();
    let list = async {
        let client = connection().client().await?;
        let api: Api<PartialObjectMeta<Application>> = match namespace {
            Some(namespace) => Api::namespaced(client, namespace),
            None => Api::all(client),
        };
        known.extend(api.list(&<_>::default()).await?.into_iter().map(|it| it.metadata));
        Ok(())
    };
    let _ = crate::block_on(async { tokio::time::timeout(PATIENCE, list).await? });
    known
}
