//! Whether an object does its job, and if not, why.

mod applications;
mod checks;
mod custom;
mod pods;
mod resources;
mod workloads;

use std::sync::LazyLock;

use holdfast_api::HealthState;
use holdfast_objects::is_finished;
use regex_lite::Regex;
use serde_json::Value;

pub use checks::HealthChecks;
pub use pods::pod_trouble;

use crate::json::{Lenient, is_terminating};

const MAX_MESSAGE_BYTES: usize = 512;

/// The groups that Kubernetes serves itself. A suffix will not do: many CRDs are under `k8s.io` too.
const BUILT_IN_GROUPS: &[&str] = &[
    "",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "apiregistration.k8s.io",
    "apps",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "coordination.k8s.io",
    "discovery.k8s.io",
    "events.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    "internal.apiserver.k8s.io",
    "networking.k8s.io",
    "node.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "resource.k8s.io",
    "scheduling.k8s.io",
    "storage.k8s.io",
    "storagemigration.k8s.io",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Health {
    pub state: HealthState,
    /// Does not name the object. It stays the same while the cause does, since each change is a status write.
    pub message: String,
}

impl Health {
    const HEALTHY: Self = Self { state: HealthState::Healthy, message: String::new() };

    fn new(state: HealthState, message: impl AsRef<str>) -> Self {
        Self { state, message: steady(message.as_ref()) }
    }

    fn progressing(message: impl AsRef<str>) -> Self {
        Self::new(HealthState::Progressing, message)
    }

    fn degraded(message: impl AsRef<str>) -> Self {
        Self::new(HealthState::Degraded, message)
    }

    fn suspended(message: impl AsRef<str>) -> Self {
        Self::new(HealthState::Suspended, message)
    }

    fn unobserved() -> Self {
        Self::progressing("waiting for its controller to see the latest change")
    }
}

/// False for built-in kinds that are healthy by existing, whose metadata is all that needs watching.
pub fn has_health(group: &str, kind: &str) -> bool {
    rule(group, kind).is_some()
}

/// An object's health by the built-in rules.
pub fn health(group: &str, kind: &str, object: &Value) -> Health {
    terminating(group, kind, object).or_else(|| Some(rule(group, kind)?(object))).unwrap_or(Health::HEALTHY)
}

fn rule(group: &str, kind: &str) -> Option<fn(&Value) -> Health> {
    Some(match (group, kind) {
        ("", "Namespace") => resources::namespace,
        ("", "PersistentVolumeClaim") => resources::claim,
        ("", "Pod") => pods::pod,
        ("", "ReplicationController") | ("apps", "ReplicaSet") => workloads::replica_set,
        ("", "Service") => resources::service,
        ("apiextensions.k8s.io", "CustomResourceDefinition") => resources::definition,
        ("apiregistration.k8s.io", "APIService") => resources::api_service,
        ("apps", "DaemonSet") => workloads::daemon_set,
        ("apps", "Deployment") => workloads::deployment,
        ("apps", "StatefulSet") => workloads::stateful_set,
        ("argoproj.io", "Application") => applications::argo_cd,
        ("autoscaling", "HorizontalPodAutoscaler") => resources::autoscaler,
        ("batch", "CronJob") => workloads::cron_job,
        ("batch", "Job") => workloads::job,
        (holdfast_api::GROUP, "Application") => applications::holdfast,
        ("networking.k8s.io", "Ingress") => resources::load_balancer,
        ("policy", "PodDisruptionBudget") => resources::disruption_budget,
        _ if BUILT_IN_GROUPS.contains(&group) => return None,
        _ => custom::resource,
    })
}

fn terminating(group: &str, kind: &str, object: &Value) -> Option<Health> {
    // A hook with `ttlSecondsAfterFinished: 0` may first be seen finished when it is already being deleted.
    if !is_terminating(object) || is_finished(group, kind, object) {
        return None;
    }
    let finalizers: Vec<_> = object["metadata"]["finalizers"].items().iter().map(Lenient::text).collect();
    Some(match (group, kind) {
        ("", "Namespace") => resources::terminating_namespace(object),
        _ if finalizers.is_empty() => Health::progressing("being deleted"),
        _ => Health::progressing(format!("being deleted; waiting for finalizers: {}", finalizers.join(", "))),
    })
}

/// Whether a status or condition says that it describes an earlier spec. Some controllers write the number as text.
fn is_stale(report: &Value, object: &Value) -> bool {
    let observed = &report["observedGeneration"];
    let observed = observed.as_i64().or_else(|| observed.text().parse().ok());
    observed.is_some_and(|observed| observed < object["metadata"]["generation"].count())
}

/// For kinds whose controller always writes `status.observedGeneration`.
fn is_observed(object: &Value) -> bool {
    object["status"]["observedGeneration"].count() >= object["metadata"]["generation"].count().max(1)
}

/// The most telling thing that a condition says.
fn explain(condition: &Value) -> String {
    let summary = format!("{} is {}", condition["type"].text(), condition["status"].text());
    match (condition["message"].text(), condition["reason"].text()) {
        ("", "") => summary,
        ("", reason) => format!("{summary}: {reason}"),
        (message, _) => message.into(),
    }
}

/// One line of bounded length, without the timestamps that other controllers put in their messages.
fn steady(message: &str) -> String {
    static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[-+]\d\d:?\d\d( UTC)?)?").expect("a valid pattern")
    });
    let start = &message[..message.floor_char_boundary(4 * MAX_MESSAGE_BYTES)];
    let mut line = TIMESTAMP.replace_all(start, "<time>").split_whitespace().collect::<Vec<_>>().join(" ");
    if line.len() > MAX_MESSAGE_BYTES {
        line.truncate(line.floor_char_boundary(MAX_MESSAGE_BYTES - '…'.len_utf8()));
        line.push('…');
    }
    line
}
