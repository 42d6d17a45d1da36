use holdfast_api::HealthState::{self, *};
use holdfast_live::{has_health, health, pod_selector};
use serde_json::{Value, json};

/// Each row is a spec, a status, the state, and part of the message. The generation is 2.
#[track_caller]
fn expect(group: &str, kind: &str, rows: &[(Value, Value, HealthState, &str)]) {
    for (spec, status, state, message) in rows {
        let found = health(group, kind, &json!({"metadata": {"generation": 2}, "spec": spec, "status": status}));
        assert!(found.state == *state && found.message.contains(message), "{kind} {spec} {status}: {found:?}");
        assert_eq!(found.message.is_empty(), *state == Healthy, "{kind} {spec} {status}: {found:?}");
    }
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"observedGeneration": 2, "conditions": [{"type": kind, "status": status, "reason": reason}]})
}

#[test]
fn a_deployment_is_healthy_once_its_rollout_is_over() {
    let spec = || json!({"replicas": 2});
    let pods = |all, updated, available| json!({"observedGeneration": 2, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
    let quota = json!({"observedGeneration": 2, "conditions": [{"type": "ReplicaFailure", "status": "True",
        "message": "pods \"web-5d-x7k2p\" is forbidden: exceeded quota: small"}]});
    let overdue = condition("Progressing", "False", "ProgressDeadlineExceeded");
    let mut overdue_before = overdue.clone();
    overdue_before["observedGeneration"] = json!(1);
    let rows = [
        (spec(), json!({}), Progressing, "latest change"),
        (spec(), pods(2, 1, 2), Progressing, "1 of 2 pods are updated"),
        (spec(), pods(3, 2, 2), Progressing, "replace 1 old"),
        (spec(), pods(2, 2, 1), Progressing, "1 of 2 pods are available"),
        (spec(), pods(2, 2, 2), Healthy, ""),
        (json!({"replicas": 0}), json!({"observedGeneration": 2}), Healthy, ""),
        (json!({"paused": true}), json!({}), Suspended, "paused"),
        (spec(), quota, Progressing, "pods are refused: exceeded quota: small"),
        (spec(), overdue, Degraded, "progress deadline"),
        (spec(), overdue_before, Progressing, "latest change"),
    ];
    expect("apps", "Deployment", &rows);
}

#[test]
fn other_workloads_follow_their_update_strategy() {
    let spec = |strategy| json!({"replicas": 3, "updateStrategy": strategy});
    let pods = |ready, updated| json!({"observedGeneration": 2, "readyReplicas": ready, "updatedReplicas": updated});
    let partition = || spec(json!({"rollingUpdate": {"partition": 2}}));
    let rows = [
        (spec(json!({})), pods(2, 3), Progressing, "2 of 3 pods are ready"),
        (spec(json!({})), pods(3, 2), Progressing, "2 of 3 pods are updated"),
        (spec(json!({})), pods(3, 3), Healthy, ""),
        (partition(), pods(3, 0), Progressing, "0 of 1 pods are updated"),
        (partition(), pods(3, 1), Healthy, ""),
        (spec(json!({"type": "OnDelete"})), pods(3, 0), Healthy, ""),
    ];
    expect("apps", "StatefulSet", &rows);

    let nodes = |updated, available| {
        json!({"observedGeneration": 2, "desiredNumberScheduled": 2,
            "updatedNumberScheduled": updated, "numberAvailable": available})
    };
    let rows = [
        (json!({}), json!({"observedGeneration": 1}), Progressing, "latest change"),
        (json!({}), nodes(1, 2), Progressing, "updated"),
        (json!({}), nodes(2, 1), Progressing, "available"),
        (json!({}), nodes(2, 2), Healthy, ""),
        (spec(json!({"type": "OnDelete"})), nodes(0, 2), Healthy, ""),
    ];
    expect("apps", "DaemonSet", &rows);

    let rows = [
        (json!({}), json!({"observedGeneration": 2}), Progressing, "0 of 1"),
        (json!({}), json!({"observedGeneration": 2, "availableReplicas": 1}), Healthy, ""),
        (json!({}), condition("ReplicaFailure", "True", "FailedCreate"), Degraded, "FailedCreate"),
    ];
    expect("apps", "ReplicaSet", &rows);
    expect("", "ReplicationController", &rows);
}

#[test]
fn jobs_are_judged_by_how_they_ended() {
    let rows = [
        (json!({}), json!({"active": 1, "failed": 2}), Progressing, "complete"),
        (json!({}), condition("SuccessCriteriaMet", "True", ""), Progressing, "complete"),
        (json!({}), condition("Complete", "True", ""), Healthy, ""),
        (json!({}), condition("Failed", "True", "BackoffLimitExceeded"), Degraded, "BackoffLimitExceeded"),
        (json!({"suspend": true}), json!({}), Suspended, "suspended"),
        (json!({}), condition("Suspended", "False", "JobResumed"), Progressing, "complete"),
    ];
    expect("batch", "Job", &rows);

    let runs = |success, active| json!({"lastScheduleTime": "2026-01-02T00:00:00Z", "lastSuccessfulTime": success, "active": active});
    let rows = [
        (json!({}), json!({}), Healthy, ""),
        (json!({}), runs("2026-01-02T00:01:00Z", json!([])), Healthy, ""),
        (json!({}), runs("2026-01-01T00:01:00Z", json!([{}])), Healthy, ""),
        (json!({}), runs("2026-01-01T00:01:00Z", json!([])), Degraded, "last Job"),
        (json!({"suspend": true}), json!({}), Suspended, "suspended"),
    ];
    expect("batch", "CronJob", &rows);
}

#[test]
fn kinds_without_pods_have_rules_of_their_own() {
    let none = || json!({});
    let address = || json!({"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}});
    let balanced = || json!({"type": "LoadBalancer"});
    let (crd, hpa) = (("apiextensions.k8s.io", "CustomResourceDefinition"), ("autoscaling", "HorizontalPodAutoscaler"));
    let (pvc, pdb) = (("", "PersistentVolumeClaim"), ("policy", "PodDisruptionBudget"));
    let api = ("apiregistration.k8s.io", "APIService");
    let rows = [
        (pvc, json!({"storageClassName": "fast"}), json!({"phase": "Pending"}), Progressing, "class fast"),
        (pvc, none(), json!({"phase": "Bound"}), Healthy, ""),
        (pvc, json!({"volumeName": "pv-1"}), json!({"phase": "Lost"}), Degraded, "pv-1"),
        (("", "Service"), none(), none(), Healthy, ""),
        (("", "Service"), balanced(), none(), Progressing, "address"),
        (("", "Service"), balanced(), address(), Healthy, ""),
        (("networking.k8s.io", "Ingress"), none(), none(), Progressing, "address"),
        (("networking.k8s.io", "Ingress"), none(), address(), Healthy, ""),
        (hpa, none(), none(), Progressing, "target"),
        (hpa, none(), condition("AbleToScale", "True", "ReadyForNewScale"), Healthy, ""),
        (hpa, none(), condition("ScalingActive", "False", "ScalingDisabled"), Healthy, ""),
        (hpa, none(), condition("ScalingActive", "False", "FailedGetResourceMetric"), Degraded, "metrics server"),
        (pdb, none(), none(), Progressing, "latest change"),
        (pdb, none(), condition("DisruptionAllowed", "False", "InsufficientPods"), Healthy, ""),
        (pdb, none(), condition("DisruptionAllowed", "False", "SyncFailed"), Degraded, "SyncFailed"),
        (api, none(), condition("Available", "False", "MissingEndpoints"), Progressing, "MissingEndpoints"),
        (api, none(), condition("Available", "True", ""), Healthy, ""),
        (crd, none(), json!({"conditions": null}), Progressing, "established"),
        (crd, none(), condition("Established", "True", ""), Healthy, ""),
        (crd, none(), condition("NamesAccepted", "False", "KindConflict"), Degraded, "KindConflict"),
        (("", "Namespace"), none(), json!({"phase": "Active"}), Healthy, ""),
        (("", "Namespace"), none(), json!({"phase": "Terminating"}), Progressing, "being deleted"),
    ];
    for ((group, kind), spec, status, state, message) in rows {
        expect(group, kind, &[(spec, status, state, message)]);
    }
}

#[test]
fn an_autoscaler_of_version_1_has_its_conditions_in_an_annotation() {
    let conditions = json!([{"type": "AbleToScale", "status": "False", "reason": "FailedGetScale"}]).to_string();
    let object = json!({"metadata": {"annotations": {"autoscaling.alpha.kubernetes.io/conditions": conditions}}});
    assert_eq!(health("autoscaling", "HorizontalPodAutoscaler", &object).state, Degraded);
}

#[test]
fn custom_resources_follow_the_standard_conditions() {
    let dated = |kind, status, generation| {
        json!({"observedGeneration": 1,
            "conditions": [{"type": kind, "status": status, "observedGeneration": generation}]})
    };
    let rows = [
        (Value::Null, Healthy, ""),
        (json!({"phase": "Whatever", "conditions": "odd"}), Healthy, ""),
        (json!({"observedGeneration": -1}), Progressing, "latest change"),
        (json!({"observedGeneration": "1"}), Progressing, "latest change"),
        (json!({"conditions": [{"type": "Ready", "status": "True", "observedGeneration": 1}]}), Progressing, "latest"),
        (condition("Ready", "True", ""), Healthy, ""),
        (condition("Ready", "False", "Issuing"), Progressing, "Ready is False: Issuing"),
        (condition("Available", "Unknown", ""), Progressing, "Available is Unknown"),
        (condition("Reconciling", "True", "Upgrading"), Progressing, "Upgrading"),
        (condition("Stalled", "True", "BadURL"), Degraded, "BadURL"),
        (condition("Degraded", "False", ""), Healthy, ""),
        (condition("Succeeded", "False", "TaskFailed"), Degraded, "TaskFailed"),
        (dated("Stalled", "True", json!(2)), Degraded, "Stalled"),
        (dated("Stalled", "True", json!(1)), Progressing, "latest change"),
        (dated("Stalled", "True", Value::Null), Progressing, "latest change"),
        (dated("Ready", "False", json!(2)), Progressing, "Ready is False"),
    ];
    expect("example.com", "Widget", &rows.map(|(status, state, message)| (json!({}), status, state, message)));
    expect("example.com", "Widget", &[(json!({"suspend": true}), json!({}), Suspended, "suspended")]);
}

#[test]
fn a_child_application_is_healthy_when_it_is_synced_and_healthy() {
    let app = |sync, health, (kind, status, reason)| {
        let mut app = condition(kind, status, reason);
        app["sync"] = json!({"status": sync});
        app["health"] = json!({"status": health, "message": "Deployment web"});
        app
    };
    let ready = ("Ready", "True", "");
    let rows = [
        (Value::Null, Progressing, "latest change"),
        (app("Synced", "Healthy", ready), Healthy, ""),
        (app("OutOfSync", "Healthy", ready), Progressing, "sync"),
        (app("Synced", "Progressing", ready), Progressing, "Deployment web"),
        (app("Synced", "Degraded", ("Ready", "False", "Unhealthy")), Degraded, "Deployment web"),
        (app("OutOfSync", "Healthy", ("Ready", "False", "DeletionHeld")), Progressing, "DeletionHeld"),
        (app("OutOfSync", "Missing", ("Ready", "False", "SyncFailed")), Degraded, "SyncFailed"),
        (app("Unknown", "Healthy", ("Rendered", "False", "Empty")), Degraded, "render is refused"),
    ];
    expect("holdfast.dev", "Application", &rows.map(|(status, state, message)| (json!({}), status, state, message)));
    let rows = [
        (json!({}), Value::Null, Progressing, "Argo CD"),
        (json!({}), json!({"health": {"status": "Degraded", "message": "why"}}), Degraded, "why"),
    ];
    expect("argoproj.io", "Application", &rows);
}

#[test]
fn a_terminating_object_is_progressing_unless_it_has_a_result() {
    let mut object = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z", "finalizers": ["a/b"]}});
    for (group, kind) in [("", "ConfigMap"), ("batch", "Job"), ("example.com", "Widget")] {
        let found = health(group, kind, &object);
        assert_eq!((found.state, &*found.message), (Progressing, "being deleted; waiting for finalizers: a/b"));
    }
    object["status"] = condition("Complete", "True", "");
    assert_eq!(health("batch", "Job", &object).state, Healthy);
}

#[test]
fn messages_are_bounded_and_have_no_timestamps() {
    let message = |text: &str| {
        let object = json!({"status": {"conditions": [{"type": "Ready", "status": "False", "message": text}]}});
        health("example.com", "Widget", &object).message
    };
    assert_eq!(message("retry at 2026-01-02T03:04:05.6Z\n  again"), "retry at <time> again");
    assert_eq!(message(&"é".repeat(100_000)).len(), 511);
}

#[test]
fn only_kinds_with_rules_and_custom_resources_have_health() {
    for (group, kind) in [("", "ConfigMap"), ("", "Secret"), ("rbac.authorization.k8s.io", "Role")] {
        assert!(!has_health(group, kind), "{kind}");
    }
    for (group, kind) in [("apps", "Deployment"), ("gateway.networking.k8s.io", "Gateway"), ("example.com", "Secret")] {
        assert!(has_health(group, kind), "{kind}");
    }
}

#[test]
fn a_selector_becomes_a_query() {
    let query = |group, kind, selector| pod_selector(group, kind, &json!({"spec": {"selector": selector}}));
    let selector = json!({"matchLabels": {"app": "web"}, "matchExpressions": [
        {"key": "a", "operator": "In", "values": ["1", "2"]}, {"key": "b", "operator": "NotIn", "values": ["3"]},
        {"key": "c", "operator": "Exists"}, {"key": "d", "operator": "DoesNotExist"}]});
    assert_eq!(query("apps", "Deployment", selector).unwrap(), "app=web,a in (1,2),b notin (3),c,!d");
    assert_eq!(query("", "ReplicationController", json!({"app": "web"})).unwrap(), "app=web");
    assert_eq!(query("", "Service", json!({"app": "web"})), None);
    assert_eq!(query("batch", "Job", json!({})), None);
}
