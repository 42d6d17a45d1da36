use holdfast_test_support::Request;
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn whenever_the_controller_is_killed_a_revert_restores_exactly_what_was_there() {
    let mut scene = scene();
    let (names, wave) = (numbered("c", 8), |object, wave| annotated(object, "argocd.argoproj.io/sync-wave", wave));
    scene.add("web", configs(&names)).deploy("web", json!({}));
    let changed = [wave(config("x"), "-2"), wave(config("y"), "-1"), config_with("c00", "2"), wave(config("z"), "1")];

    // The sync saves its intents, makes four applies and one delete, and saves in between and after.
    let mut was_cut_short = false;
    for writes in 1..=8 {
        let mark = scene.plane().audit_mark();
        let commit = scene.add("web", changed.clone()).remove("web", &["c07"]).commit();
        let is_write = |it: &&Request| it.writes_managed_object() || (it.resource == "secrets" && it.verb == "update");
        let is_over = || scene.logged("Synced").iter().any(|line| text(&line["message"]).contains(&commit[..10]));
        // Without a pause, since a write takes only milliseconds.
        let mut polls = 0..100_000;
        while scene.plane().requests_since(mark).iter().filter(is_write).count() < writes && !is_over() {
            polls.next().expect("the sync goes on");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        scene.controller = None;
        was_cut_short |= scene.get("ConfigMap", "c07").is_some();

        let revert = scene.repo.revert();
        scene.start_controller();
        scene.synced("web", &revert);
        assert_eq!(scene.names("ConfigMap"), names, "killed after {writes} writes");
        assert_eq!(scene.get("ConfigMap", "c00").unwrap()["data"]["key"], "1", "killed after {writes} writes");
    }
    assert!(was_cut_short, "every sync had ended before the kill");
    assert!(scene.logged("DeletionHeld").is_empty());
}

#[test]
fn what_was_applied_before_the_kill_is_pruned_and_a_strangers_object_under_an_intended_name_is_not() {
    let mut scene = scene();
    scene.add("web", configs(&["a", "b"])).deploy("web", json!({}));
    // With no kubelet the Deployment never gets healthy, so the next wave is intended and not written.
    let later = annotated(config("y"), "argocd.argoproj.io/sync-wave", "1");
    scene.reaches("web", &scene.add("web", [deployment("x", "a"), later]).commit(), "Syncing");
    scene.controller = None;
    assert!(scene.get("Deployment", "x").is_some() && scene.get("ConfigMap", "y").is_none());
    scene.plane().put(&placed(config("y"), &scene.namespace));

    let revert = scene.repo.revert();
    scene.start_controller();
    scene.synced("web", &revert);
    assert_eq!(scene.get("Deployment", "x"), None);
    assert_eq!(scene.names("ConfigMap"), ["a", "b", "y"]);
}
