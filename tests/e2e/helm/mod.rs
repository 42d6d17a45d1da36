//! Charts in the controller: what they generate, look up and fetch.

mod corpus;
mod generated_values;
mod lookups;
mod remote_sources;
mod values_from;

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_test_support::{Repo, Scene, condition, stdout_of};
use serde_json::Value;

/// A cache folder in which the plugin is compiled. That takes an unoptimised host long, so it is done once, before any
/// test begins to wait for a controller.
fn compiled_helm() -> &'static Path {
    static CACHE: LazyLock<PathBuf> = LazyLock::new(|| {
        let (cache, repo) = (crate::shared_cache(), Repo::default());
        repo.write("Chart.yaml", chart_yaml("warm", "1.0.0")).write("templates/a.yaml", showing("a", "1"));
        stdout_of(Command::new(env!("CARGO_BIN_EXE_holdfast")).env("HOLDFAST_CACHE_DIR", &cache).args([
            "render",
            "--no-cache",
            &repo.url(),
        ]));
        cache
    });
    &CACHE
}

fn idle_scene() -> Scene {
    compiled_helm();
    crate::idle_scene()
}

fn scene() -> Scene {
    compiled_helm();
    crate::scene()
}

fn chart_yaml(name: &str, version: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: {version}\n")
}

/// Writes a chart with one template to the folder of its name, and commits it.
fn commit_chart(scene: &Scene, name: &str, template: &str) -> String {
    scene
        .repo
        .write(&format!("{name}/Chart.yaml"), chart_yaml(name, "1.0.0"))
        .write(&format!("{name}/templates/all.yaml"), template)
        .commit()
}

/// A ConfigMap whose `key` is what the expression gives.
fn showing(name: &str, expression: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: {{{{ {expression} | quote }}}}\n---\n"
    )
}

#[track_caller]
fn await_shown(scene: &Scene, name: &str, expected: &str) {
    holdfast_test_support::until(&format!("{name} to show {expected}"), || {
        scene.get("ConfigMap", name).filter(|it| it["data"]["key"] == expected)
    });
}

fn decoded(value: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(value.as_str().unwrap()).unwrap()).unwrap()
}

/// Waits for a refusal that says all of this.
#[track_caller]
fn await_refusal(scene: &Scene, app: &str, reason: &str, parts: &[&str]) -> Value {
    scene.status_where(app, &format!("refused with {reason}: {parts:?}"), |status| {
        let rendered = condition(status, "Rendered");
        rendered["reason"] == reason
            && parts.iter().all(|part| rendered["message"].as_str().is_some_and(|it| it.contains(part)))
    })
}

/// Whether the text, as it is or in base64, is in the cache, the log, a status or an event.
fn is_seen(scene: &Scene, text: &str) -> bool {
    let renders =
        std::fs::read_dir(scene.dir().join("cache/renders")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let files = renders
        .chain([scene.dir().join("controller.log")])
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned());
    let objects =
        ["Application", "Event"].map(|kind| Value::from(scene.plane().list(kind, holdfast_api::HOME)).to_string());
    files.chain(objects).any(|seen| seen.contains(text) || seen.contains(&BASE64_STANDARD.encode(text)))
}
