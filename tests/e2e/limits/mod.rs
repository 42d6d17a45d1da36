//! The limits of `docs/limits.md`, met by the binary under a cap on memory and time.

mod bombs;
mod large_input;
mod process;

use std::process::Command;

use crate::render::project::{Project, config_map};

type Files = Vec<(String, Vec<u8>)>;

const CHART: &str = "{apiVersion: v2, name: c, version: 1.0.0}";

fn limited(limit: &str, command: &Command) -> Command {
    let mut shell = Command::new("bash");
    // With the signal ignored, a write over the limit fails as one to a full disk does.
    shell.arg("-c").arg(format!("trap '' XFSZ; ulimit {limit} && exec \"$0\" \"$@\""));
    shell.arg(command.get_program()).args(command.get_args()).current_dir(command.get_current_dir().unwrap());
    shell.envs(command.get_envs().map(|(name, value)| (name, value.unwrap())));
    shell
}

/// Renders a folder `app` of just these files, with 1 GB of memory and a minute of the processor.
fn capped(project: &Project, files: Files, args: &str) -> Command {
    project.repo.write("app/.keep", "").remove("app");
    for (name, content) in files {
        project.repo.write(&format!("app/{name}"), content);
    }
    limited("-d 1000000 -t 60", &project.command(&format!("app --no-cache {args}")))
}

fn file(name: &str, content: impl Into<Vec<u8>>) -> (String, Vec<u8>) {
    (name.to_owned(), content.into())
}

/// A ConfigMap, whose `data` goes on with `rest` in line 6.
fn manifest(name: &str, rest: &str) -> (String, Vec<u8>) {
    file(name, config_map("a", "1") + rest)
}

fn chart(template: &str, other: impl IntoIterator<Item = (String, Vec<u8>)>) -> Files {
    [file("Chart.yaml", CHART), manifest("templates/a.yaml", template)].into_iter().chain(other).collect()
}

/// `text` so many times, with a number for each `@`.
fn numbered(count: usize, text: &str) -> String {
    (0..count).map(|at| text.replace('@', &at.to_string())).collect()
}
