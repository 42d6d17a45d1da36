//! A failed sync is tried again, up to a limit, and no wait lasts for ever.

use super::*;

#[test]
fn a_failing_hook_runs_once_for_each_attempt_and_then_no_more() {
    let mut scene = scene();
    let mark = scene.plane().audit_mark();
    let commit = scene.push(&[
        &hook("PreSync", &pod("migrate")),
        &hook("SyncFail", &config_map("alarm", "1")),
        &config_map("a", "1"),
    ]);
    scene.declare("web", json!({"syncPolicy": {"retry": {"limit": 2, "backoff": {"duration": "100ms"}}}}));
    (0..3).for_each(|_| scene.end("migrate", "Failed"));
    scene.says("Attempt 3 failed; push a fix");
    scene.start_controller();
    scene.refreshed();
    let count = |write: &str| scene.writes(mark).iter().filter(|it| *it == write).count();
    assert_eq!(["patch migrate", "patch alarm", "patch a"].map(count), [3, 3, 0]);

    scene.exits("sync web --timeout 0s", 0, "");
    scene.end("migrate", "Succeeded");
    scene.synced("web", &commit);
}

#[test]
fn a_retry_waits_out_its_pause_but_a_fix_does_not() {
    let scene = scene();
    let commit = scene.push(&[&service("api", "ports: [{port: 0}]")]);
    let backoff = json!({"duration": "100ms", "factor": 100_000, "maxDuration": "1h"});
    scene.declare("web", json!({"syncPolicy": {"retry": {"backoff": backoff}}}));
    scene.says("Attempt 2 failed; it will be tried again");
    let mark = scene.plane().audit_mark();
    assert_has(message(&scene.refreshed()), &["Attempt 2 failed"]);
    assert!(scene.plane().requests_since(mark).iter().all(|request| request.name != "api"));
    assert_ne!(scene.update(&[&service("api", "ports: [{port: 80}]")]), commit);
}

#[test]
fn a_sync_succeeds_unaided_once_the_cause_is_gone() {
    let scene = scene();
    let home = format!("{}-late", scene.namespace);
    let commit = scene.push(&[&in_namespace(&home, &config_map("a", "1"))]);
    scene.declare("web", json!({"syncPolicy": {"retry": {"backoff": {"duration": "200ms", "factor": 1}}}}));
    scene.reaches("web", &commit, "SyncFailed");
    scene.kube(&format!("create namespace {home}"));
    scene.synced("web", &commit);
}

#[test]
fn waves_hooks_and_missing_kinds_have_deadlines() {
    let scene = scene();
    let after = in_wave(1, &config_map("after", "1"));
    scene.push(&[&after]);
    scene
        .declare("web", json!({"syncPolicy": {"automated": {"prune": false}, "timeout": "1s", "retry": {"limit": 0}}}));
    let waits = [
        (claim("data", "1Gi", ""), "wave 0 waits for PersistentVolumeClaim"),
        (hook("PreSync", &pod("migrate")), "waiting for the PreSync hook Pod"),
        (custom("Unheard", "one", "1"), "does not serve Unheard"),
    ];
    for (manifest, why) in waits {
        let commit = scene.push(&[&manifest, &after.replace("key: \"1\"", "key: \"2\"")]);
        assert_has(&scene.why(&commit, "SyncFailed"), &["timed out after 1s", why]);
    }
    assert!(scene.get("ConfigMap", "after").is_none_or(|after| after["data"]["key"] == "1"));
}
