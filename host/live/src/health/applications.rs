//! Applications that another Application renders.

use holdfast_api::HealthState;
use serde::Deserialize;
use serde_json::Value;

use super::{Health, explain, is_observed};
use crate::json::{Lenient, condition};

pub fn holdfast(object: &Value) -> Health {
    if object["spec"]["suspend"] == true {
        return Health::suspended("suspended");
    }
    if !is_observed(object) {
        return Health::unobserved();
    }
    if let Some(refusal) = condition(object, "Rendered", "False") {
        return Health::degraded(format!("its render is refused: {}", explain(refusal)));
    }
    let is_synced = object["status"]["sync"]["status"] == "Synced";
    let unready = condition(object, "Ready", "False").or_else(|| condition(object, "Ready", "Unknown"));
    match (reported(object), unready) {
        (Some(health), _) if health.state == HealthState::Degraded => health,
        (Some(health), _) if is_synced && health.state == HealthState::Suspended => health,
        (_, Some(unready)) if is_failure(unready["reason"].text()) => Health::degraded(explain(unready)),
        (_, Some(unready)) => Health::progressing(explain(unready)),
        _ if !is_synced => Health::progressing("waiting for it to sync"),
        (Some(health), _) if health.state == HealthState::Healthy => Health::HEALTHY,
        (Some(health), _) if !health.message.is_empty() => Health::progressing(health.message),
        _ => Health::progressing("waiting for its objects to be healthy"),
    }
}

pub fn argo_cd(object: &Value) -> Health {
    reported(object).unwrap_or_else(|| Health::progressing("waiting for Argo CD to report its health"))
}

fn reported(object: &Value) -> Option<Health> {
    let health = &object["status"]["health"];
    Some(Health::new(HealthState::deserialize(&health["status"]).ok()?, health["message"].text()))
}

fn is_failure(reason: &str) -> bool {
    reason.ends_with("Failed") || reason.starts_with("Invalid")
}
