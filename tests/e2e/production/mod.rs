//! Packaging, installing, tenants, other clusters, and several replicas.

mod clusters;
mod failover;
mod git_server;
mod install;
mod monitoring;
mod package;
mod pod;
mod roles;
mod shards;
pub mod team;
mod tenants;
mod uninstall;
mod webhooks;

use std::{
    path::{Path, PathBuf},
    process::{Command, Output},
};

use holdfast_test_support::{ControlPlane, stdout_of};

const BINARY: &str = env!("CARGO_BIN_EXE_holdfast");
const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy");

/// Runs `archive.sh` or `image.sh` on the binary under test, and returns what it made.
fn pack(script: &str, folder: &Path) -> PathBuf {
    let mut script = Command::new(format!("{DEPLOY}/package/{script}"));
    stdout_of(script.arg(BINARY).arg(folder).env("GZIP_LEVEL", "1")).trim_end().into()
}

fn holdfast(plane: &ControlPlane, args: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command.args(args).env("KUBECONFIG", plane.kubeconfig());
    command
}

#[track_caller]
fn assert_refused(output: &Output, words: &str) {
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(!output.status.success() && said.contains(words), "expected a refusal with {words:?}, got: {said}");
}
