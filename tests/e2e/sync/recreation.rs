//! Changes that need the old object gone first.

use super::*;

#[test]
fn a_changed_selector_needs_re_creation_which_is_opt_in() {
    let scene = scene();
    scene.deploy(&[&deployment("api", "api:1"), &config_map("a", "1")], no_retries());
    let (uid, mark) = (scene.uid("Deployment", "api"), scene.plane().audit_mark());
    let changed = deployment("api", "api:1").replace("app: api", "app: other");
    let commit = scene.push(&[&changed, &config_map("a", "2")]);
    let status = scene.reaches("web", &commit, "SyncFailed");
    assert_has(message(&status), &["needs re-creation", "Force=true", "spec.selector"]);
    assert_eq!(each(&status["outOfSync"], "name").len(), 2);
    assert_eq!(scene.writes(mark), [""; 0]);

    scene.update(&[&annotated(&changed, &[("sync-options", "Force=true")]), &config_map("a", "2")]);
    assert_ne!(scene.uid("Deployment", "api"), uid);
    assert_eq!(scene.writes(mark), ["patch a", "delete api", "patch api"]);
}

#[test]
fn with_re_creation_allowed_an_invalid_service_or_a_shrunk_claim_deletes_nothing() {
    let scene = scene();
    let (api, data) = (service("api", "ports: [{port: 80}]"), claim("data", "2Gi", ""));
    scene.deploy(&[&api, &data], options(&["Force=true"]));
    let mark = scene.plane().audit_mark();
    for spec in ["ports: [{port: 99999}]", "clusterIP: None, ports: [{port: 99999}]"] {
        let commit = scene.push(&[&service("api", spec), &data]);
        assert_has(&scene.why(&commit, "SyncFailed"), &["99999"]);
    }
    let commit = scene.push(&[&api, &claim("data", "1Gi", "")]);
    assert_eq!(each(&scene.held("web", &commit)["objects"], "name"), ["data"]);
    assert_eq!(scene.writes(mark), [""; 0]);
    scene.update(&[&api, &data]);
    assert!(scene.writes(mark).iter().all(|write| !write.starts_with("delete")));
}

#[test]
fn a_renamed_service_with_a_fixed_node_port_is_held_and_then_swapped() {
    let scene = scene();
    // Below the range that the API server picks from by itself.
    let fixed = |name| service(name, "type: NodePort, ports: [{port: 80, nodePort: 30007}]");
    scene.deploy(&[&fixed("old"), &config_map("a", "1")], no_retries());
    let mark = scene.plane().audit_mark();
    let commit = scene.push(&[&fixed("new"), &config_map("a", "1")]);
    let hold = scene.held("web", &commit);
    assert_eq!(each(&hold["objects"], "name"), ["old"]);
    assert_eq!(scene.writes(mark), [""; 0]);

    scene.approve(&hold);
    scene.synced("web", &commit);
    assert_eq!(scene.writes(mark), ["delete old", "patch new"]);
}

#[test]
fn an_object_that_is_being_deleted_is_waited_for_and_made_anew() {
    let scene = scene();
    scene.deploy(&[&config_map("a", "1")], no_retries());
    scene.edit("other", "ConfigMap", "a", json!({"metadata": {"finalizers": ["example.com/slow"]}}));
    scene.plane().delete("ConfigMap", &scene.namespace, "a");
    scene.says("being deleted");
    let commit = scene.push(&[&config_map("a", "2")]);
    assert_has(&scene.why(&commit, "Syncing"), &["must finish being deleted"]);
    scene.edit("other", "ConfigMap", "a", json!({"metadata": {"finalizers": null}}));
    scene.synced("web", &commit);
    assert_eq!(scene.value("a"), "2");
}
