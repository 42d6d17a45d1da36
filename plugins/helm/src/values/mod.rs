//! A chart's values: the user's in layers, then the defaults of each chart beneath them.

mod coalesce;
mod dependencies;
mod given;
mod set;
mod value_files;

pub use coalesce::{Nulls, coalesced};
pub use dependencies::select_dependencies;
pub use given::given;
use holdfast_gotemplate::{Map, MapKind, Value};
use holdfast_sdk::Diagnostic;

use crate::{Result, decode, encode::yaml};

/// A file of values. Its documents are layers too.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Map> {
    let mut values = Map::default();
    for document in decode::documents(file, bytes)? {
        match decode::node(&document)? {
            Value::Map(layer) if values.is_empty() => values = layer,
            Value::Map(layer) => lay_over(&values, &layer),
            _ => return Err(document.error(format!("values must be a map, not {}", document.type_name()))),
        }
    }
    Ok(values)
}

/// Maps merge, and anything else replaces what is below, even a null.
fn lay_over(below: &Map, layer: &Map) {
    for (key, value) in layer.snapshot() {
        match (below.get(&key), &value) {
            (Some(Value::Map(below)), Value::Map(layer)) => lay_over(&below, layer),
            _ => below.insert(key, value),
        }
    }
}

fn copy(map: &Map) -> Result<Map> {
    map.map_values(|value| value.deep_copy(&mut 0))
        .map_err(|error| Diagnostic::new(format!("the values are refused: {}", error.message())))
}

/// The value at a dotted path.
fn at(map: &Map, path: &str) -> Option<Value> {
    path.split('.').try_fold(Value::Map(map.clone()), |found, key| found.as_map()?.get(key))
}

/// The methods of `.Values`.
pub fn member(map: &Map, name: &str, arguments: &[Value]) -> holdfast_gotemplate::Result<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("AsMap", []) => map.clone().with_kind(MapKind::Any).into(),
        ("YAML", []) => {
            (yaml::write(&Value::Map(map.clone()).deep_copy(&mut 0)?, yaml::Style::Kubernetes)? + "\n").into()
        }
        ("Table", [Value::Str(path)]) => match at(map, path) {
            Some(Value::Map(table)) => table.with_kind(MapKind::Values).into(),
            _ => return Err(format!("{path:?} is not a table").into()),
        },
        ("PathValue", [Value::Str(path)]) => {
            at(map, path).filter(|found| found.as_map().is_none()).ok_or_else(|| format!("{path:?} is not a value"))?
        }
        _ => return Ok(None),
    }))
}
