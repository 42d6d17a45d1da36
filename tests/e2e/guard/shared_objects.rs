use holdfast_api::HOME;
use holdfast_test_support::condition;
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn two_applications_that_render_one_object_both_say_so_and_do_not_fight() {
    let mut scene = scene();
    scene.add("a", [config("a"), config_with("shared", "of a")]).deploy("a", json!({}));
    let (uid, mark) = (scene.alive("ConfigMap", "shared"), scene.plane().audit_mark());
    let commit = scene.add("b", [config("b"), config_with("shared", "of b")]).commit();
    scene.declare("b", json!({}));

    for (app, other) in [("a", "b"), ("b", "a")] {
        let status = scene.status_where(app, "in conflict", |status| condition(status, "Conflict")["status"] == "True");
        let says = format!("Application {other} also renders ConfigMap");
        assert_says(text(&condition(&status, "Conflict")["message"]), &[&says]);
    }
    assert_eq!(listed(&scene.reaches("b", &commit, "OutOfSync")["outOfSync"]), ["shared"]);
    assert_says(&scene.why("cm/shared"), &["belongs to Application a", "also rendered by Application b"]);
    scene.start_controller();
    assert_eq!((scene.look_again("b"), scene.look_again("a")), (0, 0));
    assert!(!scene.plane().requests_since(mark).iter().any(|it| it.name == "shared" && it.writes_managed_object()));

    let commit = scene.remove("a", &["shared"]).commit();
    for app in ["b", "a"] {
        scene.synced(app, &commit);
        scene.status_where(app, "at peace", |status| condition(status, "Conflict").is_null());
    }
    assert_eq!(scene.get("ConfigMap", "shared").unwrap()["data"]["key"], "of b");
    assert_eq!(scene.alive("ConfigMap", "shared"), uid);
}

#[test]
fn a_namespace_that_another_application_declares_or_lives_in_outlasts_a_cascade() {
    let scene = scene();
    let [declared, lived_in] = ["declared", "lived-in"].map(|name| format!("{}-{name}", scene.namespace));
    let commit = scene.add("a", [config("a"), namespace(&declared), namespace(&lived_in)]).commit();
    scene.plane().put(&cascading(scene.manifest("a", json!({}))));
    scene.synced("a", &commit);
    scene.add("b", [namespace(&declared), placed(config("b"), &lived_in)]).deploy("b", json!({}));
    let mark = scene.plane().audit_mark();

    scene.plane().delete("Application", HOME, "a");
    scene.await_application_gone("a");
    assert_eq!(scene.deletes_since(mark), ["a"]);
    assert!(scene.alive("Namespace", &declared).is_some() && scene.alive("Namespace", &lived_in).is_some());
}
