use holdfast_test_support::{Scene, condition};
use serde_json::{Value, json};

use super::{manifests::*, steps::*};
use crate::scene;

#[track_caller]
fn await_handover(scene: &Scene, from: &str, to: &str, commit: &str) {
    scene.synced(to, commit);
    scene.status_where(from, "rid of it", |status| {
        status["sync"] == json!({"status": "Synced", "revision": commit}) && status["kept"].is_null()
    });
}

/// Waits until a deletion is put off for a sibling's sake.
#[track_caller]
fn await_waiting(scene: &Scene, app: &str, commit: &str, sibling: &str) {
    let status = scene.reaches(app, commit, "OutOfSync");
    assert_says(text(&condition(&status, "Ready")["message"]), &["has not rendered this commit", sibling]);
}

fn two_applications(a: Value, b: Value) -> Scene {
    let scene = scene();
    scene.add("a", configs(&["a", "first", "second"])).deploy("a", a);
    scene.add("b", [config("b")]).deploy("b", b);
    scene
}

#[test]
fn a_claim_keeps_its_uid_whichever_application_sees_the_move_first() {
    let scene = scene();
    scene.add("quick", [config("quick"), claim("data")]).deploy("quick", json!({}));
    scene.add("slow", [config("slow")]).deploy("slow", json!({"interval": "1h"}));
    let (uid, mark) = (scene.alive("PersistentVolumeClaim", "data"), scene.plane().audit_mark());

    for (from, to) in [("quick", "slow"), ("slow", "quick"), ("quick", "slow"), ("slow", "quick")] {
        await_handover(&scene, from, to, &scene.remove(from, &["data"]).add(to, [claim("data")]).commit());
        let why = scene.why("pvc/data");
        assert_says(&why, &[&format!("belongs to Application {to}"), "Holdfast created it"]);
        assert!(!why.contains(&format!("belongs to Application {from}")), "{why}");
    }
    assert_eq!((scene.alive("PersistentVolumeClaim", "data"), scene.deletes_since(mark).len()), (uid, 0));
    assert!(scene.logged("DeletionHeld").is_empty());
}

#[test]
fn an_application_that_does_not_prune_still_hands_over() {
    let scene = two_applications(json!({"syncPolicy": {"automated": {"prune": false}}}), json!({}));
    await_handover(&scene, "a", "b", &scene.remove("a", &["first"]).add("b", [config("first")]).commit());
}

#[test]
fn a_move_to_a_broken_application_waits_and_is_handed_over_once_that_is_mended() {
    let scene = two_applications(json!({}), json!({}));
    let uid = scene.alive("ConfigMap", "first");
    scene.repo.write("b/broken.yaml", "kind: [");
    await_waiting(&scene, "a", &scene.remove("a", &["first"]).add("b", [config("first")]).commit(), "b (");
    await_handover(&scene, "a", "b", &scene.remove("b", &["broken"]).commit());
    assert_eq!(scene.alive("ConfigMap", "first"), uid);

    // An Application that is broken, and that the commit does not touch, holds up nobody.
    scene.synced("a", &scene.repo.write("b/broken.yaml", "kind: [").commit());
    scene.synced("a", &scene.remove("a", &["second"]).commit());
    assert_eq!(scene.alive("ConfigMap", "second"), None);
}

#[test]
fn past_the_deadline_the_wait_becomes_a_hold_and_never_a_delete() {
    let scene = two_applications(json!({"guard": {"siblingTimeout": "300ms"}}), json!({}));
    let uid = scene.alive("ConfigMap", "first");
    assert!(scene.holdfast(&["suspend", "b"]).status.success());
    scene.status_where("b", "suspended", |status| condition(status, "Ready")["reason"] == "Suspended");

    let commit = scene.remove("a", &["first"]).add("b", [config("first")]).commit();
    let hold = scene.held("a", &commit);
    assert_eq!(hold["rules"], json!(["SiblingNotRendered"]));
    assert_says(text(&hold["objects"][0]["message"]), &["b (suspended)"]);
    assert!(scene.holdfast(&["resume", "b"]).status.success());
    await_handover(&scene, "a", "b", &commit);
    assert_eq!(scene.alive("ConfigMap", "first"), uid);

    scene.repo.write("b/broken.yaml", "kind: [");
    let commit = scene.remove("a", &["second"]).commit();
    let hold = scene.held("a", &commit);
    assert!(scene.alive("ConfigMap", "second").is_some());
    scene.approve(&hold);
    scene.synced("a", &commit);
    assert_eq!(scene.alive("ConfigMap", "second"), None);
}

#[test]
fn a_move_into_the_base_of_a_suspended_application_is_noticed_after_a_restart() {
    let mut scene = scene();
    scene.repo.write("b/kustomization.yaml", "resources: [../base]");
    scene.repo.write("base/kustomization.yaml", "resources: [b.yaml]");
    scene.add("base", [config("b")]).deploy("b", json!({}));
    scene.add("a", configs(&["a", "first"])).deploy("a", json!({}));
    scene.declare("b", json!({"suspend": true}));
    scene.start_controller();

    scene.repo.write("base/kustomization.yaml", "resources: [b.yaml, first.yaml]");
    let commit = scene.remove("a", &["first"]).add("base", [config("first")]).commit();
    await_waiting(&scene, "a", &commit, "b (suspended)");
}

#[test]
fn a_move_to_an_application_that_is_busy_with_an_earlier_commit_waits_for_it() {
    let scene = scene();
    scene.add("a", configs(&["a", "first"])).deploy("a", json!({}));
    let earlier = scene.add("b", [config("b"), hook("migrate", "PreSync")]).commit();
    scene.declare("b", json!({"syncPolicy": null}));
    assert!(scene.holdfast(&["sync", "b", "--timeout=0s"]).status.success());
    scene.reaches("b", &earlier, "Syncing");

    let commit = scene.remove("a", &["first"]).add("b", [config("first")]).commit();
    await_waiting(&scene, "a", &commit, "b (");
}
