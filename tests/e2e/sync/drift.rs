//! What others change is named, and under self-heal put back.

use super::*;

const CONTAINER: &str = "/spec/template/spec/containers/0";

/// Waits until a manager's change has been reverted, and returns its record.
#[track_caller]
fn reverted(scene: &Scene, manager: &str) -> Value {
    let find = |status: &Value| {
        status["drift"]
            .as_array()?
            .iter()
            .find(|drift| drift["manager"] == manager && drift["reverted"] == true)
            .cloned()
    };
    find(&scene.status_where("web", &format!("rid of {manager}'s change"), |status| find(status).is_some())).unwrap()
}

#[test]
fn a_persons_changes_are_named_and_reverted_but_a_restart_is_left_alone() {
    let scene = scene();
    let names = ["set", "edited", "scaled"];
    let manifests =
        names.map(|name| deployment(name, "api:1").replace("metadata: {", "metadata: {annotations: null, "));
    let commit = scene.deploy(&[&manifests.join("---\n")], json!({}));

    scene.kube("rollout restart deployment set");
    let template = scene.field("Deployment", "set", "/spec/template");
    scene.kube("set env deployment/set DEBUG=1");
    let drift = reverted(&scene, "kubectl-set");
    assert_eq!(drift["field"], "spec.template.spec.containers[name=main].env");
    let told = format!("env was changed by kubectl-set at {}", drift["time"].as_str().unwrap());
    assert_has(&scene.event("web", "Drifted"), &["Deployment", "set", &told]);
    assert_eq!(scene.field("Deployment", "set", "/spec/template"), template);

    let mut edit = scene.plane().kubectl();
    edit.env("KUBE_EDITOR", "sed -i s/api:1/api:hotfix/").args(["edit", "deployment/edited", "-n", &scene.namespace]);
    holdfast_test_support::stdout_of(&mut edit);
    assert_eq!(reverted(&scene, "kubectl-edit")["field"], "spec.template.spec.containers[name=main].image");
    assert_eq!(scene.field("Deployment", "edited", CONTAINER)["image"], "api:1");

    scene.kube("scale deployment scaled --replicas=0");
    scene.status_where("web", "scaled back", |status| each(&status["drift"], "field").contains(&"spec.replicas"));
    assert_eq!(scene.field("Deployment", "scaled", "/spec/replicas"), 1);
    assert_eq!(each(&scene.synced("web", &commit)["drift"], "field").len(), 3);
}

#[test]
fn what_is_deleted_comes_back_and_no_hook_runs() {
    let scene = scene();
    let manifests = [
        &*config_map("a", "1"),
        &hook("PreSync", &config_map("hook", "1")),
        &definition("Pinion"),
        &custom("Pinion", "one", "1"),
    ];
    let commit = scene.deploy(&manifests, json!({}));
    let (hook, pinion) = (scene.uid("ConfigMap", "hook"), scene.uid("Pinion", "one"));
    scene.plane().delete("ConfigMap", &scene.namespace, "a");
    assert_has(&scene.event("web", "Drifted"), &["it was deleted"]);
    until("the ConfigMap", || scene.get("ConfigMap", "a"));

    scene.plane().delete("CustomResourceDefinition", "", "pinions.sync.example.com");
    until("the custom resource", || scene.get("Pinion", "one").filter(|it| it["metadata"]["uid"] != pinion));
    scene.reaches("web", &commit, "Synced");
    assert_eq!(scene.uid("ConfigMap", "hook"), hook);
}

#[test]
fn a_writer_that_fights_back_is_named_and_repairs_slow_down() {
    let scene = scene();
    scene.deploy(&[&config_map("a", "ours")], json!({}));
    let status = until("a pause in the fight", || {
        scene.edit("rival-operator", "ConfigMap", "a", json!({"data": {"key": "theirs"}}));
        let status = scene.plane().get("Application", HOME, "web")?["status"].take();
        (condition(&status, "Ready")["reason"] == "DriftFight").then_some(status)
    });
    assert_has(message(&status), &["data.key was changed by rival-operator"]);
    assert_eq!(status["sync"]["status"], "OutOfSync");
    // Once the rival gives up, the repair that was put off is made.
    until("the last repair", || (scene.value("a") == "ours").then_some(()));
    assert_has(&scene.event("web", "DriftFight"), &["rival-operator"]);
}

#[test]
fn a_webhook_that_fails_for_one_object_does_not_stop_the_rest() {
    let scene = scene();
    let secret = object("v1", "Secret", "login", "stringData: {key: a}");
    scene.deploy(&[&secret, &config_map("a", "1")], json!({}));
    // A patch that cannot be applied is an internal error, as when a webhook is down.
    webhook::install(&scene, "secrets", |secret| match secret["data"]["key"].as_str() {
        Some("YQ==") => Ok(json!([{"op": "remove", "path": "/no/such/field"}])),
        _ => Ok(json!([])),
    });
    until("the webhook", || (!webhook::try_out(&scene, &secret.replace("login", "trial")).0).then_some(()));
    scene.edit("other", "Secret", "login", json!({"stringData": {"key": "b"}}));
    scene.says("Internal error");
    let commit = scene.push(&[&secret, &config_map("a", "2")]);
    assert_eq!(scene.reaches("web", &commit, "CompareFailed")["sync"]["status"], "Unknown");
    assert_eq!(scene.value("a"), "2");

    scene.plane().delete("MutatingWebhookConfiguration", "", &scene.namespace);
    reverted(&scene, "other");
}

#[test]
fn a_repair_that_stops_between_its_two_writes_is_not_forgotten() {
    let mut scene = scene();
    let commit = scene.deploy(&[&config_map("a", "ours")], json!({}));
    // It lets through the dry runs and the takeover, but not the apply.
    let allowed = "request.dryRun || object.data.key != 'ours' || (oldObject != null && oldObject.data.key == 'ours')";
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE", "UPDATE"], "resources": ["configmaps"]});
    let only_here = json!({"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}});
    let matches = json!({"resourceRules": [rule], "namespaceSelector": only_here});
    let policy = json!({"matchConstraints": matches, "validations": [{"expression": allowed, "message": "not now"}]});
    let binding = json!({"policyName": scene.namespace, "validationActions": ["Deny"]});
    for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
        let (group, metadata) = ("admissionregistration.k8s.io/v1", json!({"name": scene.namespace}));
        let object = json!({"apiVersion": group, "kind": kind, "metadata": metadata, "spec": spec});
        scene.plane().kubectl_on(&["create", "-f", "-"], &object.to_string());
    }
    until("the policy", || {
        let create = ["create", "configmap", "trial", "--from-literal=key=ours", "-n", &scene.namespace];
        let output = scene.plane().kubectl().args(create).output().unwrap();
        scene.kube("delete configmap trial --ignore-not-found");
        String::from_utf8_lossy(&output.stderr).contains("not now").then_some(())
    });

    scene.edit("kubectl-edit", "ConfigMap", "a", json!({"data": {"key": "theirs"}}));
    scene.says("not now");
    scene.controller = None;
    scene.kube(&format!("delete validatingadmissionpolicybinding {}", scene.namespace));
    scene.start_controller();
    until("the repair", || (scene.value("a") == "ours").then_some(()));
    scene.synced("web", &commit);
    assert!(!scene.field("ConfigMap", "a", "/metadata").to_string().contains("unapplied"));
}
