//! A Plugin that loads.

use holdfast_test_support::{config_map, misbehaving, misbehaving_variant};
use serde_json::json;

use super::workshop::*;
use crate::{render::project::assert_mentions, scene};

const ROBOT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}";

#[test]
fn a_plugin_from_git_is_loaded_and_upgraded_with_no_restart_and_what_it_drops_is_held() {
    let scene = scene();
    scene.repo.write("web/a.yaml", config_map("a", "1")).write("web/b.yaml", config_map("b", "1"));
    scene.repo.write("web/robot.yaml", ROBOT);
    let commit = scene.repo.write("0.wasm", misbehaving_variant(0)).write("1.wasm", misbehaving_variant(1)).commit();
    scene.declare("web", stage("chart", json!({"mode": "versioned"})));
    assert_mentions(&refused(&scene, "web", "PluginNotFound"), &["Plugin resource"]);

    let install = |version| {
        let (path, digest) = (format!("{version}.wasm"), digest(&misbehaving_variant(version)));
        declare_plugin(&scene, "chart", json!({"git": {"repoURL": scene.repo.url(), "path": path}, "digest": digest}));
        let status = plugin_reaches(&scene, "chart", "Loaded");
        assert_eq!((&status["version"], &status["digest"]), (&json!(env!("CARGO_PKG_VERSION")), &json!(digest)));
    };
    install(0);
    scene.synced("web", &commit);
    let robot = scene.uid("ServiceAccount", "robot");

    install(1);
    assert_eq!(scene.held("web", &commit)["rules"], json!(["NoCauseInSource"]));
    install(0);
    scene.synced("web", &commit);

    scene.plane().delete("Plugin", holdfast_api::HOME, "chart");
    refused(&scene, "web", "PluginNotFound");
    assert_eq!(scene.uid("ServiceAccount", "robot"), robot);
}

#[test]
fn a_plugin_from_a_url_runs_under_its_own_limits() {
    let (scene, mut spec) = (scene(), served(misbehaving()));
    spec["limits"] = json!({"timeout": "700ms", "memoryMiB": 32});
    declare_plugin(&scene, "wild", spec);
    scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    scene.declare("web", stage("wild", json!({"mode": "memory"})));
    assert_mentions(&refused(&scene, "web", "MemoryExceeded"), &["32 MiB"]);
    scene.declare("web", stage("wild", json!({"mode": "loop"})));
    assert_mentions(&refused(&scene, "web", "TimedOut"), &["700ms"]);
}

#[test]
fn a_plugin_reads_the_cluster_only_as_far_as_it_is_granted() {
    let (scene, mut spec) = (scene(), served(misbehaving()));
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    // The name of a bundled plugin does not bring that plugin's grants.
    declare_plugin(&scene, "kustomize", spec.clone());
    plugin_reaches(&scene, "kustomize", "Loaded");
    scene.declare("web", stage("kustomize", json!({"mode": "cluster"})));
    assert_mentions(&refused(&scene, "web", "CapabilityDenied"), &["`cluster`", "spec.grants"]);

    spec["grants"] = json!(["cluster"]);
    declare_plugin(&scene, "kustomize", spec.clone());
    scene.status_where("web", "kept to its namespace", |status| status.to_string().contains("all-namespaces"));

    spec["grants"] = json!(["all-namespaces"]);
    declare_plugin(&scene, "kustomize", spec);
    scene.synced("web", &commit);
    assert!(scene.get("ConfigMap", "asked").is_some());
}
