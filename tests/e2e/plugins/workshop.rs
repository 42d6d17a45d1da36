//! A plugin author's shell, and the ways to put a component before the controller.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use holdfast_api::HOME;
use holdfast_source::Digest;
use holdfast_test_support::{Scene, condition, stdout_of, until};
use serde_json::{Value, json};

use crate::servers::http;

pub const BINARY: &str = env!("CARGO_BIN_EXE_holdfast");

/// A folder that outlives the tests.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// Runs a script with `holdfast` on PATH. Builds share one target folder, and compiled plugins are the controllers'.
pub fn shell(dir: &Path, script: &str) -> Command {
    let (cache, compiled) = (kept("author-cache"), kept("controller-code"));
    fs::create_dir_all(&cache).and_then(|()| fs::create_dir_all(&compiled)).unwrap();
    // An earlier call has usually made it.
    let _ = std::os::unix::fs::symlink(compiled, cache.join("compiled"));
    let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), env::var("PATH").unwrap());
    let mut bash = Command::new("bash");
    bash.current_dir(dir).args(["-euo", "pipefail", "-c", script]).env("PATH", path);
    bash.env("HOLDFAST_CACHE_DIR", cache).env("CARGO_TARGET_DIR", kept("author-target"));
    bash
}

/// All that a script printed, which must have ended with this code.
#[track_caller]
pub fn exits(code: i32, dir: &Path, script: &str) -> String {
    let output = shell(dir, script).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{script}\n{printed}");
    printed
}

/// Replaces `to`.
pub fn copy_folder(from: &Path, to: &Path) {
    stdout_of(Command::new("rm").arg("-rf").arg(to));
    stdout_of(Command::new("cp").arg("-R").args([from, to]));
}

pub fn digest(component: &[u8]) -> String {
    Digest::of(component).to_string()
}

/// Creates or replaces a Plugin.
pub fn declare_plugin(scene: &Scene, name: &str, spec: Value) {
    let metadata = json!({"name": name, "namespace": HOME});
    scene
        .plane()
        .put(&json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Plugin", "metadata": metadata, "spec": spec}));
}

/// The spec of a Plugin whose component is served over the web.
pub fn served(component: &[u8]) -> Value {
    let body = component.to_vec();
    let server = http::serve("http", move |_| http::ok(body.clone()));
    json!({"url": format!("{server}/plugin.wasm"), "digest": digest(component)})
}

/// Waits for a Plugin's status to give this reason for its current spec.
#[track_caller]
pub fn plugin_reaches(scene: &Scene, name: &str, reason: &str) -> Value {
    until(&format!("the Plugin {name} to be {reason}"), || {
        let mut plugin = scene.plane().get("Plugin", HOME, name)?;
        let is_current = plugin["status"]["observedGeneration"] == plugin["metadata"]["generation"];
        Some(plugin["status"].take()).filter(|status| is_current && condition(status, "Ready")["reason"] == reason)
    })
}

/// The change to an Application that gives it this one stage.
pub fn stage(name: &str, params: Value) -> Value {
    json!({"source": {"plugins": [{"name": name, "params": params}]}})
}

/// Waits for an Application's render to be refused for this reason, and gives the message.
#[track_caller]
pub fn refused(scene: &Scene, app: &str, reason: &str) -> String {
    let status = scene.status_where(app, reason, |status| condition(status, "Rendered")["reason"] == reason);
    condition(&status, "Rendered")["message"].as_str().unwrap().to_owned()
}

pub fn bundled(name: &str) -> &'static [u8] {
    holdfast_bundled::PLUGINS.iter().find(|plugin| plugin.0 == name).unwrap().2
}
