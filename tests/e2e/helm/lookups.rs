//! What a chart learns from the cluster.

use std::{thread, time::Duration};

use holdfast_test_support::config_map;
use serde_json::json;

use super::{await_refusal, await_shown, commit_chart, idle_scene, scene, showing};
use crate::production::team::Team;

#[test]
fn a_lookup_is_followed_by_a_watch_and_what_it_removes_is_held() {
    let scene = scene();
    let given = r#"lookup "v1" "ConfigMap" .Release.Namespace "given""#;
    let template = [
        showing("seen", &format!(r#"{given} | dig "data" "key" "absent""#)),
        showing("accounts", r#"(lookup "v1" "ServiceAccount" .Release.Namespace "").items | default list | len"#),
        showing("wide", r#"(lookup "v1" "Namespace" "" "kube-system").metadata.name"#),
        showing("version", ".Capabilities.KubeVersion.Minor"),
        format!("{{{{ if {given} }}}}\n{}{{{{ end }}}}\n", config_map("while-given", "1")),
    ];
    let commit = commit_chart(&scene, "web", &template.concat());
    scene.declare("web", json!({"interval": "1h"}));
    [("seen", "absent"), ("accounts", "1"), ("wide", "kube-system"), ("version", "34")]
        .iter()
        .for_each(|(name, value)| await_shown(&scene, name, value));

    scene.kubectl(&["create", "-f", "-"], &config_map("given", "first"));
    await_shown(&scene, "seen", "first");
    scene.kubectl(&["create", "serviceaccount", "another"], "");
    await_shown(&scene, "accounts", "2");
    scene.synced("web", &commit);

    // Nothing can be awaited here: the point is that nothing happens.
    thread::sleep(Duration::from_secs(2));
    let mark = scene.plane().audit_mark();
    thread::sleep(Duration::from_secs(2));
    assert!(scene.plane().requests_since(mark).iter().all(|request| request.verb == "watch"));

    scene.plane().delete("ConfigMap", &scene.namespace, "given");
    assert_eq!(scene.held("web", &commit)["objects"][0]["name"], "while-given");
}

#[test]
fn a_lookup_that_is_not_allowed_fails_the_render_and_never_reads_as_absent() {
    let mut scene = idle_scene();
    scene.controller_args.push(format!("--allow-address={}", scene.repo.url()));
    scene.start_controller();
    let look_up = |what: &str| commit_chart(&scene, "web", &showing("seen", &format!(r#"lookup "v1" {what} | empty"#)));
    look_up(r#""ConfigMap" "kube-system" "a""#);
    scene.declare("web", json!({}));
    await_refusal(&scene, "web", "CapabilityDenied", &["kube-system", "--grant helm=all-namespaces"]);

    scene.controller_args.push("--grant=helm=all-namespaces".to_owned());
    scene.start_controller();
    await_shown(&scene, "seen", "true");
    let look_up = |what: &str| commit_chart(&scene, "web", &showing("seen", &format!(r#"lookup "v1" {what} | empty"#)));
    look_up(r#""Secret" "holdfast-system" "holdfast-hash-key""#);
    await_refusal(&scene, "web", "CapabilityDenied", &["the controller's credentials"]);

    // The grant lets the plugin ask. RBAC decides what the Application may know.
    let red = Team::new(&scene, "red");
    look_up(r#""ConfigMap" "kube-system" "a""#);
    red.declare("web", json!({}));
    red.reaches("web", "HostCallFailed", "is forbidden");
}

#[test]
fn a_chart_is_not_told_that_an_api_is_absent_when_its_discovery_fails() {
    let mut scene = scene();
    scene.spoils_plane = true;
    commit_chart(&scene, "asks", &showing("has", r#".Capabilities.APIVersions.Has "batch/v1/CronJob""#));
    commit_chart(&scene, "plain", &showing("plain", "1"));
    ["asks", "plain"].iter().for_each(|app| scene.declare(app, json!({})));
    await_shown(&scene, "has", "true");
    scene.plane().put(&json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.dead.example.com"},
        "spec": {"group": "dead.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1,
                 "service": {"namespace": scene.namespace, "name": "absent"}, "insecureSkipTLSVerify": true},
    }));
    await_refusal(&scene, "asks", "HostCallFailed", &["discovery failed for dead.example.com"]);
    scene.synced("plain", &commit_chart(&scene, "plain", &showing("plain", "2")));
}
