use holdfast_api::HOME;
use holdfast_test_support::until;
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn removing_renaming_and_rotating_need_no_approval_and_each_delete_is_on_record() {
    let scene = scene();
    let hashed = |hash: &str| ["env", "flags", "routes", "users"].map(|stem| format!("{stem}-{hash}"));
    let (old, new) = (hashed("7g2hkm4b9c"), hashed("t56cd8f2bh"));
    scene.add("web", configs(&["spare", "before"])).add("web", configs(&old)).add("web", [deployment("web", &old[0])]);
    scene.deploy("web", json!({}));
    let mark = scene.plane().audit_mark();

    let removal = scene.remove("web", &["spare"]).commit();
    scene.synced("web", &removal);
    scene.synced("web", &scene.remove("web", &["before"]).add("web", [config("after")]).commit());
    // Four of six objects, which would otherwise be a mass deletion.
    scene.synced(
        "web",
        &scene.remove("web", &old).add("web", configs(&new)).add("web", [deployment("web", &new[0])]).commit(),
    );
    until("six deletes", || (scene.logged("Deleted").len() == 6).then_some(()));
    assert_eq!(scene.names("ConfigMap"), [&["after".to_owned()], &new[..]].concat());
    assert!(scene.logged("DeletionHeld").is_empty());

    let lines = scene.logged("Deleted");
    for name in scene.deletes_since(mark) {
        let cause = if old.contains(&name) { "replaced under a new name" } else { "no longer rendered" };
        let says = format!("deleted ConfigMap {}/{name}: {cause} at commit", scene.namespace);
        assert!(lines.iter().any(|line| line["app"] == "web" && text(&line["message"]).starts_with(&says)), "{says}");
        until(&says, || {
            scene.plane().list("Event", HOME).into_iter().find(|it| text(&it["message"]).starts_with(&says))
        });
    }
    assert_says(&scene.why("configmaps/spare"), &["belonged to Application web", "deleted", &removal[..10]]);
    assert_says(&scene.why("deploy/web"), &["belongs to Application web", "Holdfast created it", "It is rendered"]);
    assert_says(&scene.why("cm/stranger"), &["no Application has a record of cm/stranger"]);
    assert_eq!(scene.holdfast(&["why", "cm/after", "-n", "default"]).status.code(), Some(2));
}

#[test]
fn hooks_that_leave_the_render_count_toward_no_hold_once_they_have_finished() {
    let scene = scene();
    let hooks = numbered("migrate", 3);
    let first = scene.add("web", [config("a")]).add("web", hooks.iter().map(|name| hook(name, "PreSync"))).commit();
    scene.declare("web", json!({"guard": {"maxDeletions": 1}}));
    hooks.iter().for_each(|name| scene.finish_job(name));
    scene.synced("web", &first);
    scene.synced("web", &scene.remove("web", &hooks).commit());
    assert!(scene.names("Job").is_empty());
}
