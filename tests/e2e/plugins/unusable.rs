//! A Plugin that does not load says what to do, and nothing stands in for it.

use holdfast_test_support::{condition, config_map, misbehaving, misbehaving_with_needs};
use serde_json::{Value, json};

use super::workshop::*;
use crate::{render::project::assert_mentions, scene};

const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

/// The misbehaving plugin, with other text of the same length wherever it has `old`.
fn rewritten(old: &str, new: &str) -> Vec<u8> {
    let mut wasm = misbehaving().to_vec();
    for at in 0..wasm.len() {
        if wasm[at..].starts_with(old.as_bytes()) {
            wasm[at..at + old.len()].copy_from_slice(new.as_bytes());
        }
    }
    wasm
}

#[test]
fn each_way_of_failing_to_load_says_what_to_do() {
    let scene = scene();
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    let fails = |spec: Value, reason: &str, advice: &[&str]| {
        declare_plugin(&scene, "mine", spec);
        let status = plugin_reaches(&scene, "mine", reason);
        assert_mentions(condition(&status, "Ready")["message"].as_str().unwrap(), advice);
        assert_eq!((&condition(&status, "Ready")["status"], &status["digest"]), (&json!("False"), &Value::Null));
    };
    let other = digest(b"other");
    let wrong = json!({"url": served(misbehaving())["url"], "digest": other});
    fails(wrong, "DigestMismatch", &[&digest(misbehaving()), &other, "spec.digest"]);
    let absent = json!({"git": {"repoURL": scene.repo.url(), "path": "mine.wasm"}, "digest": other});
    fails(absent, "SourceUnavailable", &[&commit[..10], "no file mine.wasm"]);
    fails(served(b"<html>"), "PluginInvalid", &["not WebAssembly", "holdfast plugin build"]);
    fails(served(EMPTY_COMPONENT), "PluginInvalid", &["not a Holdfast plugin", "holdfast plugin new"]);
    fails(served(&rewritten("@0.1.0", "@0.9.0")), "PluginInvalid", &["plugin@0.9.0", "serves 0.1.x", "build it again"]);
    let foreign = rewritten("holdfast:plugin/log", "stranger:plugin/log");
    fails(served(&foreign), "PluginInvalid", &["imports stranger:plugin/log", "nothing but holdfast:plugin"]);

    let mut needy = served(&misbehaving_with_needs());
    fails(needy.clone(), "CapabilityDenied", &["`secrets`", "spec.grants"]);
    needy["grants"] = json!(["secrets"]);
    declare_plugin(&scene, "mine", needy);
    plugin_reaches(&scene, "mine", "Loaded");
    // Within 0.1, only the functions that a plugin calls count.
    declare_plugin(&scene, "mine", served(&rewritten("@0.1.0", "@0.1.7")));
    plugin_reaches(&scene, "mine", "Loaded");
}

#[test]
fn neither_a_bundled_plugin_nor_an_earlier_version_stands_in_for_one_that_failed() {
    let mut scene = scene();
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    let mut spec = served(bundled("directory"));
    declare_plugin(&scene, "directory", spec.clone());
    plugin_reaches(&scene, "directory", "Loaded");
    scene.declare("web", json!({}));
    scene.synced("web", &commit);

    spec["digest"] = json!(digest(b"other"));
    declare_plugin(&scene, "directory", spec);
    refused(&scene, "web", "DigestMismatch");

    // A controller that starts must not render before it knows of the Plugin.
    scene.controller = None;
    let later = scene.repo.write("web/a.yaml", config_map("a", "2")).commit();
    scene.start_controller();
    scene.status_where("web", "refused at the new commit", |status| {
        status["sync"]["revision"] == later && condition(status, "Rendered")["reason"] == "DigestMismatch"
    });
    assert_eq!(scene.get("ConfigMap", "a").unwrap()["data"]["key"], "1");

    scene.plane().delete("Plugin", holdfast_api::HOME, "directory");
    scene.synced("web", &later);
}
