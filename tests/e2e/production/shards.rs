//! The guard sees the whole fleet, however it is split among replicas.

use holdfast_api::HOME;
use holdfast_test_support::{Controller, config_map, until};
use serde_json::json;

use crate::idle_scene;

fn synced_by(replica: &Controller) -> Vec<String> {
    let syncs = replica.log().into_iter().filter(|line| line["reason"] == "Synced");
    syncs.filter_map(|line| Some(line["app"].as_str()?.to_owned())).collect()
}

#[test]
fn handover_and_the_fleet_wide_hold_work_across_shards() {
    let scene = idle_scene();
    let replicas = ["left", "right"].map(|name| scene.replica(name, &["--shards=2"], "controller started"));
    // One that counts the shards differently would work on the same Applications, so it must wait.
    let odd = scene.replica("odd", &["--shards=3"], "standing by");
    let apps: Vec<_> = (0..8).map(|number| format!("app-{number}")).collect();
    for app in &apps {
        for part in ["a", "b", "c", "spare"] {
            scene.repo.write(&format!("{app}/{part}.yaml"), config_map(&format!("{app}-{part}"), "1"));
        }
    }
    let commit = scene.repo.commit();
    apps.iter().for_each(|app| scene.declare(app, json!({"guard": {"maxApplications": 7}})));
    apps.iter().for_each(|app| drop(scene.synced(app, &commit)));
    let [left, right] = [0, 1].map(|at| synced_by(&replicas[at]));
    assert!(!left.is_empty() && !right.is_empty() && left.len() + right.len() == apps.len(), "{left:?} {right:?}");

    // There, and back again.
    let name = format!("{}-a", left[0]);
    let uid = scene.uid("ConfigMap", &name);
    for (from, to, value) in [(&left[0], &right[0], "moved"), (&right[0], &left[0], "back")] {
        let file = if value == "moved" { "a.yaml" } else { "moved.yaml" };
        let commit = scene
            .repo
            .remove(&format!("{from}/{file}"))
            .write(&format!("{to}/moved.yaml"), config_map(&name, value))
            .commit();
        apps.iter().for_each(|app| drop(scene.synced(app, &commit)));
        until("the heir to write it", || scene.get("ConfigMap", &name).filter(|it| it["data"]["key"] == value));
        assert_eq!(scene.uid("ConfigMap", &name), uid);
    }

    // Neither replica has more than seven Applications of its own.
    apps.iter().for_each(|app| _ = scene.repo.remove(&format!("{app}/spare.yaml")));
    let commit = scene.repo.commit();
    let holds: Vec<_> = apps.iter().map(|app| scene.held(app, &commit)).collect();
    assert!(holds.iter().all(|hold| hold["rules"] == json!(["FleetWide"])), "{holds:?}");
    scene.approve(&holds[0]);
    apps.iter().for_each(|app| drop(scene.synced(app, &commit)));
    assert!(scene.names("ConfigMap").iter().all(|name| !name.ends_with("spare")));
    assert!(synced_by(&odd).is_empty() && scene.plane().get("Lease", HOME, "holdfast-0-of-3").is_none());
}
