//! Argo CD's sync options. `Force` is with re-creation.

use super::*;

fn with(option: &str, manifest: &str) -> String {
    annotated(manifest, &[("sync-options", option)])
}

/// Enough that removing two or three others is no mass deletion.
fn ballast() -> String {
    ["one", "two", "three", "four"].map(|name| object("v1", "Secret", name, "")).join("---\n")
}

#[test]
fn create_namespace_makes_it_and_then_checks_everything() {
    let scene = scene();
    let home = format!("{}-new", scene.namespace);
    let mut spec = options(&["CreateNamespace=true"]);
    spec["destination"] = json!({"namespace": home});
    let commit = scene.push(&[&config_map("a", "1"), &deployment("api", "")]);
    scene.declare("web", spec);
    assert_has(&scene.why(&commit, "SyncFailed"), &["image: Required value"]);
    assert!(scene.plane().get("ConfigMap", &home, "a").is_none());
    scene.update(&[&config_map("a", "1")]);
    assert!(scene.plane().get("ConfigMap", &home, "a").is_some());
}

#[test]
fn prune_false_keeps_and_prune_confirm_asks() {
    let scene = scene();
    let (kept, asks) = (with("Prune=false", &config_map("kept", "1")), with("Prune=confirm", &config_map("asks", "1")));
    scene.deploy(&[&ballast(), &kept, &asks, &config_map("plain", "1")], json!({}));
    let commit = scene.push(&[&ballast(), &config_map("plain", "1")]);
    let hold = scene.held("web", &commit);
    assert_eq!(each(&hold["objects"], "name"), ["asks"]);
    scene.approve(&hold);
    scene.synced("web", &commit);

    // Set on the Application, it covers what was applied before it was.
    scene.declare("web", options(&["Prune=false"]));
    scene.synced("web", &commit);
    scene.update(&[&ballast()]);
    assert_eq!(scene.names("ConfigMap"), ["kept", "plain"]);
}

#[test]
fn delete_false_keeps_and_delete_confirm_asks_in_a_cascade() {
    let scene = scene();
    let (kept, asks) =
        (with("Delete=false", &config_map("kept", "1")), with("Delete=confirm", &config_map("asks", "1")));
    scene.deploy(&[&kept, &asks], json!({}));
    let finalizers = json!({"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}});
    scene.plane().patch("person", "Application", HOME, "web", &finalizers);
    scene.plane().delete("Application", HOME, "web");
    let hold = scene.status_where("web", "held", |status| status["hold"].is_object())["hold"].take();
    assert_eq!(each(&hold["objects"], "name"), ["asks"]);
    scene.approve(&hold);
    until("the cascade", || scene.plane().get("Application", HOME, "web").is_none().then_some(()));
    assert_eq!(scene.names("ConfigMap"), ["kept"]);
}

#[test]
fn orphan_propagation_leaves_the_dependants() {
    let scene = scene();
    scene.deploy(&[&ballast(), &deployment("api", "api:1")], options(&["PrunePropagationPolicy=orphan"]));
    assert_eq!(scene.rollouts("api"), 1);
    scene.update(&[&ballast()]);
    let set = scene.plane().list("ReplicaSet", &scene.namespace).pop().unwrap();
    assert_eq!((scene.get("Deployment", "api"), &set["metadata"]["ownerReferences"]), (None, &Value::Null));
}

#[test]
fn validate_false_drops_unknown_fields() {
    let scene = scene();
    let container = "name: main, image: api, colour: red, size: 1, ports: [{containerPort: 80, a.b: c}]";
    let sloppy = deployment_with("api", container, "replicas: 2\n  owner: {team: a}");
    let commit = scene.push(&[&sloppy]);
    scene.declare("web", no_retries());
    assert_has(&scene.why(&commit, "SyncFailed"), &["field not declared in schema"]);
    scene.update(&[&with("Validate=false", &sloppy)]);
    scene.kube("scale deployment api --replicas=0");
    scene.event("web", "Healed");
    assert_eq!(scene.field("Deployment", "api", "/spec/replicas"), 2);
}

#[test]
fn skip_dry_run_lets_the_rest_go_ahead_of_a_missing_kind() {
    let scene = scene();
    let commit = scene.push(&[&config_map("a", "1"), &custom("Latecomer", "one", "1")]);
    scene.declare("web", json!({}));
    assert_has(&scene.why(&commit, "Syncing"), &["does not serve Latecomer"]);
    assert_eq!(scene.names("ConfigMap"), [""; 0]);
    scene.declare("web", options(&["SkipDryRunOnMissingResource=true"]));
    scene.reaches("web", &commit, "Syncing");
    assert_eq!(scene.names("ConfigMap"), ["a"]);
    scene.kubectl(&["create", "-f", "-"], &definition("Latecomer"));
    scene.synced("web", &commit);
}

#[test]
fn fail_on_shared_resource_fails_the_second_comer() {
    let scene = scene();
    let commit = scene.repo.write("first/a.yaml", config_map("a", "first")).commit();
    scene.declare("first", json!({}));
    scene.synced("first", &commit);
    let commit = scene.push(&[&config_map("a", "second"), &config_map("b", "1")]);
    scene.declare("web", options(&["FailOnSharedResource=true"]));
    assert_has(&scene.why(&commit, "SyncFailed"), &["another Application holds ConfigMap"]);
    assert_eq!((scene.names("ConfigMap").len(), scene.value("a")), (1, json!("first")));
}

#[test]
fn options_that_change_nothing_are_accepted_or_named() {
    let scene = scene();
    let always = ["ServerSideApply=true", "PruneLast=true", "ApplyOutOfSyncOnly=true", "RespectIgnoreDifferences=true"];
    let commit = scene.deploy(&[&config_map("a", "1")], options(&always));
    assert_eq!(condition(&scene.synced("web", &commit), "Rendered")["message"], "");

    let unheeded = ["Replace=true", "ServerSideApply=false", "Prnue=false"];
    scene.declare("web", options(&unheeded));
    assert_has(condition(&scene.synced("web", &commit), "Rendered")["message"].as_str().unwrap(), &unheeded);
    scene.declare("web", options(&["Prune=never"]));
    assert_has(&scene.why(&commit, "InvalidSpec"), &["Prune=never"]);
}
