//! The objects that run once.

use serde_json::Value;

/// Whether this is a Job or Pod that has run to its end, well or badly.
pub fn is_finished(group: &str, kind: &str, object: &Value) -> bool {
    let status = &object["status"];
    let is_end = |it: &Value| it["status"] == "True" && (it["type"] == "Complete" || it["type"] == "Failed");
    match (group, kind) {
        ("", "Pod") => status["phase"] == "Succeeded" || status["phase"] == "Failed",
        ("batch", "Job") => status["conditions"].as_array().is_some_and(|conditions| conditions.iter().any(is_end)),
        _ => false,
    }
}
