//! The keywords that test a value by itself.

use holdfast_gotemplate::Value;
use serde_json::Value as Json;

use super::formats;
use crate::{functions::cast, regex::Regexes};

/// What is wrong with the value, if anything. The error is a fault of the schema.
pub fn fault(
    keyword: &str,
    argument: &Json,
    schema: &Json,
    value: &Value,
    regexes: &Regexes,
) -> Result<Option<String>, String> {
    let choices = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
    let limit = argument.as_f64().unwrap_or(f64::NAN);
    let (number, size) =
        (number(value).unwrap_or(f64::NAN), || size(keyword, value).map_or(f64::NAN, |size| size as f64));
    // A comparison with NaN is false, so a keyword passes whatever it is not meant for.
    let is_broken = match (keyword, value) {
        ("type", _)
            if !choices.iter().any(|name| name == type_name(value) || name == "integer" && number.fract() == 0.0) =>
        {
            return Ok(Some(format!("got {}, want {argument}", type_name(value))));
        }
        ("required", Value::Map(map)) => {
            let missing: Vec<_> =
                choices.iter().filter_map(Json::as_str).filter(|key| map.get(key).is_none()).collect();
            return Ok((!missing.is_empty()).then(|| format!("it lacks {}", missing.join(", "))));
        }
        ("enum", _) => !choices.iter().any(|choice| equals(choice, value)),
        ("const", _) => !equals(argument, value),
        // In draft 4 a flag beside the limit makes it exclusive.
        ("minimum", _) => number < limit || number == limit && schema["exclusiveMinimum"] == true,
        ("maximum", _) => number > limit || number == limit && schema["exclusiveMaximum"] == true,
        ("exclusiveMinimum", _) => number <= limit,
        ("exclusiveMaximum", _) => number >= limit,
        ("multipleOf", _) => (number / limit - (number / limit).round()).abs() > 1e-9,
        ("minLength" | "minItems" | "minProperties", _) => size() < limit,
        ("maxLength" | "maxItems" | "maxProperties", _) => size() > limit,
        ("pattern", Value::Str(text)) => !regexes.get(argument.as_str().unwrap_or(""))?.is_match(text),
        ("format", Value::Str(text)) => !formats::allows(argument.as_str().unwrap_or(""), text, regexes),
        ("uniqueItems", Value::List(items)) => {
            argument == true
                && items
                    .iter()
                    .enumerate()
                    .any(|(at, item)| items[..at].iter().any(|earlier| earlier.deep_equals(item)))
        }
        _ => false,
    };
    Ok(is_broken.then(|| format!("it breaks `{keyword}: {argument}`")))
}

fn number(value: &Value) -> Option<f64> {
    matches!(value, Value::Int(..) | Value::Float(_)).then(|| cast::float(value))
}

fn size(keyword: &str, value: &Value) -> Option<usize> {
    match (&keyword["min".len()..], value) {
        ("Length", Value::Str(text)) => Some(text.chars().count()),
        ("Items", Value::List(items)) => Some(items.len()),
        ("Properties", Value::Map(map)) => Some(map.len()),
        _ => None,
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Nil | Value::Missing => "null",
        Value::Bool(_) => "boolean",
        Value::Int(..) | Value::Float(_) => "number",
        Value::Str(_) => "string",
        Value::List(_) => "array",
        Value::Map(_) | Value::Object(_) => "object",
    }
}

fn equals(json: &Json, value: &Value) -> bool {
    match (json, value) {
        (Json::Null, _) => value.is_nil(),
        (Json::Bool(a), Value::Bool(b)) => a == b,
        (Json::Number(a), _) => a.as_f64() == number(value),
        (Json::String(a), Value::Str(b)) => **a == **b,
        (Json::Array(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equals(a, b)),
        (Json::Object(a), Value::Map(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equals(a, &b)))
        }
        _ => false,
    }
}
