//! Sequences that the random run meets too seldom to be relied on.

use std::path::Path;

use holdfast_test_support::{Controller, Scene, config_map};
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
