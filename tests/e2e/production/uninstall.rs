use holdfast_api::HOME;
use holdfast_test_support::{Scene, config_map, stdout_of};
use serde_json::{Value, json};

use super::{DEPLOY, assert_refused, holdfast};
use crate::scene;

/// An installation with a synced Application that cascades, and the object which that deployed.
fn installed() -> (Scene, Value) {
    let mut scene = scene();
    scene.spoils_plane = true;
    stdout_of(&mut holdfast(scene.plane(), &["install"]));
    let commit = scene.repo.write("web/config.yaml", config_map("config", "1")).commit();
    let mut application = scene.manifest("web", json!({}));
    application["metadata"]["finalizers"] = json!(["holdfast.dev/cascade"]);
    scene.plane().put(&application);
    scene.synced("web", &commit);
    let deployed = scene.get("ConfigMap", "config").unwrap();
    (scene, deployed)
}

#[track_caller]
fn assert_only_the_workload_is_left(scene: &Scene, deployed: Value) {
    let kinds = "namespaces,clusterroles,clusterrolebindings,customresourcedefinitions";
    let names = scene.plane().kubectl_on(&["get", kinds, "--output=name"], "");
    assert_eq!(names.lines().filter(|name| name.contains("holdfast")).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(scene.get("ConfigMap", "config"), Some(deployed));
}

#[test]
fn upgrading_and_uninstalling_beside_a_running_controller_leave_workloads_alone() {
    let (mut scene, deployed) = installed();
    stdout_of(&mut holdfast(scene.plane(), &["install", "--image=registry.example.com/holdfast:2"]));
    assert_refused(&scene.holdfast(&["uninstall"]), "this deletes every Application (1)");
    assert!(scene.plane().get("Application", HOME, "web").unwrap()["metadata"]["deletionTimestamp"].is_null());

    stdout_of(&mut holdfast(scene.plane(), &["uninstall", "--yes"]));
    scene.controller = None;
    assert_only_the_workload_is_left(&scene, deployed);
    stdout_of(&mut holdfast(scene.plane(), &["uninstall"]));
}

#[test]
fn uninstalling_finishes_a_kubectl_delete_that_took_the_controller_away_too_soon() {
    let (mut scene, deployed) = installed();
    scene.controller = None;
    stdout_of(scene.plane().kubectl().args(["delete", "-k", DEPLOY, "--wait=false"]));
    assert_refused(&scene.holdfast(&["install"]), "finish that with `holdfast uninstall`");

    stdout_of(&mut holdfast(scene.plane(), &["uninstall", "--yes"]));
    assert_only_the_workload_is_left(&scene, deployed);
}
