//! How much happens unasked.

use super::*;

#[test]
fn without_automation_nothing_is_written_until_someone_asks() {
    let scene = scene();
    let (b, c) = (config_map("b", "1"), config_map("c", "1"));
    let commit = scene.push(&[&config_map("a", "1"), &b, &c]);
    scene.declare("web", no_automation());
    assert_eq!(scene.reaches("web", &commit, "OutOfSync")["health"]["status"], "Missing");
    assert_eq!(scene.names("ConfigMap"), [""; 0]);
    scene.exits("sync web", 0, &format!("web is Synced and Healthy at {commit:.10}"));

    let commit = scene.push(&[&config_map("a", "2"), &b]);
    assert_has(&scene.why(&commit, "OutOfSync"), &["a: it has changed in git", "c: it is no longer rendered"]);
    assert_eq!(scene.value("a"), "1");
    scene.exits("sync web", 0, "pruning is off");
    assert_eq!((scene.value("a"), scene.value("c")), (json!("2"), json!("1")));
    scene.exits("sync web --prune", 0, "web is Synced");
    assert_eq!(scene.names("ConfigMap"), ["a", "b"]);
}

#[test]
fn without_self_heal_drift_stays_until_the_next_sync() {
    let scene = scene();
    let commit = scene.deploy(&[&config_map("a", "1"), &config_map("b", "1")], no_self_heal());
    scene.edit("kubectl-edit", "ConfigMap", "a", json!({"data": {"key": "edited"}}));
    scene.edit("kubectl-edit", "ConfigMap", "b", json!({"data": {"added": "edited"}}));
    scene.says("data.added");
    assert_eq!(scene.refreshed()["sync"], json!({"status": "OutOfSync", "revision": commit}));
    assert_eq!(scene.value("a"), "edited");

    // One has changed in git as well, and the other has not.
    scene.update(&[&config_map("a", "1"), &config_map("b", "2")]);
    assert_eq!(scene.value("a"), "1");
    assert_eq!(scene.field("ConfigMap", "b", "/data"), json!({"key": "2"}));
}

#[test]
fn a_sync_that_was_asked_for_keeps_to_its_commit() {
    let scene = scene();
    let migrate = hook("PreSync", &pod("migrate"));
    scene.push(&[&migrate, &config_map("a", "1")]);
    scene.declare("web", no_automation());
    scene.exits("sync web --timeout 0s", 0, "");
    scene.says("PreSync hook");
    let later = scene.push(&[&migrate, &config_map("a", "2")]);
    scene.refreshed();
    scene.end("migrate", "Succeeded");
    scene.reaches("web", &later, "OutOfSync");
    assert_eq!(scene.value("a"), "1");
}

#[test]
fn turning_automation_off_stops_its_sync() {
    let scene = scene();
    let commit = scene.push(&[&hook("PreSync", &pod("migrate")), &config_map("a", "1")]);
    scene.declare("web", json!({}));
    scene.says("PreSync hook");
    scene.declare("web", json!({"syncPolicy": {"automated": {"enabled": false}}}));
    scene.reaches("web", &commit, "OutOfSync");
    scene.event("web", "SyncStopped");
    assert_eq!(scene.names("ConfigMap"), [""; 0]);
}

#[test]
fn a_suspended_application_neither_syncs_nor_heals() {
    let scene = scene();
    let first = scene.deploy(&[&config_map("a", "1"), &config_map("b", "1")], json!({}));
    scene.exits("suspend web", 0, "suspended web");
    scene.reaches("web", &first, "Suspended");
    scene.edit("person", "ConfigMap", "b", json!({"data": {"key": "edited"}}));
    let second = scene.push(&[&config_map("a", "2"), &config_map("b", "1")]);
    scene.exits("sync web", 2, "holdfast resume web");
    // A pass that has seen this change to the spec has had its chance.
    scene.plane().patch("person", "Application", HOME, "web", &json!({"spec": {"project": "other"}}));
    scene.reaches("web", &first, "Suspended");
    assert_eq!([scene.value("a"), scene.value("b")], ["1", "edited"]);

    scene.exits("resume web", 0, "web is");
    scene.synced("web", &second);
    assert_eq!([scene.value("a"), scene.value("b")], ["2", "1"]);
}
