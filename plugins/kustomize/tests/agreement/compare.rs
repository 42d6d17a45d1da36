//! The two builds, and the first difference between them.

use std::{fs, path::Path, process::Command, thread};

use holdfast_plugin_kustomize::Kustomize;
use holdfast_sdk::{Node, Plugin, Request, yaml};
use serde_json::Value as Json;

use crate::disk::Disk;

pub type Outcome = Result<Json, String>;

pub fn write(root: &Path, path: &str, content: impl AsRef<[u8]>) {
    let path = root.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn kustomize(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    run("kustomize", folder, arguments)
}

/// Git may clone only from this machine, and takes its configuration from the folder's `gitconfig`.
pub fn run(program: &str, folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(program);
    command.env("GIT_ALLOW_PROTOCOL", "file").env("GIT_CONFIG_GLOBAL", folder.join("gitconfig"));
    let output = command.args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|_| panic!("{program} is not on the PATH; run the tests with ./dev test"));
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let cause = || text(&output.stderr).split_inclusive('\n').filter(|line| !line.starts_with("# Warning")).collect();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(cause()) }
}

/// What kubectl would read in the output of `kustomize build`.
pub fn theirs(folder: &Path, flags: &[&str]) -> Outcome {
    let output = kustomize(folder, &[&["build"], flags].concat())?;
    Ok(json(&yaml::parse("output", &output).map_err(|fault| fault.to_string())?))
}

/// The plugin's objects, and its log.
pub fn ours(root: &Path, path: &str, params: &str) -> (Outcome, String) {
    let host = Disk::new(root);
    let request = Request { path: path.to_owned(), params: serde_json::from_str(params).unwrap(), input: None };
    let outcome = Kustomize::render(request, &host).map(|objects| json(&objects));
    let outcome = outcome.map_err(|faults| faults[0].to_string());
    (host.failure.into_inner().map_or(outcome, Err), host.log.into_inner())
}

fn json(objects: &[Node]) -> Json {
    serde_json::to_value(objects).unwrap()
}

pub fn same(ours: &Outcome, theirs: &Outcome) -> Result<(), String> {
    match (ours, theirs) {
        (Ok(ours), Ok(theirs)) => difference("", ours, theirs).map_or(Ok(()), Err),
        (Err(_), Err(_)) => Ok(()),
        (Err(why), Ok(_)) => Err(format!("only we refuse: {why}")),
        (Ok(_), Err(why)) => Err(format!("only kustomize refuses: {why:.900}")),
    }
}

fn difference(path: &str, ours: &Json, theirs: &Json) -> Option<String> {
    match (ours, theirs) {
        _ if ours == theirs => None,
        (Json::Array(a), Json::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).enumerate().find_map(|(at, (a, b))| difference(&format!("{path}/{at}"), a, b))
        }
        (Json::Object(a), Json::Object(b)) if a.len() == b.len() && a.keys().all(|key| b.contains_key(key)) => {
            a.iter().find_map(|(key, a)| difference(&format!("{path}/{key}"), a, &b[key]))
        }
        _ => {
            Some(format!("at {path}\n  ours:      {:.900}\n  kustomize: {:.900}", ours.to_string(), theirs.to_string()))
        }
    }
}

/// Checks the items on every core, and fails with all that fail.
pub fn all<T: Sync>(items: &[T], check: impl Fn(&T) -> Result<(), String> + Sync) {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let failures: Vec<String> = thread::scope(|scope| {
        let check = &check;
        let share = |core| {
            scope.spawn(move || {
                Vec::from_iter(items.iter().skip(core).step_by(cores).filter_map(|item| check(item).err()))
            })
        };
        let workers: Vec<_> = (0..cores).map(share).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{} of {} differ:\n\n{}", failures.len(), items.len(), failures.join("\n\n"));
}
