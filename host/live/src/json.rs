//! Reading objects as Go does: what is absent is zero.

use std::collections::BTreeMap;

use serde_json::Value;

pub trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> i64;
    fn items(&self) -> &[Value];
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> i64 {
        self.as_i64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }
}

/// The status condition of this type, if its status is `status`.
pub fn condition<'a>(object: &'a Value, kind: &str, status: &str) -> Option<&'a Value> {
    let conditions = object["status"]["conditions"].items();
    conditions.iter().find(|condition| condition["type"] == kind && condition["status"] == status)
}

/// How many pods a workload asks for.
pub fn replicas(workload: &Value) -> i64 {
    workload["spec"]["replicas"].as_i64().unwrap_or(1)
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

/// The position of each item by its `name`, if every item has one of its own.
pub fn positions_by_name(items: &[Value]) -> Option<BTreeMap<&str, usize>> {
    let named = items.iter().enumerate().map(|(position, item)| Some((item["name"].as_str()?, position)));
    named.collect::<Option<BTreeMap<_, _>>>().filter(|positions| positions.len() == items.len())
}
