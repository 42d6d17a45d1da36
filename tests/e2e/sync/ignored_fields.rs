//! `ignoreDifferences` holds for the apply as well as the diff.

use super::*;

#[test]
fn ignored_fields_are_no_drift_and_outlive_a_sync() {
    let scene = scene();
    let api = |image: &str, limit: u32| {
        let container = format!("name: main, image: \"{image}\", resources: {{limits: {{cpu: {limit}}}}}");
        deployment_with("api", &container, "replicas: 1\n  minReadySeconds: 1\n  revisionHistoryLimit: 5")
    };
    let rules = json!([
        {"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]},
        {"group": "apps", "kind": "*", "jqPathExpressions": [".spec.template.spec.containers[] | select(.name == \"main\") | .image"]},
        {"group": "*", "kind": "*", "managedFieldsManagers": ["tuner"]},
    ]);
    scene.deploy(&[&api("api:1", 1)], json!({"ignoreDifferences": rules}));
    let theirs = || {
        let spec = scene.field("Deployment", "api", "/spec");
        json!([spec["replicas"], spec["template"]["spec"]["containers"][0]["image"], spec["minReadySeconds"]])
    };
    assert_eq!(theirs(), json!([1, "api:1", 1]));

    let mark = scene.plane().audit_mark();
    scene.kube("scale deployment api --replicas=0");
    scene.kube("set image deployment/api main=api:pinned");
    scene.edit("tuner", "Deployment", "api", json!({"spec": {"minReadySeconds": 9}}));
    until("a comparison", || scene.plane().requests_since(mark).into_iter().find(|it| it.uri.contains("dryRun")));
    assert_eq!(scene.refreshed()["drift"], Value::Null);
    assert_eq!(scene.writes(mark), [""; 0]);

    scene.edit("stranger", "Deployment", "api", json!({"spec": {"revisionHistoryLimit": 1}}));
    let status = scene.status_where("web", "healed", |status| status["drift"][0]["reverted"] == true);
    assert_eq!(each(&status["drift"], "field"), ["spec.revisionHistoryLimit"]);
    assert_eq!(theirs(), json!([0, "api:pinned", 9]));

    scene.update(&[&api("api:2", 2)]);
    assert_eq!(scene.field("Deployment", "api", "/spec/template/spec/containers/0/resources/limits/cpu"), "2");
    assert_eq!(theirs(), json!([0, "api:pinned", 9]));
}

#[test]
fn adding_or_removing_a_rule_takes_effect_at_once() {
    let scene = scene();
    let manifest = |other| config_map("a", "ours") + &format!("  other: \"{other}\"\n");
    let commit = scene.deploy(&[&manifest(1)], no_self_heal());
    scene.edit("stranger", "ConfigMap", "a", json!({"data": {"key": "theirs"}}));
    scene.reaches("web", &commit, "OutOfSync");

    let mut spec = no_self_heal();
    spec["ignoreDifferences"] = json!([{"kind": "ConfigMap", "jsonPointers": ["/data/key"]}]);
    scene.declare("web", spec);
    scene.synced("web", &commit);
    let commit = scene.update(&[&manifest(2)]);

    scene.declare("web", no_self_heal());
    assert_has(&scene.why(&commit, "OutOfSync"), &["data.key was changed by stranger"]);
}
