//! `holdfast diff`.

mod explain;
mod live;
mod revisions;

use std::{path::Path, process::Command};

use serde_json::Value;

/// With no way to a cluster, to Vault or to age keys.
fn command(dir: &Path, args: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    command.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", dir);
    command.env("HOLDFAST_CACHE_DIR", crate::shared_cache()).arg("diff").args(args.split_whitespace());
    command
}

/// The exit code, and all that was printed.
fn outcome(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// The exit code, and "APP ACTION NAME" for each change, with "held" after it if it is.
#[track_caller]
fn changes(command: &mut Command) -> (i32, Vec<String>) {
    let (code, text) = outcome(command.args(["-o", "json"]));
    let report: Value = serde_json::from_str(&text).unwrap_or_else(|_| panic!("{text}"));
    let mut lines = Vec::new();
    for app in report["applications"].as_array().unwrap() {
        for change in app["changes"].as_array().unwrap() {
            let words = [&app["name"], &change["action"], &change["name"]].map(|word| word.as_str().unwrap());
            lines.push(words.join(" ") + if change["held"] == true { " held" } else { "" });
        }
    }
    lines.sort();
    (code, lines)
}

#[track_caller]
fn assert_says((code, text): &(i32, String), wanted: i32, says: &[&str], hides: &[&str]) {
    assert_eq!(*code, wanted, "{text}");
    says.iter().for_each(|part| assert!(text.contains(part), "{part:?} is not in:\n{text}"));
    hides.iter().for_each(|part| assert!(!text.contains(part), "{part:?} is in:\n{text}"));
}

fn secret(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  password: {value}\n")
}

const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n\
                     spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n";
