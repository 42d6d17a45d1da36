//! A hook Job runs once for each sync, whatever happens meanwhile.

use super::*;

fn migration(image: &str) -> String {
    hook("PreSync", &job("migrate", image))
}

#[test]
fn its_result_is_read_although_it_expires_at_once_and_the_controller_is_down() {
    let mut scene = scene();
    let expiring = migration("tool").replace("backoffLimit", "ttlSecondsAfterFinished: 0\n  backoffLimit");
    let commit = scene.push(&[&expiring, &config_map("a", "1")]);
    scene.declare("web", no_retries());
    scene.says("PreSync hook");
    let uid = scene.uid("Job", "migrate");
    scene.start_controller();
    scene.refreshed();
    assert_eq!(scene.uid("Job", "migrate"), uid);

    scene.controller = None;
    scene.end("migrate", "Succeeded");
    until("the Job to finish", || scene.field("Job", "migrate", "/status/completionTime").as_str().map(drop));
    scene.start_controller();
    scene.synced("web", &commit);
    until("the Job to expire", || scene.get("Job", "migrate").is_none().then_some(()));
    assert_eq!(condition(&scene.refreshed(), "Ready")["status"], "True");
    assert_eq!(scene.names("Job"), [""; 0]);
}

#[test]
fn its_template_may_change_and_another_deployers_job_is_replaced() {
    let scene = scene();
    scene.kubectl(&["create", "--field-manager=argocd-controller", "-f", "-"], &migration("tool:0"));
    scene.end("migrate", "Succeeded");
    scene.push(&[&config_map("a", "1")]);
    scene.declare("web", no_retries());
    for image in ["tool:1", "tool:2"] {
        let commit = scene.push(&[&migration(image), &config_map("a", image)]);
        scene.reaches("web", &commit, "Syncing");
        scene.end("migrate", "Succeeded");
        scene.synced("web", &commit);
        assert_eq!(scene.field("Job", "migrate", "/spec/template/spec/containers/0/image"), image);
    }
}

#[test]
fn a_superseded_run_has_stopped_before_the_next_one_starts() {
    let scene = scene();
    scene.push(&[&migration("tool:stuck"), &config_map("a", "1")]);
    scene.declare("web", no_retries());
    let old = until("the first pod", || scene.names("Pod").pop());
    let finalizers = |list: Value| scene.edit("kubelet", "Pod", &old, json!({"metadata": {"finalizers": list}}));
    finalizers(json!(["example.com/stopping"]));
    let commit = scene.push(&[&migration("tool:fixed"), &config_map("a", "1")]);
    assert_has(&scene.why(&commit, "Syncing"), &["migrate", "deleted"]);
    assert_eq!(scene.field("Job", "migrate", "/spec/template/spec/containers/0/image"), "tool:stuck");

    finalizers(Value::Null);
    scene.says("PreSync hook");
    scene.end("migrate", "Succeeded");
    scene.synced("web", &commit);
}
