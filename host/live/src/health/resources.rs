//! Built-in kinds that run no pods.

use serde_json::Value;

use super::{Health, explain, is_observed, is_stale};
use crate::json::{Lenient, condition};

pub fn claim(object: &Value) -> Health {
    match (object["status"]["phase"].text(), object["spec"]["storageClassName"].text()) {
        ("Bound", _) => Health::HEALTHY,
        ("Lost", _) => Health::degraded(format!("its volume {} is gone", object["spec"]["volumeName"].text())),
        (_, "") => Health::progressing("waiting for a volume; it has no storage class"),
        (_, class) => Health::progressing(format!("waiting for a volume of storage class {class}")),
    }
}

pub fn service(object: &Value) -> Health {
    if object["spec"]["type"] == "LoadBalancer" { load_balancer(object) } else { Health::HEALTHY }
}

pub fn load_balancer(object: &Value) -> Health {
    if object["status"]["loadBalancer"]["ingress"].items().is_empty() {
        Health::progressing("waiting for a load balancer address")
    } else {
        Health::HEALTHY
    }
}

pub fn autoscaler(object: &Value) -> Health {
    // autoscaling/v1 has no field for conditions.
    let annotation = object["metadata"]["annotations"]["autoscaling.alpha.kubernetes.io/conditions"].text();
    let annotated: Value = serde_json::from_str(annotation).unwrap_or_default();
    let conditions = object["status"].get("conditions").unwrap_or(&annotated).items();
    if conditions.is_empty() {
        return Health::progressing("waiting for the autoscaler to read its target");
    }
    let failure = conditions.iter().filter(|it| it["status"] == "False").find_map(|it| match it["reason"].text() {
        "FailedGetScale" | "FailedUpdateScale" | "InvalidSelector" => Some(explain(it)),
        // The controller's own message names whichever pod it looked at last.
        "FailedGetResourceMetric" => {
            Some("it gets no resource metrics: check the metrics server, and that the pods set requests".into())
        }
        _ => None,
    });
    failure.map_or(Health::HEALTHY, Health::degraded)
}

pub fn disruption_budget(object: &Value) -> Health {
    let blocked = condition(object, "DisruptionAllowed", "False").filter(|it| !is_stale(it, object));
    // Allowing no disruption for want of pods is what a budget is for.
    match blocked.filter(|it| it["reason"] != "InsufficientPods") {
        Some(failure) => Health::degraded(explain(failure)),
        None if is_observed(object) => Health::HEALTHY,
        None => Health::unobserved(),
    }
}

pub fn api_service(object: &Value) -> Health {
    if condition(object, "Available", "True").is_some() {
        return Health::HEALTHY;
    }
    match condition(object, "Available", "False") {
        Some(unavailable) => Health::progressing(format!("not available: {}", explain(unavailable))),
        None => Health::progressing("not available yet"),
    }
}

pub fn definition(object: &Value) -> Health {
    if let Some(conflict) = condition(object, "NamesAccepted", "False") {
        Health::degraded(format!("its names are not accepted: {}", explain(conflict)))
    } else if let Some(violation) = condition(object, "NonStructuralSchema", "True") {
        Health::degraded(format!("its schema is not structural: {}", explain(violation)))
    } else if condition(object, "Established", "True").is_some() {
        Health::HEALTHY
    } else {
        Health::progressing("waiting to be established")
    }
}

pub fn namespace(object: &Value) -> Health {
    if object["status"]["phase"] == "Terminating" { terminating_namespace(object) } else { Health::HEALTHY }
}

pub fn terminating_namespace(object: &Value) -> Health {
    // Each of a Namespace's conditions is an obstacle to deleting it.
    match object["status"]["conditions"].items().iter().find(|it| it["status"] == "True") {
        Some(obstacle) => Health::progressing(format!("being deleted: {}", explain(obstacle))),
        None => Health::progressing("being deleted"),
    }
}
