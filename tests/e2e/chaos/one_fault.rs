//! Sequences that the random run meets too seldom to be relied on.

use std::path::Path;

use holdfast_test_support::{Controller, Scene, config_map, until};
use serde_json::json;

use super::{
    proxy::{Mode, Proxy},
    stage::BINARY,
};
use crate::idle_scene;

fn scene_with_proxy() -> (Proxy, Scene) {
    let mut scene = idle_scene();
    let (proxy, dir) = (Proxy::before_api_server(&scene, 0), scene.dir());
    scene.controller =
        Some(Controller::spawn(Path::new(BINARY), &dir.join("kubeconfig"), dir, &dir.join("cache"), &[]));
    (proxy, scene)
}

#[test]
fn a_status_whose_write_got_no_answer_is_replaced_when_things_are_as_before() {
    let (proxy, scene) = scene_with_proxy();
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    scene.repo.git(&["branch", "live"]);
    scene.declare("web", json!({"source": {"targetRevision": "live"}}));
    scene.synced("web", &commit);

    proxy.set(Mode::LosesStatusAnswers);
    scene.repo.git(&["branch", "--delete", "live"]);
    scene.reaches("web", &commit, "SourceUnavailable");
    scene.repo.git(&["branch", "live"]);
    scene.synced("web", &commit);
}

#[test]
fn a_move_that_is_cut_short_and_reverted_leaves_the_object_as_its_first_application_renders_it() {
    let (proxy, mut scene) = scene_with_proxy();
    for app in ["a", "b"] {
        scene.repo.write(&format!("{app}/own.yaml"), config_map(app, "1"));
    }
    let commit = scene.repo.write("a/moved.yaml", config_map("moved", "of a")).commit();
    for app in ["a", "b"] {
        scene.declare(app, json!({}));
        scene.synced(app, &commit);
    }
    let (uid, trap) = (scene.uid("ConfigMap", "moved"), proxy.trap_write("/configmaps/moved", 0));

    // Both write the same fields as the same manager, so the record of who holds what does not change.
    scene.repo.remove("a/moved.yaml").write("b/moved.yaml", config_map("moved", "of b")).commit();
    until("the heir's write", || trap.try_recv().ok());
    scene.controller = None;
    let revert = scene.repo.revert();
    scene.start_controller();
    for app in ["a", "b"] {
        scene.synced(app, &revert);
    }
    let moved = scene.get("ConfigMap", "moved").unwrap();
    assert_eq!([&moved["data"]["key"], &moved["metadata"]["uid"]], ["of a", &uid]);
}
