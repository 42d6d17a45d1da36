//! Turns Argo CD's resources into Holdfast's. Values in, values out: no I/O.

mod application;

pub use application::{Converted, DISCOVERED, PluginMap, convert, convert_with, stages_of_own_plugin};

pub const GROUP: &str = "argoproj.io";

fn text(value: &serde_json::Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &serde_json::Value) -> &[serde_json::Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn entries(value: &serde_json::Value) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether Go would take it for a field that was never set.
fn is_zero(value: &serde_json::Value) -> bool {
    use serde_json::Value;
    match value {
        Value::Object(fields) => fields.values().all(is_zero),
        Value::Array(items) => items.is_empty(),
        Value::String(text) => text.is_empty(),
        other => matches!(other, Value::Null | Value::Bool(false)),
    }
}
