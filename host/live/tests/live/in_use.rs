use holdfast_live::{REFERRER_KINDS, names_in_use};
use serde_json::{Value, json};

fn names(group: &str, kind: &str, object: &Value, wanted: &str) -> String {
    let names = names_in_use(group, kind, object).into_iter().filter(|(kind, _)| *kind == wanted);
    names.map(|(_, name)| name).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_way_that_a_pod_spec_names_an_object_counts() {
    let container = |n: u8| {
        json!([{
            "env": [{"valueFrom": {"configMapKeyRef": {"name": format!("env{n}")}}}, {"value": "plain"},
                {"valueFrom": {"secretKeyRef": {"name": format!("env{n}"), "optional": true}}}],
            "envFrom": [{"configMapRef": {"name": format!("from{n}")}}, {"secretRef": {"name": format!("from{n}")}}],
        }])
    };
    let legacy = ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"];
    let mut volumes = legacy.map(|kind| json!({kind: {"secretRef": {"name": kind}}})).to_vec();
    volumes.extend([
        json!({"azureFile": {"secretName": "azure"}}),
        json!({"csi": {"nodePublishSecretRef": {"name": "csi"}}}),
        json!({"secret": {"secretName": "volume"}}),
        json!({"configMap": {"name": "volume"}}),
        json!({"projected": {"sources": [{"secret": {"name": "projected"}}, {"configMap": {"name": "projected"}}]}}),
        json!({"persistentVolumeClaim": {"claimName": "data"}}),
        json!({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": {
            "dataSource": {"kind": "PersistentVolumeClaim", "name": "golden"}}}}}),
    ]);
    let pod = json!({"metadata": {"name": "web"}, "spec": {
        "containers": container(1), "initContainers": container(2), "ephemeralContainers": container(3),
        "imagePullSecrets": [{"name": "pull"}, {"name": "pull"}, {}], "volumes": volumes}});

    assert_eq!(names("", "Pod", &pod, "ConfigMap"), "env1 env2 env3 from1 from2 from3 projected volume");
    assert_eq!(
        names("", "Pod", &pod, "Secret"),
        "azure cephfs cinder csi env1 env2 env3 flexVolume from1 from2 from3 iscsi projected pull rbd scaleIO \
         storageos volume"
    );
    assert_eq!(names("", "Pod", &pod, "PersistentVolumeClaim"), "data golden web-scratch");
}

#[test]
fn a_pod_always_uses_a_service_account() {
    let rows = [
        (json!({}), "default"),
        (json!({"serviceAccountName": "", "serviceAccount": "old"}), "old"),
        (json!({"serviceAccountName": "new", "serviceAccount": "old"}), "new"),
    ];
    for (spec, account) in rows {
        assert_eq!(names("", "Pod", &json!({"spec": spec}), "ServiceAccount"), account);
    }
}

#[test]
fn only_what_runs_or_may_start_pods_keeps_names() {
    let ended = |kind, status| json!({"conditions": [{"type": kind, "status": status}]});
    let rows = [
        ("Pod", json!({"phase": "Running"}), true),
        ("Pod", json!({"phase": "Succeeded"}), false),
        ("Pod", json!({"phase": "Failed"}), false),
        ("Job", ended("Suspended", "True"), true),
        ("Job", ended("FailureTarget", "True"), true),
        ("Job", ended("Complete", "True"), false),
        ("Job", ended("Failed", "True"), false),
        ("CronJob", json!({}), true),
        ("Deployment", json!({}), true),
        ("StatefulSet", json!({}), true),
        ("DaemonSet", json!({}), true),
        ("ReplicaSet", json!({"replicas": 0}), false),
        ("ReplicaSet", json!({"replicas": 1}), true),
        ("ReplicationController", json!({"replicas": 0}), false),
    ];
    // One object in the shape of every kind: owned, terminating, suspended and scaled to zero.
    let template = json!({"spec": {"serviceAccountName": "used"}});
    let mut object = json!({
        "metadata": {"ownerReferences": [{}], "deletionTimestamp": "2026-01-01T00:00:00Z"},
        "spec": {"replicas": 0, "suspend": true, "serviceAccountName": "used", "template": template,
            "jobTemplate": {"spec": {"template": template}}}});
    for (kind, status, is_active) in rows {
        let (group, ..) = REFERRER_KINDS.iter().find(|referrer| referrer.2 == kind).unwrap();
        object["status"] = status;
        assert_eq!(names(group, kind, &object, "ServiceAccount"), if is_active { "used" } else { "" }, "{kind}");
    }
    assert_eq!(names_in_use("example.com", "Deployment", &object), []);
    object["metadata"] = json!({});
    assert_eq!(names("apps", "ReplicaSet", &object, "ServiceAccount"), "used");
}

#[test]
fn a_stateful_set_uses_the_claims_of_its_current_ordinals() {
    let set = json!({"metadata": {"name": "db"}, "spec": {
        "replicas": 2, "ordinals": {"start": 5}, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}});
    assert_eq!(names("apps", "StatefulSet", &set, "PersistentVolumeClaim"), "data-db-5 data-db-6");
}

#[test]
fn parents_are_listed_before_their_children() {
    let position = |kind| REFERRER_KINDS.iter().position(|referrer| referrer.2 == kind).unwrap();
    assert!(position("CronJob") < position("Job") && position("Deployment") < position("ReplicaSet"));
    assert_eq!(position("Pod"), REFERRER_KINDS.len() - 1);
}
