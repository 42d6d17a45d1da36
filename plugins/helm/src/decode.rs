//! YAML, JSON and TOML as template values. Helm reads YAML by way of JSON, so every number is a float.

use holdfast_gotemplate::{MAX_NESTING, Map, Value};
use holdfast_sdk::{
    Diagnostic, Node, Origin, Resolved,
    yaml::{self as reader, Dialect},
};
use toml::de::{DeTable, DeValue};

/// Of two equal keys Helm takes the later.
pub const FILE: Dialect = Dialect { keeps_repeated_keys: true, ..Dialect::KUBECTL };

const STRING: Dialect = Dialect { ends_last_line: false, ..FILE };

pub fn documents(file: &str, bytes: &[u8]) -> Result<Vec<Node>, Diagnostic> {
    reader::parse_as(&FILE, &Origin::file(file), reader::decode(file, bytes)?)
}

pub fn node(node: &Node) -> Result<Value, Diagnostic> {
    Ok(match &node.value {
        holdfast_sdk::Value::List(items) => Value::list(items.iter().map(self::node).collect::<Result<Vec<_>, _>>()?),
        holdfast_sdk::Value::Map(map) => {
            let mut entries = Vec::with_capacity(map.len());
            for (key, value) in map.iter() {
                entries.push((key.into(), self::node(value)?));
            }
            Map::from_entries(entries).into()
        }
        holdfast_sdk::Value::Scalar(scalar) => match scalar.resolve() {
            Resolved::Null => Value::Nil,
            Resolved::Bool(flag) => flag.into(),
            Resolved::Int(number) => (number as f64).into(),
            Resolved::Float(number) if number.is_finite() => number.into(),
            Resolved::Float(_) => {
                return Err(node.error(format!("JSON has no number {}; put it in quotes", scalar.text)));
            }
            Resolved::Str(text) => text.into(),
        },
    })
}

/// Only the first document counts.
pub fn yaml(text: &str) -> Result<Value, String> {
    let first = |documents: Vec<Node>| documents.first().map_or(Ok(Value::Nil), node);
    let value = reader::parse_as(&STRING, &Origin::default(), text).and_then(first);
    value.map_err(|fault| format!("error converting YAML to JSON: yaml: line {}: {}", fault.origin.line, fault.message))
}

pub fn json(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(json) => Ok(from_json(&json, |number| number.as_f64().unwrap_or_default().into())),
        Err(fault) if fault.is_eof() => Err("unexpected end of JSON input".to_owned()),
        Err(fault) => Err(fault.to_string()),
    }
}

/// An object from the API server, in which whole numbers are integers.
pub fn live(json: &serde_json::Value) -> Value {
    from_json(json, |number| number.as_i64().map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::int64))
}

fn from_json(json: &serde_json::Value, number: fn(&serde_json::Number) -> Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => Value::Nil,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(found) => number(found),
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => Value::list(items.iter().map(|item| from_json(item, number))),
        Json::Object(map) => {
            map.iter().map(|(key, value)| (key.as_str(), from_json(value, number))).collect::<Map>().into()
        }
    }
}

pub fn toml(text: &str) -> Result<Value, String> {
    let table = DeTable::parse(text).map_err(|fault| format!("toml: {}", fault.message()))?;
    from_toml(&DeValue::Table(table.into_inner()), MAX_NESTING)
        .ok_or_else(|| "toml: a value is out of range".to_owned())
}

fn from_toml(value: &DeValue<'_>, depth: usize) -> Option<Value> {
    let inner = |value: &DeValue<'_>| from_toml(value, depth.checked_sub(1)?);
    Some(match value {
        DeValue::String(text) => (&**text).into(),
        DeValue::Integer(number) => Value::int64(i64::from_str_radix(number.as_str(), number.radix()).ok()?),
        DeValue::Float(number) => Value::Float(number.as_str().parse().ok()?),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Array(items) => {
            Value::list(items.iter().map(|item| inner(item.get_ref())).collect::<Option<Vec<_>>>()?)
        }
        DeValue::Table(table) => table
            .iter()
            .map(|(key, value)| Some((&**key.get_ref(), inner(value.get_ref())?)))
            .collect::<Option<Map>>()?
            .into(),
    })
}
