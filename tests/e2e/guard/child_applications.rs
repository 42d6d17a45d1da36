use holdfast_api::HOME;
use holdfast_test_support::{Scene, until};
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

/// A root with the children `web` and `shop`, each with three ConfigMaps.
fn family(root: serde_json::Value) -> Scene {
    let scene = scene();
    for app in ["web", "shop"] {
        scene.add(app, configs(&numbered(app, 3))).add("root", [scene.manifest(app, json!({}))]);
    }
    let commit = scene.deploy("root", root);
    scene.synced("web", &commit);
    scene.synced("shop", &commit);
    scene
}

#[test]
fn moving_a_childs_folder_or_removing_a_child_with_its_folder_needs_no_approval() {
    let scene = family(json!({}));
    let mark = scene.plane().audit_mark();

    scene.repo.git(&["mv", "web", "site"]);
    scene.add("root", [scene.manifest("web", json!({"source": {"path": "site"}}))]);
    let commit = scene.remove("shop", &["shop00"]).commit();
    scene.synced("web", &commit);
    scene.synced("shop", &commit);

    scene.repo.remove("shop");
    let commit = scene.remove("root", &["shop"]).remove("site", &["web00"]).commit();
    scene.synced("root", &commit);
    scene.synced("web", &commit);
    assert_eq!(scene.deletes_since(mark), ["shop", "shop00", "web00"]);
    assert_eq!(scene.names("ConfigMap"), ["shop01", "shop02", "web01", "web02"]);
    assert!(scene.logged("DeletionHeld").is_empty());
}

#[test]
fn a_child_does_not_prune_what_the_spec_that_its_parent_has_yet_to_apply_will_render() {
    let scene = family(json!({}));
    scene.declare("root", json!({"syncPolicy": null}));
    scene.look_again("root");
    let (uid, mark) = (scene.alive("ConfigMap", "web00"), scene.plane().audit_mark());

    let recursing = scene.manifest("web", json!({"source": {"directory": {"recurse": true}}}));
    let commit = scene.remove("web", &["web00"]).add("web/more", [config("web00")]).add("root", [recursing]).commit();
    assert_eq!(listed(&scene.synced("web", &commit)["kept"]), ["web00"]);

    scene.declare("root", json!({}));
    scene.status_where("web", "whole again", |status| status["objects"] == 3 && status["kept"].is_null());
    assert_eq!((scene.alive("ConfigMap", "web00"), scene.deletes_since(mark).len()), (uid, 0));
}

#[test]
fn an_object_moves_to_a_grandchild_that_the_same_commit_adds() {
    // The root would not see the commit for an hour.
    let scene = family(json!({"interval": "1h"}));
    let uid = scene.alive("ConfigMap", "web00");
    scene.add("root", [scene.manifest("team", json!({}))]).add("team", [scene.manifest("blog", json!({}))]);
    let commit = scene.remove("web", &["web00"]).add("blog", [config("web00")]).commit();
    scene.synced("blog", &commit);
    scene.status_where("web", "rid of it", |status| status["sync"]["revision"] == commit && status["kept"].is_null());
    assert_eq!(scene.alive("ConfigMap", "web00"), uid);
    assert_says(&scene.why("cm/web00"), &["belongs to Application blog", "handed over to Application blog"]);
}

#[test]
fn a_renamed_child_keeps_its_objects_and_one_that_cascades_is_held() {
    let scene = family(json!({}));
    let uids = || numbered("web", 3).iter().map(|name| scene.alive("ConfigMap", name)).collect::<Vec<_>>();
    let before = uids();
    let named = |name| cascading(scene.manifest(name, json!({"source": {"path": "web"}})));
    let await_owner = |app: &str| {
        let label = || Some(scene.get("ConfigMap", "web02")?["metadata"]["labels"]["holdfast.dev/application"].take());
        until("the objects to be taken over", || label().filter(|label| label == app));
    };

    let commit = scene.remove("root", &["web"]).add("root", [named("site")]).commit();
    await_owner("site");
    scene.synced("site", &commit);

    let commit = scene.remove("root", &["site"]).add("root", [named("portal")]).commit();
    let hold = scene.held("root", &commit);
    assert_eq!((&hold["rules"], listed(&hold["objects"])), (&json!(["Irreplaceable"]), vec!["site"]));
    scene.approve(&hold);
    scene.await_application_gone("site");
    await_owner("portal");
    assert_eq!(uids(), before);

    // Holdfast created them, under whichever name, so the last cascade takes them.
    let commit = scene.remove("root", &["portal"]).commit();
    scene.approve(&scene.held("root", &commit));
    scene.synced("root", &commit);
    assert!(scene.plane().get("Application", HOME, "portal").is_none());
    assert_eq!(scene.names("ConfigMap"), numbered("shop", 3));
}
