//! Which hooks run, in which order, and when they are deleted.

use super::*;

#[test]
fn each_phase_waits_for_the_one_before() {
    let scene = scene();
    let mark = scene.plane().audit_mark();
    let commit = scene.push(&[
        &hook("PostSync", &pod("post")),
        &hook("SyncFail", &pod("alarm")),
        &hook("Skip", &config_map("skipped", "1")),
        &annotated(&pod("during"), &[("hook", "Sync"), ("sync-wave", "-1")]),
        &deployment("api", "api:1"),
        &hook("PreSync", &pod("pre")),
        &annotated(&config_map("for-pre", "1"), &[("hook", "PreSync"), ("sync-wave", "-1")]),
    ]);
    scene.declare("web", no_retries());
    scene.says("waiting for the PreSync hook");
    assert_eq!(scene.writes(mark), ["patch for-pre", "patch pre"]);
    scene.end("pre", "Succeeded");
    scene.says("waiting for the Sync hook");
    assert!(scene.get("Deployment", "api").is_none());
    scene.end("during", "Succeeded");
    scene.says("wave 0 waits for Deployment");
    assert!(scene.get("Pod", "post").is_none());
    scene.make_ready("api");
    scene.says("waiting for the PostSync hook");
    scene.end("post", "Succeeded");
    scene.reaches("web", &commit, "Synced");

    // A commit elsewhere in the repository is no sync.
    scene.synced("web", &scene.repo.write("README", "hello").commit());
    assert_eq!(scene.writes(mark), ["patch for-pre", "patch pre", "patch during", "patch api", "patch post"]);
}

#[test]
fn delete_policies_apply_when_the_sync_ends() {
    let scene = scene();
    let with = |name, policy| annotated(&pod(name), &[("hook", "PreSync"), ("hook-delete-policy", policy)]);
    let hooks = [
        with("check-before", "BeforeHookCreation"),
        with("check-failed", "HookFailed"),
        with("check-succeeded", "HookSucceeded"),
        hook("SyncFail", &config_map("alarm", "1")),
    ]
    .join("---\n");
    let commit = scene.push(&[&hooks, &config_map("a", "1")]);
    scene.declare("web", no_retries());
    scene.says("PreSync hook");
    scene.end("check", "Succeeded");
    scene.synced("web", &commit);
    assert_eq!(scene.names("Pod"), ["check-before", "check-failed"]);
    let first_run = scene.uid("Pod", "check-before");

    let commit = scene.push(&[&hooks, &config_map("a", "2")]);
    scene.status_where("web", "running its hooks", |it| {
        it["sync"]["revision"] == commit && message(it).contains("PreSync hook")
    });
    assert_ne!(scene.uid("Pod", "check-before"), first_run);
    scene.end("check-before", "Failed");
    scene.says("failed; waiting for");
    scene.end("check", "Failed");
    assert_has(&scene.why(&commit, "SyncFailed"), &["the PreSync hook Pod", "failed"]);
    until("the failed hook to be deleted", || {
        (scene.names("Pod") == ["check-before", "check-succeeded"]).then_some(())
    });
    assert_eq!([scene.value("a"), scene.value("alarm")], ["1", "1"]);
}

#[test]
fn a_hook_with_a_generated_name_or_two_phases_runs_each_time() {
    let scene = scene();
    let generated = hook("PreSync,PostSync", &config_map("note-", "1").replace(" name:", " generateName:"));
    let mark = scene.plane().audit_mark();
    scene.deploy(&[&generated, &config_map("a", "1")], json!({}));
    scene.exits("sync web", 0, "web is Synced");
    let runs = scene.writes(mark).into_iter().filter(|write| write.starts_with("patch note-"));
    assert_eq!(runs.count(), 4);
    scene.update(&[&generated.replace("\"1\"", "\"2\""), &config_map("a", "1")]);
    assert_eq!(scene.names("ConfigMap").len(), 2);
}

#[test]
fn an_object_that_becomes_skipped_is_left_as_it_is() {
    let scene = scene();
    let rest = config_map("a", "1") + "---\n" + &config_map("b", "1");
    scene.deploy(&[&rest, &config_map("c", "1")], json!({}));
    scene.update(&[&rest, &hook("Skip", &config_map("c", "2"))]);
    assert_eq!(scene.value("c"), "1");
}

#[test]
fn a_hook_never_replaces_a_strangers_object() {
    let scene = scene();
    scene.kubectl(&["create", "-f", "-"], &config_map("theirs", "1"));
    let commit = scene.push(&[&hook("PreSync", &config_map("theirs", "2")), &config_map("a", "1")]);
    scene.declare("web", no_retries());
    assert_has(&scene.why(&commit, "SyncFailed"), &["exists and is not a hook"]);
    assert_eq!(scene.value("theirs"), "1");
}
