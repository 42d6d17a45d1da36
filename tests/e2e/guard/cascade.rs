use holdfast_api::HOME;
use holdfast_test_support::{Scene, condition, until};
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

fn deploy_cascading(scene: &Scene, app: &str) {
    let commit = scene.commit();
    scene.plane().put(&cascading(scene.manifest(app, json!({}))));
    scene.synced(app, &commit);
}

#[test]
fn deleting_an_application_leaves_its_objects_and_removes_its_inventory() {
    let mut scene = scene();
    for app in ["watched", "unwatched"] {
        scene.add(app, [config(app), deployment(app, app)]).deploy(app, json!({}));
    }
    let mark = scene.plane().audit_mark();
    let await_discarded = |scene: &Scene, uid: &str| {
        let name = format!("holdfast-inventory-{uid}");
        let secret = || scene.plane().get("Secret", HOME, &name);
        // The garbage collector may take half a minute to learn of a new CRD, so being handed to it will do.
        let is_kept = || secret().is_some_and(|it| it["metadata"]["ownerReferences"][0]["uid"] != uid);
        until("the inventory to be discarded", || (!is_kept()).then_some(()));
    };
    let uids = ["watched", "unwatched"].map(|app| scene.app_uid(app));
    scene.plane().delete("Application", HOME, "watched");
    await_discarded(&scene, &uids[0]);
    scene.controller = None;
    scene.plane().delete("Application", HOME, "unwatched");
    scene.start_controller();
    await_discarded(&scene, &uids[1]);
    assert_eq!((scene.names("Deployment").len(), scene.deletes_since(mark).len()), (2, 0));
}

#[test]
fn a_cascade_is_held_for_a_claim_runs_its_hooks_and_leaves_what_was_adopted() {
    let scene = scene();
    scene.plane().put(&placed(config("adopted"), &scene.namespace));
    scene
        .add("web", configs(&numbered("c", 25)))
        .add("web", [config("adopted"), claim("data"), deployment("web", "c00")]);
    scene.add("web", [hook("drain", "PreDelete"), hook("report", "PostDelete")]);
    deploy_cascading(&scene, "web");
    assert_says(&scene.why("cm/adopted"), &["existed before", "a cascade leaves it"]);
    // Nor can the garbage collector take the inventory away first, as it would under `--cascade=foreground`.
    let inventory = scene.plane().get("Secret", HOME, &format!("holdfast-inventory-{}", scene.app_uid("web")));
    assert!(inventory.unwrap()["metadata"]["ownerReferences"].is_null());
    let mark = scene.plane().audit_mark();

    scene.plane().delete("Application", HOME, "web");
    let hold = scene.status_where("web", "held", |status| status["hold"].is_object())["hold"].take();
    assert_eq!(hold["rules"], json!(["Irreplaceable"]));
    assert!(scene.names("Job").is_empty());
    scene.approve(&hold);

    until("the PreDelete hook", || scene.get("Job", "drain"));
    assert_eq!(scene.deletes_since(mark), [""; 0]);
    scene.finish_job("drain");
    scene.await_deleted("PersistentVolumeClaim", "data");
    assert_eq!(scene.get("Job", "report"), None);
    let released = json!({"metadata": {"finalizers": null}});
    scene.plane().patch("pvc-protection", "PersistentVolumeClaim", &scene.namespace, "data", &released);
    until("the PostDelete hook", || scene.get("Job", "report"));
    assert_eq!(scene.names("ConfigMap"), ["adopted"]);
    scene.finish_job("report");
    scene.await_application_gone("web");
    assert!(scene.names("Job").is_empty() && scene.names("Deployment").is_empty());
    assert_says(&scene.event("web", "Deleted"), &["its Application was deleted with cascade"]);
}

#[test]
fn a_cascade_leaves_the_config_of_a_workload_that_stays() {
    let scene = scene();
    scene.plane().put(&placed(deployment("adopted", "old"), &scene.namespace));
    scene.add("web", [deployment("adopted", "new"), config("new"), config("unused")]);
    deploy_cascading(&scene, "web");
    scene.plane().delete("Application", HOME, "web");
    scene.await_application_gone("web");
    assert_eq!((scene.names("Deployment"), scene.names("ConfigMap")), (vec!["adopted".into()], vec!["new".into()]));
}

#[test]
fn a_cascade_spares_what_has_just_moved_to_an_application_that_has_not_polled_yet() {
    let scene = scene();
    scene.add("old", configs(&["moves", "goes"])).add("new", [config("new")]).deploy("new", json!({"interval": "1h"}));
    scene.plane().put(&cascading(scene.manifest("old", json!({"interval": "1h"}))));
    scene.status_where("old", "Ready", |status| condition(status, "Ready")["status"] == "True");
    let uid = scene.alive("ConfigMap", "moves");

    let commit = scene.remove("old", &["moves"]).add("new", [config("moves")]).commit();
    scene.plane().delete("Application", HOME, "old");
    scene.await_application_gone("old");
    assert_eq!((scene.alive("ConfigMap", "moves"), scene.alive("ConfigMap", "goes")), (uid, None));
    scene.synced("new", &commit);
}

#[test]
fn uninstalling_holdfast_deletes_no_workload_even_of_an_application_that_cascades() {
    let mut scene = scene();
    scene.spoils_plane = true;
    scene.add("plain", [deployment("plain", "a")]).deploy("plain", json!({}));
    scene.add("web", [config("a"), deployment("web", "a")]);
    deploy_cascading(&scene, "web");
    let mark = scene.plane().audit_mark();

    scene.plane().delete("CustomResourceDefinition", "", "applications.holdfast.dev");
    until("the CRD to be gone", || {
        scene.get("CustomResourceDefinition", "applications.holdfast.dev").is_none().then_some(())
    });
    assert_eq!((scene.names("Deployment").len(), scene.deletes_since(mark).len()), (2, 0));
}
