//! The keywords that test a value by itself.

use std::collections::HashSet;

use serde_json::Value as Json;

use crate::{Result, budget::Budget};

/// What is wrong with the value, if anything.
pub fn fault(
    keyword: &str,
    argument: &Json,
    schema: &Json,
    value: &Json,
    budget: &mut Budget,
) -> Result<Option<String>> {
    match (keyword, value) {
        ("type" | "required" | "enum" | "const", _) => budget.read(argument)?,
        ("uniqueItems", Json::Array(_)) | ("minLength" | "maxLength", Json::String(_)) => budget.read(value)?,
        _ => {}
    }
    let choices = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
    let limit = argument.as_f64().unwrap_or(f64::NAN);
    let (number, size) =
        (value.as_f64().unwrap_or(f64::NAN), || size(keyword, value).map_or(f64::NAN, |size| size as f64));
    // A comparison with NaN is false, so a keyword passes whatever it is not meant for.
    let is_broken = match (keyword, value) {
        ("type", _)
            if !choices.iter().any(|name| name == type_name(value) || name == "integer" && number.fract() == 0.0) =>
        {
            return Ok(Some(format!("got {}, want {argument}", type_name(value))));
        }
        ("required", Json::Object(map)) => {
            let missing: Vec<_> =
                choices.iter().filter_map(Json::as_str).filter(|key| !map.contains_key(*key)).collect();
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
        ("uniqueItems", Json::Array(items)) => {
            argument == true && items.iter().map(with_floats).collect::<HashSet<_>>().len() < items.len()
        }
        _ => false,
    };
    Ok(is_broken.then(|| broken(keyword, argument)))
}

pub fn broken(keyword: &str, argument: &Json) -> String {
    format!("it breaks `{keyword}: {argument}`")
}

fn size(keyword: &str, value: &Json) -> Option<usize> {
    match (&keyword["min".len()..], value) {
        ("Length", Json::String(text)) => Some(text.chars().count()),
        ("Items", Json::Array(items)) => Some(items.len()),
        ("Properties", Json::Object(map)) => Some(map.len()),
        _ => None,
    }
}

fn type_name(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        Json::Array(_) => "array",
        Json::Object(_) => "object",
    }
}

/// To a schema 1 and 1.0 are equal.
fn equals(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => a.as_f64() == b.as_f64(),
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equals(a, b)),
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equals(a, b)))
        }
        _ => a == b,
    }
}

/// A copy that hashes alike for values that [`equals`] cannot tell apart.
fn with_floats(value: &Json) -> Json {
    match value {
        Json::Number(number) => number.as_f64().into(),
        Json::Array(items) => items.iter().map(with_floats).collect(),
        Json::Object(members) => members.iter().map(|(key, member)| (key, with_floats(member))).collect(),
        _ => value.clone(),
    }
}
