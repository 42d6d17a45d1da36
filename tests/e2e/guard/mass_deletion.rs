use holdfast_test_support::{condition, until};
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn a_render_that_keeps_one_object_of_twenty_is_not_written_and_the_last_good_one_still_heals() {
    let mut scene = scene();
    let names = numbered("c", 20);
    scene.add("web", configs(&names)).deploy("web", json!({}));

    let mark = scene.plane().audit_mark();
    let bad = scene.remove("web", &names[1..]).add("web", [config_with("c00", "bad"), config("new")]).commit();
    let status = scene.reaches("web", &bad, "DeletionHeld");
    let (hold, held) = (&status["hold"], condition(&status, "DeletionHeld"));
    assert_eq!(listed(&hold["objects"]), names[1..]);
    assert_eq!((&held["status"], &held["reason"]), (&json!("True"), &json!("MassDeletion")));
    let command = format!("holdfast approve web --id {}", text(&hold["id"]));
    for message in [text(&held["message"]), &scene.event("web", "DeletionHeld"), &scene.why("cm/c07")] {
        assert_says(message, &["MassDeletion", "19 of 20", "/c01", &bad[..10], &command]);
    }
    assert_says(&scene.why("web"), &["MassDeletion", "/c19", &command]);
    assert!(!scene.plane().requests_since(mark).iter().any(|request| request.writes_managed_object()));

    for restarts in [false, true] {
        if restarts {
            scene.start_controller();
        }
        for name in ["c00", "c05"] {
            scene.plane().patch("kubectl-edit", "ConfigMap", &scene.namespace, name, &json!({"data": {"key": "2"}}));
            until("the edit to be undone", || (scene.get("ConfigMap", name)?["data"]["key"] == "1").then_some(()));
        }
        assert_eq!(scene.held("web", &bad)["id"], hold["id"]);
    }
    scene.plane().delete("ConfigMap", &scene.namespace, "c09");
    until("the held object to be made again", || scene.get("ConfigMap", "c09"));
    let again = scene.status_where("web", "held anew", |status| status["hold"]["id"] != hold["id"]);
    assert_eq!((&again["hold"]["rules"], &again["hold"]["count"]), (&json!(["MassDeletion"]), &json!(19)));

    assert!(scene.synced("web", &scene.repo.revert())["hold"].is_null());
    assert_eq!(scene.names("ConfigMap"), names);
    assert_eq!(scene.deletes_since(mark), [""; 0]);
}

#[test]
fn a_path_or_a_destination_that_swaps_every_object_for_another_is_held() {
    let scene = scene();
    let (names, elsewhere) = (numbered("web", 4), format!("{}-elsewhere", scene.namespace));
    scene.plane().put(&namespace(&elsewhere));
    let commit = scene.add("web", configs(&names)).add("shop", configs(&numbered("shop", 4))).deploy("web", json!({}));

    scene.declare("web", json!({"source": {"path": "shop"}}));
    assert_eq!(listed(&scene.held("web", &commit)["objects"]), names);
    assert_eq!(scene.names("ConfigMap"), names);

    scene.declare("web", json!({"destination": {"namespace": elsewhere}}));
    let hold = scene.held("web", &commit);
    assert_eq!(hold["rules"], json!(["MassDeletion"]));
    assert!(scene.plane().list("ConfigMap", &elsewhere).is_empty());
    scene.approve(&hold);
    scene.synced("web", &commit);
    assert_eq!((scene.names("ConfigMap").len(), scene.plane().list("ConfigMap", &elsewhere).len()), (0, 4));
}

#[test]
fn each_threshold_holds_just_past_its_edge() {
    let scene = scene();
    // The objects, how many are removed, the Application's settings, and whether that is held.
    let cases = [
        (3, 2, json!({}), false),
        (6, 3, json!({}), false),
        (5, 3, json!({}), true),
        (2, 2, json!({}), true),
        (42, 20, json!({}), false),
        (42, 21, json!({}), true),
        (5, 3, json!({"maxPercent": 60}), false),
        (6, 2, json!({"maxDeletions": 1}), true),
    ];
    let apps = numbered("app", cases.len());
    for (app, (total, _, guard, _)) in apps.iter().zip(&cases) {
        scene.add(app, configs(&numbered(&format!("{app}x"), *total))).deploy(app, json!({"guard": guard}));
    }
    for (app, (_, removed, ..)) in apps.iter().zip(&cases) {
        scene.remove(app, &numbered(&format!("{app}x"), *removed)).add(app, [config(&format!("{app}new"))]);
    }
    let commit = scene.commit();
    for (app, (.., is_held)) in apps.iter().zip(&cases) {
        scene.reaches(app, &commit, if *is_held { "DeletionHeld" } else { "Synced" });
        assert_eq!(scene.alive("ConfigMap", &format!("{app}x00")).is_some(), *is_held, "{app}");
    }
}

#[test]
fn a_manual_sync_prunes_only_when_asked_and_passes_the_same_guard() {
    let scene = scene();
    let names = numbered("c", 6);
    scene.add("web", configs(&names)).commit();
    scene.declare("web", json!({"syncPolicy": null}));
    let sync = |args: &[&str]| scene.holdfast(&[&["sync", "web", "--timeout=90s"], args].concat()).status.code();
    assert_eq!(sync(&[]), Some(0));

    scene.remove("web", &["c05"]).commit();
    assert_eq!((sync(&[]), scene.names("ConfigMap").len()), (Some(0), 6));
    assert_says(&scene.why("configmap/c05"), &["belongs to Application web", "pruning is off"]);
    assert_eq!((sync(&["--prune"]), scene.names("ConfigMap").len()), (Some(0), 5));

    let commit = scene.remove("web", &names[1..5]).commit();
    assert_eq!((sync(&["--prune"]), scene.names("ConfigMap").len()), (Some(4), 5));
    scene.approve(&scene.held("web", &commit));
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["c00"]);
}
