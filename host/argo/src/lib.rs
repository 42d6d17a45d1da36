//! Turns Argo CD's resources into Holdfast's. Values in, values out: no I/O.

mod application;
mod import;

pub use application::{Converted, DISCOVERED, PluginMap, convert, convert_with, stages_of_own_plugin};
pub use import::{IMPORTED_FROM_ANNOTATION, Import, Note, Settings, Topic, import};
use serde_json::Value;

pub const GROUP: &str = "argoproj.io";

const IMAGE_UPDATER: &str = "argocd-image-updater.argoproj.io/";

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether Go would take it for a field that was never set.
fn is_zero(value: &Value) -> bool {
    // In these the keys are the user's, and `enabled: false` says something.
    let is_data = |name: &str| matches!(name, "valuesObject" | "commonLabels" | "commonAnnotations");
    match value {
        Value::Object(fields) => {
            fields.iter().all(|(name, value)| is_zero(value) && !(is_data(name) && entries(value).next().is_some()))
        }
        Value::Array(items) => items.is_empty(),
        Value::String(text) => text.is_empty(),
        other => matches!(other, Value::Null | Value::Bool(false)),
    }
}
