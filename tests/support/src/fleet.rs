//! Many Applications, with the statuses that a controller would have given them.

use std::thread;

use holdfast_api::HOME;
use serde_json::{Value, json};

use crate::ControlPlane;

const WRITERS: usize = 8;
const TIME: &str = "2026-03-01T12:00:00Z";

/// Makes `app-0000` and so on in the controller's namespace, labelled `team=team-0` to `team-9`.
///
/// Of each 20, number 3 is held, 7 refused and 11 degraded, and the rest are ready. Run no controller beside them.
pub fn fill_with_applications(plane: &ControlPlane, count: usize) {
    let write = |number: usize| {
        let (name, team) = (format!("app-{number:04}"), format!("team-{}", number % 10));
        plane.put(&json!({
            "apiVersion": "holdfast.dev/v1alpha1",
            "kind": "Application",
            "metadata": {"name": name, "namespace": HOME, "labels": {"team": team}},
            "spec": {
                "source": {"repoURL": "https://git.example.com/platform.git", "targetRevision": "main", "path": format!("apps/{name}")},
                "destination": {"namespace": team},
                "syncPolicy": {"automated": {"prune": true, "selfHeal": true}, "syncOptions": ["CreateNamespace=true"]},
            },
        }));
        let status = json!({"status": status(number, &name, &team)});
        plane.patch("holdfast", "Application", HOME, &format!("{name}/status"), &status);
    };
    thread::scope(|scope| {
        for first in 0..WRITERS {
            scope.spawn(move || (first..count).step_by(WRITERS).for_each(write));
        }
    });
}

fn status(number: usize, name: &str, namespace: &str) -> Value {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let commits: Vec<String> = (0..10).map(|_| (0..40).map(|_| random.digit(16)).collect()).collect();
    let (revision, id) = (&commits[9], &commits[0][..12]);
    let approve = format!("holdfast approve {name} --id {id}");
    let (is_held, is_refused) = (number % 20 == 3, number % 20 == 7);
    let (sync, health, reason, message) = match number % 20 {
        3 => {
            let message = format!("MassDeletion at commit {revision:.10}: 6 of 11 objects. To go ahead: {approve}");
            ("OutOfSync", "Healthy", "DeletionHeld", message)
        }
        7 => ("Unknown", "Healthy", "PluginError", format!("apps/{name}/kustomization.yaml:4: there is no base.yaml")),
        11 => ("Synced", "Degraded", "Degraded", format!("Deployment {namespace}/{name}: main was OOMKilled at 256Mi")),
        _ => ("Synced", "Healthy", "Synced", String::new()),
    };
    let condition = |kind: &str, is_true: bool, reason: &str, message: &str| {
        let status = if is_true { "True" } else { "False" };
        json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": TIME, "observedGeneration": 1})
    };
    let conditions = [
        condition("Ready", reason == "Synced", reason, &message),
        if is_refused {
            condition("Rendered", false, reason, &message)
        } else {
            condition("Rendered", true, "Rendered", "")
        },
        if is_held {
            condition("DeletionHeld", true, "MassDeletion", &message)
        } else {
            condition("DeletionHeld", false, "NothingHeld", "")
        },
    ];
    let kinds = [
        ("", "ConfigMap", 7),
        ("", "Service", 1),
        ("", "ServiceAccount", 1),
        ("apps", "Deployment", 1),
        ("networking.k8s.io", "Ingress", 1),
    ];
    let history = commits.iter().zip(1..).map(|(commit, id)| json!({"id": id, "revision": commit, "deployedAt": TIME}));
    let mut status = json!({
        "observedGeneration": 1,
        "sync": {"status": sync, "revision": revision},
        "health": {"status": health},
        "conditions": conditions,
        "objects": if is_held { 5 } else { 11 },
        "kinds": kinds.map(|(group, kind, count)| json!({"group": group, "kind": kind, "namespaces": [namespace], "count": count})),
        "history": Vec::from_iter(history),
    });
    if is_held {
        let object = |n| json!({"kind": "ConfigMap", "namespace": namespace, "name": format!("{name}-{n}"), "message": "it is one of too many"});
        let objects = Vec::from_iter((0..6).map(object));
        status["outOfSync"] = json!(objects);
        status["hold"] = json!({"id": id, "rules": ["MassDeletion"], "revision": revision, "since": TIME, "count": 6, "objects": objects, "approve": approve});
    }
    status
}
