//! History, rollback, and what the commands exit with.

use super::*;

#[test]
fn history_is_bounded_and_a_repeated_sync_pushes_nothing_out() {
    let scene = scene();
    scene.deploy(&[&config_map("a", "1")], json!({"revisionHistoryLimit": 3}));
    let commits = ["2", "3", "4"].map(|value| scene.update(&[&config_map("a", value)]));
    scene.exits("sync web", 0, "web is Synced");
    assert_eq!(each(&scene.refreshed()["history"], "revision"), commits);
    let (_, table) = scene.run("history web");
    let rows: Vec<_> = table.lines().skip(1).map(|row| (&row[..1], row.rsplit(' ').next().unwrap())).collect();
    assert_eq!(rows, [("2", &*commits[0]), ("3", &commits[1]), ("4", &commits[2])]);
    scene.exits("rollback web 1", 2, "no such sync");
}

#[test]
fn automation_leaves_a_rollback_until_a_resume_or_a_new_commit() {
    let mut scene = scene();
    let first = scene.deploy(&[&config_map("a", "1")], json!({}));
    let second = scene.update(&[&config_map("a", "2"), &config_map("b", "1")]);
    scene.exits("rollback web", 0, "holdfast resume web");
    assert_eq!((scene.names("ConfigMap").len(), scene.value("a")), (1, json!("1")));

    scene.start_controller();
    scene.edit("person", "ConfigMap", "a", json!({"data": {"key": "edited"}}));
    scene.event("web", "Healed");
    assert_eq!(scene.refreshed()["sync"], json!({"status": "OutOfSync", "revision": first}));
    assert_eq!(scene.value("a"), "1");
    scene.exits("resume web", 0, &format!("web is Synced and Healthy at {second:.10}"));

    scene.exits("rollback web 1", 0, "rolled back to history entry 1");
    scene.update(&[&config_map("a", "3")]);
    assert_eq!(scene.value("a"), "3");
    scene.event("web", "RollbackEnded");
}

#[test]
fn a_rollback_passes_the_guard() {
    let scene = scene();
    let first = scene.deploy(&[&config_map("a", "1")], json!({}));
    scene.update(&[&["a", "b", "c", "d"].map(|name| config_map(name, "2")).join("---\n")]);
    scene.exits("rollback web", 4, "holdfast approve web");
    assert_eq!((scene.names("ConfigMap").len(), scene.value("a")), (4, json!("2")));
    scene.approve(&scene.held("web", &first));
    scene.reaches("web", &first, "RolledBack");
    assert_eq!((scene.names("ConfigMap").len(), scene.value("a")), (1, json!("1")));
}

#[test]
fn the_exit_code_says_how_a_sync_ended() {
    let mut scene = scene();
    scene.exits("sync web", 2, "there is no Application web");
    scene.push(&["kind: ["]);
    scene.declare("web", no_automation());
    scene.exits("sync web", 3, "web/all.yaml:");
    scene.exits("refresh web", 3, "render refused");
    scene.exits("rollback web", 2, "no such sync");
    scene.push(&[&service("api", "ports: [{port: 0}]")]);
    scene.exits("sync web", 2, "spec.ports[0].port");
    scene.push(&[&object("apps/v1", "Deploymnt", "api", "")]);
    scene.exits("sync web", 2, "does not serve Deploymnt");

    // More rounds of deleting and creating than one pass makes.
    let hooks = (0..25).map(|wave| {
        annotated(&config_map(&format!("hook-{wave}"), "1"), &[("hook", "PreSync"), ("sync-wave", &wave.to_string())])
    });
    scene.push(&[&hooks.collect::<Vec<_>>().join("---\n"), &config_map("a", "1")]);
    (0..2).for_each(|_| scene.exits("sync web", 0, "web is Synced"));

    scene.push(&[&hook("PreSync", &pod("migrate")), &config_map("a", "1")]);
    scene.exits("sync web --timeout 1s", 2, "no result after 1s");
    scene.controller = None;
    scene.exits("refresh web --timeout 100ms", 2, "is the controller running?");
}
