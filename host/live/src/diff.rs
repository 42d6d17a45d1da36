//! Which fields differ between two states of an object, and who wrote them. Paths only: a value may be a secret.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::holders::Holders;
use crate::json::{Lenient, positions_by_name};
use crate::{MANAGER, OUR_LABELS, SERVER_METADATA};

/// A field of a live object that is not as wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Drift {
    pub field: String,
    /// None if nobody else holds the field, as when it was removed.
    pub manager: Option<String>,
    /// When that manager last wrote any field of the object, in RFC 3339.
    pub time: Option<String>,
}

/// The paths of the fields that differ, such as `spec.template.spec.containers[name=web].image`.
pub fn changed_fields(before: &Value, after: &Value) -> Vec<String> {
    differences(before, after, &Holders::default()).into_iter().map(|drift| drift.field).collect()
}

/// The fields of [`changed_fields`], each with the latest manager other than Holdfast to hold it in `live`.
pub fn drift(live: &Value, wanted: &Value) -> Vec<Drift> {
    differences(live, wanted, &Holders::of(live))
}

/// The object without its status, and without what the server and Holdfast note on every object.
pub fn without_bookkeeping(mut object: Value) -> Value {
    object.as_object_mut().map(|fields| fields.remove("status"));
    for (pointer, path) in [("/metadata/labels", "metadata.labels"), ("/metadata", "metadata")] {
        if let Some(Value::Object(fields)) = object.pointer_mut(pointer) {
            fields
                .retain(|key, value| !is_bookkeeping(path, key) && !value.as_object().is_some_and(|it| it.is_empty()));
        }
    }
    object
}

fn differences(live: &Value, wanted: &Value, holders: &Holders) -> Vec<Drift> {
    let mut found = Differences(Vec::new());
    found.compare("", live, wanted, holders);
    found.0
}

struct Differences(Vec<Drift>);

impl Differences {
    fn compare(&mut self, path: &str, live: &Value, wanted: &Value, holders: &Holders) {
        match (live, wanted) {
            _ if live == wanted => {}
            (Value::Array(live), Value::Array(wanted)) => self.compare_lists(path, live, wanted, holders),
            (Value::Object(_), Value::Object(_)) => self.compare_maps(path, live, wanted, holders),
            (Value::Object(_), Value::Null) | (Value::Null, Value::Object(_)) if is_empty_when_absent(path) => {
                self.compare_maps(path, live, wanted, holders)
            }
            _ => self.report(path, holders),
        }
    }

    fn compare_maps(&mut self, path: &str, live: &Value, wanted: &Value, holders: &Holders) {
        let keys: BTreeSet<_> =
            [live, wanted].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
        for key in keys {
            if !is_bookkeeping(path, key) && live[key] != wanted[key] {
                self.compare(&field_path(path, key), &live[key], &wanted[key], &holders.field(key));
            }
        }
    }

    fn compare_lists(&mut self, path: &str, live: &[Value], wanted: &[Value], holders: &Holders) {
        let item_holders = holders.items(live);
        let mut compare_item = |label: String, in_live: Option<usize>, in_wanted: Option<usize>| {
            let path = format!("{path}[{label}]");
            match (in_live, in_wanted) {
                (Some(at), Some(other)) => self.compare(&path, &live[at], &wanted[other], &item_holders[at]),
                (Some(at), None) => self.report(&path, &item_holders[at]),
                (None, _) => self.report(&path, &holders.missing_item()),
            }
        };
        let (Some(in_live), Some(in_wanted)) = (positions_by_name(live), positions_by_name(wanted)) else {
            for at in 0..live.len().max(wanted.len()) {
                compare_item(at.to_string(), (at < live.len()).then_some(at), (at < wanted.len()).then_some(at));
            }
            return;
        };
        for name in in_live.keys().chain(in_wanted.keys()).collect::<BTreeSet<_>>() {
            compare_item(format!("name={name}"), in_live.get(name).copied(), in_wanted.get(name).copied());
        }
        // Order has meaning, for init containers and for variables that refer to each other.
        if !live.iter().filter_map(|item| in_wanted.get(item["name"].text())).is_sorted() {
            self.report(path, holders);
        }
    }

    fn report(&mut self, path: &str, holders: &Holders) {
        let others = holders.entries().filter(|entry| entry["manager"] != MANAGER && entry["subresource"] != "status");
        // The server writes these times in UTC to the second, so they sort as text.
        let latest = others.max_by_key(|entry| entry["time"].text());
        let of_latest = |key: &str| Some(latest?[key].as_str()?.to_owned());
        self.0.push(Drift { field: path.into(), manager: of_latest("manager"), time: of_latest("time") });
    }
}

fn is_bookkeeping(path: &str, key: &str) -> bool {
    match path {
        // Items of a list may lack the first two.
        "" => matches!(key, "apiVersion" | "kind" | "status"),
        "metadata" => SERVER_METADATA.contains(&key),
        "metadata.labels" => OUR_LABELS.contains(&key),
        _ => false,
    }
}

fn is_empty_when_absent(path: &str) -> bool {
    matches!(path.rsplit('.').next(), Some("metadata" | "labels" | "annotations"))
}

fn field_path(parent: &str, key: &str) -> String {
    let is_plain = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'));
    match (is_plain, parent) {
        (true, "") => key.into(),
        (true, _) => format!("{parent}.{key}"),
        (false, _) => format!("{parent}[{}]", Value::from(key)),
    }
}
