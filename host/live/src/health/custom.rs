//! Custom resources, by the conventions that most controllers follow.

use serde_json::Value;

use super::{Health, explain, is_stale};
use crate::json::{Lenient, condition};

/// Conditions that mean trouble when true.
const FAILED: &[&str] = &["Stalled", "Degraded", "Failed"];

/// Conditions that must be true where they are present.
const REQUIRED: &[&str] = &["Ready", "Available", "Healthy", "Succeeded", "Synced", "Accepted", "Programmed"];

const BUSY: &str = "Reconciling";

pub fn resource(object: &Value) -> Health {
    let (spec, status) = (&object["spec"], &object["status"]);
    // Many kinds never get a status, and cannot be told from those that have none yet.
    if status.is_null() {
        return Health::HEALTHY;
    }
    // A suspended controller may not record that it saw the suspension.
    if spec["suspend"] == true || spec["paused"] == true {
        return Health::suspended("suspended");
    }
    let conditions = status["conditions"].items();
    let of_type = |kind: &str| conditions.iter().find(|it| it["type"] == kind);
    let required = || REQUIRED.iter().filter_map(|kind| of_type(kind));
    let mut failures = FAILED.iter().filter_map(|kind| condition(object, kind, "True")).peekable();
    let has_failed_before = failures.peek().is_some();
    let failure = failures.find(|it| !is_stale(it, object));

    // Some controllers advance `status.observedGeneration` only on success, so a failure that is dated itself counts.
    if let Some(failure) = failure.filter(|it| !is_stale(status, object) || !it["observedGeneration"].is_null()) {
        return Health::degraded(explain(failure));
    }
    let unmet = required().find(|it| it["status"] != "True" && !is_stale(it, object));
    if let Some(unmet) = unmet.filter(|it| !is_stale(status, object) || !it["observedGeneration"].is_null()) {
        // Something that runs to completion says Unknown while it runs, and False is final.
        let is_final = unmet["type"] == "Succeeded" && unmet["status"] == "False";
        return if is_final { Health::degraded(explain(unmet)) } else { Health::progressing(explain(unmet)) };
    }
    if is_stale(status, object) || has_failed_before || required().any(|it| is_stale(it, object)) {
        return Health::unobserved();
    }
    condition(object, BUSY, "True").map_or(Health::HEALTHY, |busy| Health::progressing(explain(busy)))
}
