//! Holdfast as its users run it: the binary, compiled plugins, git and a real control plane.

mod argo;
mod chaos;
mod cli;
mod controller;
mod corpus_kustomize;
mod dashboard;
mod diff;
mod guard;
mod helm;
mod limits;
mod plugins;
mod production;
mod render;
mod secrets;
mod sync;

#[allow(dead_code, reason = "the source crate's own tests use the rest")]
#[path = "../../host/source/tests/source/support/mod.rs"]
mod servers;

use std::path::{Path, PathBuf};

use holdfast_test_support::Scene;

/// Tests share the compiled plugins in it, and keep their renders elsewhere.
fn shared_cache() -> PathBuf {
    env!("CARGO_TARGET_TMPDIR").into()
}

/// A scene whose controller is not started yet.
fn idle_scene() -> Scene {
    Scene::new(Path::new(env!("CARGO_BIN_EXE_holdfast")), &shared_cache().join("compiled"))
}

fn scene() -> Scene {
    let mut scene = idle_scene();
    scene.start_controller();
    scene
}
