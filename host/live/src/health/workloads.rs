//! The kinds that run pods.

use serde_json::Value;

use super::{Health, explain, is_observed};
use crate::json::{Lenient, condition, replicas};

pub fn deployment(object: &Value) -> Health {
    if object["spec"]["paused"] == true {
        return Health::suspended("the rollout is paused");
    }
    if !is_observed(object) {
        return Health::unobserved();
    }
    let (status, wanted) = (&object["status"], replicas(object));
    let updated = status["updatedReplicas"].count();
    let old = status["replicas"].count() - updated;
    let waiting = creation_failure(object)
        .or_else(|| short_of(updated, wanted, "updated"))
        // Old pods stay because new ones are not available, so that is the cause to give.
        .or_else(|| (old > 0).then(|| format!("waiting for new pods to replace {old} old")))
        .or_else(|| short_of(status["availableReplicas"].count(), updated, "available"));
    let overdue =
        condition(object, "Progressing", "False").is_some_and(|it| it["reason"] == "ProgressDeadlineExceeded");
    match (overdue, waiting) {
        (true, Some(cause)) => Health::degraded(format!("the rollout passed its progress deadline: {cause}")),
        (true, None) => Health::degraded("the rollout passed its progress deadline"),
        (false, waiting) => healthy_unless(waiting),
    }
}

pub fn stateful_set(object: &Value) -> Health {
    if !is_observed(object) {
        return Health::unobserved();
    }
    let (status, wanted, strategy) = (&object["status"], replicas(object), &object["spec"]["updateStrategy"]);
    let to_update = match strategy["type"].text() {
        "OnDelete" => 0,
        _ => wanted - strategy["rollingUpdate"]["partition"].count(),
    };
    healthy_unless(
        short_of(status["readyReplicas"].count(), wanted, "ready")
            .or_else(|| short_of(status["updatedReplicas"].count(), to_update, "updated")),
    )
}

pub fn daemon_set(object: &Value) -> Health {
    if !is_observed(object) {
        return Health::unobserved();
    }
    if object["spec"]["updateStrategy"]["type"] == "OnDelete" {
        return Health::HEALTHY;
    }
    let status = &object["status"];
    let wanted = status["desiredNumberScheduled"].count();
    healthy_unless(
        short_of(status["updatedNumberScheduled"].count(), wanted, "updated")
            .or_else(|| short_of(status["numberAvailable"].count(), wanted, "available")),
    )
}

/// Also a ReplicationController, whose status is the same.
pub fn replica_set(object: &Value) -> Health {
    if !is_observed(object) {
        return Health::unobserved();
    }
    match creation_failure(object) {
        Some(cause) => Health::degraded(cause),
        None => healthy_unless(short_of(object["status"]["availableReplicas"].count(), replicas(object), "available")),
    }
}

pub fn job(object: &Value) -> Health {
    if let Some(failed) = condition(object, "Failed", "True") {
        Health::degraded(format!("failed: {}", explain(failed)))
    } else if condition(object, "Complete", "True").is_some() {
        Health::HEALTHY
    } else if object["spec"]["suspend"] == true {
        Health::suspended("suspended")
    } else {
        Health::progressing("waiting for it to complete")
    }
}

pub fn cron_job(object: &Value) -> Health {
    if object["spec"]["suspend"] == true {
        return Health::suspended("suspended");
    }
    let status = &object["status"];
    // With no success on record, a failed run cannot be told from one that is about to start.
    let missed =
        status["lastSuccessfulTime"].as_str().is_some_and(|success| success < status["lastScheduleTime"].text());
    if missed && status["active"].items().is_empty() {
        Health::degraded("its last Job did not succeed")
    } else {
        Health::HEALTHY
    }
}

/// Why pods are refused, by a quota or by admission. The server's words name a new random pod at each try.
fn creation_failure(object: &Value) -> Option<String> {
    let message = explain(condition(object, "ReplicaFailure", "True")?);
    let cause = message.split_once(" is forbidden: ").map_or(message.as_str(), |(_, cause)| cause);
    Some(format!("pods are refused: {cause}"))
}

fn short_of(have: i64, wanted: i64, state: &str) -> Option<String> {
    (have < wanted).then(|| format!("{have} of {wanted} pods are {state}"))
}

fn healthy_unless(waiting: Option<String>) -> Health {
    waiting.map_or(Health::HEALTHY, Health::progressing)
}
