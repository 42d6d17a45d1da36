//! What adoption removes, and what it must leave.

use super::*;

#[test]
fn keys_that_git_lacks_go_whoever_deployed_them() {
    let scene = scene();
    let both = |name: &str, keys: &str| {
        object("v1", "ConfigMap", name, &format!("data: {{{keys}}}"))
            + "---\n"
            + &object("v1", "Secret", name, &format!("stringData: {{{keys}}}"))
    };
    let deployers = [("a", "apply"), ("b", "apply --server-side"), ("c", "create --field-manager=helm")];
    for (name, command) in deployers {
        let command: Vec<_> = command.split(' ').chain(["-f", "-"]).collect();
        scene.kubectl(&command, &both(name, "stays: a, goes: b, later: c"));
    }
    let all = |keys| deployers.map(|(name, _)| both(name, keys)).join("---\n");
    scene.deploy(&[&all("stays: a, later: c")], json!({}));
    assert_eq!(scene.field("Secret", "b", "/data"), json!({"stays": "YQ==", "later": "Yw=="}));
    scene.update(&[&all("stays: a")]);
    for (name, _) in deployers {
        assert_eq!(scene.field("ConfigMap", name, "/data"), json!({"stays": "a"}), "{name}");
        assert_eq!(scene.field("Secret", name, "/data"), json!({"stays": "YQ=="}), "{name}");
        // kubectl's annotation would go on showing the old values.
        assert_eq!(scene.field("Secret", name, "/metadata/annotations"), Value::Null, "{name}");
    }
}

#[test]
fn what_the_cluster_and_other_controllers_added_survives() {
    let scene = scene();
    let hook_name = &scene.namespace;
    let webhook = "webhooks:
  - name: test.example.com
    clientConfig: {service: {namespace: nowhere, name: nothing}, caBundle: Cg==}
    sideEffects: None
    admissionReviewVersions: [v1]";
    let manifests = [
        object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", hook_name, webhook),
        claim("data", "1Gi", "storageClassName:\n  volumeName: \"\""),
        deployment("api", "api:1"),
        object("v1", "Secret", "tls", "stringData: {ours: a}"),
        service("api", "type: NodePort, ports: [{port: 80}]"),
    ]
    .join("---\n");
    scene.kubectl(&["apply", "-f", "-"], &manifests);
    let inject = r#"[{"op":"replace","path":"/webhooks/0/clientConfig/caBundle","value":"Y2E="}]"#;
    scene.kube(&format!(
        "patch validatingwebhookconfiguration {hook_name} --field-manager=injector --type=json -p {inject}"
    ));
    let binding = json!({"spec": {"volumeName": "disk", "storageClassName": "fast"}});
    scene.edit("binder", "PersistentVolumeClaim", "data", binding);
    scene.kube("rollout restart deployment api");
    scene.kube(r#"patch secret tls -p {"metadata":{"finalizers":["example.com/keep"]}}"#);
    scene.edit("issuer", "Secret", "tls", json!({"data": {"theirs": "Yg=="}}));

    let others = || {
        [
            scene.field("ValidatingWebhookConfiguration", hook_name, "/webhooks/0/clientConfig/caBundle"),
            scene.field("PersistentVolumeClaim", "data", "/spec"),
            scene.field("Deployment", "api", "/spec/template"),
            scene.field("Secret", "tls", "/metadata/finalizers"),
            scene.field("Secret", "tls", "/data"),
            scene.field("Service", "api", "/spec"),
        ]
    };
    let before = others();
    scene.deploy(&[&manifests], json!({}));
    assert_eq!(others(), before);
    let relabelled = manifests.replace("\nmetadata:\n", "\nmetadata:\n  labels: {version: two}\n");
    scene.update(&[&relabelled]);
    assert_eq!(others(), before);
}

#[test]
fn a_manifest_that_is_valid_only_once_the_old_fields_are_gone_is_adopted() {
    let scene = scene();
    let probed = |probe| deployment_with("api", &format!("name: main, image: api, livenessProbe: {{{probe}}}"), "");
    scene.kubectl(&["apply", "-f", "-"], &probed("tcpSocket: {port: 80}"));
    scene.deploy(&[&probed("exec: {command: [check]}")], no_retries());
    let probe = scene.field("Deployment", "api", "/spec/template/spec/containers/0/livenessProbe");
    assert_eq!((&probe["exec"]["command"], &probe["tcpSocket"]), (&json!(["check"]), &Value::Null));
}

#[test]
fn without_self_heal_edits_from_before_the_adoption_stay() {
    let scene = scene();
    scene.kubectl(&["apply", "-f", "-"], &deployment("api", "api:1"));
    scene.kube("set env deployment/api DEBUG=1");
    scene.deploy(&[&deployment("api", "api:1")], no_self_heal());
    assert_eq!(each(&scene.field("Deployment", "api", "/spec/template/spec/containers/0/env"), "name"), ["DEBUG"]);
}
