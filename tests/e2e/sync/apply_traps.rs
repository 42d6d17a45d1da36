//! Changes that plain server-side apply gets wrong.

use super::*;

const MAIN: &str = "name: main, image: api";

#[test]
fn a_strategy_can_change_to_recreate_and_back() {
    let scene = scene();
    scene.deploy(&[&deployment_with("api", MAIN, "")], no_retries());
    scene.update(&[&deployment_with("api", MAIN, "strategy: {type: Recreate}")]);
    assert_eq!(scene.field("Deployment", "api", "/spec/strategy"), json!({"type": "Recreate"}));
    scene.update(&[&deployment_with("api", MAIN, "")]);
    assert_eq!(scene.field("Deployment", "api", "/spec/strategy/type"), "RollingUpdate");
    assert_eq!(scene.rollouts("api"), 1);
}

#[test]
fn replicas_never_dip_when_an_autoscaler_takes_over() {
    let scene = scene();
    let (names, three) = (["removed", "blank", "adopted"], |name| deployment_with(name, MAIN, "replicas: 3"));
    scene.kubectl(&["apply", "-f", "-"], &three("adopted"));
    scene.deploy(&[&three("removed"), &three("blank")], json!({}));
    let target = "spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: removed}}";
    scene.update(&[
        &deployment_with("removed", MAIN, ""),
        &deployment_with("blank", MAIN, "replicas:"),
        &deployment_with("adopted", MAIN, ""),
        &object("autoscaling/v2", "HorizontalPodAutoscaler", "removed", target),
    ]);
    // No autoscaler runs here, so a dip would last.
    assert_eq!(names.map(|name| scene.field("Deployment", name, "/spec/replicas")), [3, 3, 3]);
}

#[test]
fn a_key_removed_from_string_data_disappears() {
    let scene = scene();
    scene.deploy(&[&object("v1", "Secret", "login", "stringData: {user: a, password: b}")], json!({}));
    scene.update(&[&object("v1", "Secret", "login", "stringData: {user: a}")]);
    assert_eq!(scene.field("Secret", "login", "/data"), json!({"user": "YQ=="}));
}

#[test]
fn an_aggregated_role_keeps_its_rules() {
    let scene = scene();
    let (name, rbac) = (&scene.namespace, "rbac.authorization.k8s.io/v1");
    let whole = |version: &str| {
        let rule = format!("aggregationRule: {{clusterRoleSelectors: [{{matchLabels: {{part-of: {name}}}}}]}}");
        object(rbac, "ClusterRole", name, &format!("  labels: {{version: {version}}}\n{rule}\nrules: []"))
    };
    let rules = format!("  labels: {{part-of: {name}}}\nrules: [{{apiGroups: [''], resources: [pods], verbs: [get]}}]");
    let part = object(rbac, "ClusterRole", &format!("{name}-part"), &rules);
    scene.deploy(&[&whole("one"), &part], json!({}));
    let mut states = scene.plane().watch("ClusterRole", "", name).skip_while(|role| role["rules"][0].is_null());
    states.next();
    scene.update(&[&whole("two"), &part]);
    let updated = states.find(|role| role["metadata"]["labels"]["version"] == "two").unwrap();
    assert_eq!(updated["rules"][0]["resources"], json!(["pods"]));
}

#[test]
fn of_two_variables_with_one_name_the_last_counts() {
    let scene = scene();
    let env = "env: [{name: MODE, value: default}, {name: OTHER, value: x}, {name: MODE, value: chosen}]";
    scene.deploy(&[&deployment_with("api", &format!("{MAIN}, {env}"), "")], no_retries());
    assert_eq!(
        each(&scene.field("Deployment", "api", "/spec/template/spec/containers/0/env"), "value"),
        ["x", "chosen"]
    );

    // Here dropping the first would change what the second means.
    let env = "env: [{name: FLAGS, value: a}, {name: FLAGS, value: $(FLAGS) b}]";
    let commit = scene.push(&[&deployment_with("api", &format!("{MAIN}, {env}"), "")]);
    assert_has(&scene.why(&commit, "SyncFailed"), &["duplicate entries", "FLAGS"]);
}

#[test]
fn a_service_changes_its_type_and_an_exported_manifest_applies() {
    let scene = scene();
    let exported = "  uid: 0-0\n  resourceVersion: \"7\"\n  creationTimestamp: 2020-01-01T00:00:00Z\ndata: {key: a}";
    let exported = object("v1", "ConfigMap", "exported", exported);
    scene.deploy(&[&exported, &service("api", "type: NodePort, clusterIP: '', ports: [{port: 80}]")], no_retries());
    let address = scene.field("Service", "api", "/spec/clusterIP");
    scene.update(&[&exported, &service("api", "type: ClusterIP, clusterIP: '', ports: [{port: 80}]")]);
    let spec = scene.field("Service", "api", "/spec");
    assert_eq!((&spec["clusterIP"], &spec["ports"][0]["nodePort"]), (&address, &Value::Null));
}
