use serde_json::Value;

use crate::json::Lenient;

/// The label selector that finds a workload's pods, as a query string that is not yet percent-encoded.
/// None for other kinds, and for a selector that would match every pod.
pub fn pod_selector(group: &str, kind: &str, object: &Value) -> Option<String> {
    let selector = &object["spec"]["selector"];
    let (labels, expressions) = match (group, kind) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") | ("batch", "Job") => {
            (&selector["matchLabels"], selector["matchExpressions"].items())
        }
        ("", "ReplicationController") => (selector, &[][..]),
        _ => return None,
    };
    let equalities =
        labels.as_object().into_iter().flatten().map(|(key, value)| Some(format!("{key}={}", value.text())));
    let requirements: Vec<_> = equalities.chain(expressions.iter().map(requirement)).collect::<Option<_>>()?;
    (!requirements.is_empty()).then(|| requirements.join(","))
}

fn requirement(expression: &Value) -> Option<String> {
    let key = expression["key"].as_str()?;
    let values = expression["values"].items().iter().map(Lenient::text).collect::<Vec<_>>().join(",");
    match expression["operator"].text() {
        "In" => Some(format!("{key} in ({values})")),
        "NotIn" => Some(format!("{key} notin ({values})")),
        "Exists" => Some(key.into()),
        "DoesNotExist" => Some(format!("!{key}")),
        _ => None,
    }
}
