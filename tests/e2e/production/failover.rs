//! A standby takes over, and the replica that it replaces writes nothing more.

use holdfast_api::HOME;
use holdfast_test_support::{Scene, config_map, until};
use serde_json::{Value, json};

use crate::idle_scene;

fn lease(scene: &Scene) -> Value {
    scene.plane().get("Lease", HOME, "holdfast-0-of-1").unwrap()["spec"].take()
}

#[test]
fn a_standby_takes_over_from_a_frozen_leader_and_at_once_from_one_that_stops() {
    let scene = idle_scene();
    let mut first = scene.replica("first", &[], "controller started");
    let mut second = scene.replica("second", &[], "standing by");
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    scene.declare("web", json!({}));
    scene.synced("web", &commit);
    assert!(second.log().iter().all(|line| line["message"] == "standing by"), "{:#?}", second.log());

    first.signal("STOP");
    let last_renewal = lease(&scene);
    let commit = scene.repo.write("web/a.yaml", config_map("a", "2")).commit();
    scene.synced("web", &commit);
    assert_eq!([&last_renewal["holderIdentity"], &lease(&scene)["holderIdentity"]], ["first", "second"]);
    assert_eq!(last_renewal["leaseDurationSeconds"], 15);

    // Woken, it still has the Application and a new commit to sync. The other is frozen, so any write would be its own.
    second.signal("STOP");
    let (mark, commit) = (scene.plane().audit_mark(), scene.repo.write("web/a.yaml", config_map("a", "3")).commit());
    first.signal("CONT");
    until("the old leader to exit", || (!first.is_running()).then_some(()));
    let writes: Vec<_> = scene
        .plane()
        .requests_since(mark)
        .into_iter()
        .filter(|it| !matches!(&*it.verb, "get" | "list" | "watch"))
        .collect();
    assert!(writes.is_empty(), "{writes:#?}");
    second.signal("CONT");
    scene.synced("web", &commit);

    // The Lease is given up, so nobody waits for it to run out.
    let _third = scene.replica("third", &[], "standing by");
    let mut holders =
        scene.plane().watch("Lease", HOME, "holdfast-0-of-1").map(|mut lease| lease["spec"]["holderIdentity"].take());
    second.signal("TERM");
    assert_eq!(holders.by_ref().find(|holder| holder != "second"), Some(Value::Null));
    assert_eq!(holders.next().unwrap(), "third");
    until("it to exit", || (!second.is_running()).then_some(()));
    scene.synced("web", &scene.repo.write("web/a.yaml", config_map("a", "4")).commit());
}

#[test]
fn a_standby_that_takes_over_during_an_uninstall_lets_the_applications_go() {
    let mut scene = idle_scene();
    scene.spoils_plane = true;
    let first = scene.replica("first", &[], "controller started");
    let _second = scene.replica("second", &[], "standing by");
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    let mut application = scene.manifest("web", json!({}));
    application["metadata"]["finalizers"] = json!(["holdfast.dev/cascade"]);
    scene.plane().put(&application);
    scene.synced("web", &commit);

    let delete =
        |plural: &str| scene.kubectl(&["delete", "crd", &format!("{plural}.holdfast.dev"), "--timeout=90s"], "");
    for plural in ["approvals", "plugins", "secretstores"] {
        delete(plural);
    }
    first.signal("TERM");
    until("the standby to lead", || (lease(&scene)["holderIdentity"] == "second").then_some(()));
    delete("applications");
    assert!(scene.get("ConfigMap", "a").is_some());
}
