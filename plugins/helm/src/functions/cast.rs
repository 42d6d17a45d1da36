//! Sprig's conversions, which give zero for whatever they cannot read.

use std::{borrow::Cow, num::IntErrorKind};

use holdfast_gotemplate::{Value, bytes, format::parse_int};

use super::{Function, ok};

pub const FUNCTIONS: &[Function] = &[
    ("int", "a", |c| ok(Value::int(int(&c.args[0])))),
    ("int64", "a", |c| ok(Value::int64(int(&c.args[0])))),
    ("float64", "a", |c| ok(float(&c.args[0]))),
    ("atoi", "s", |c| ok(Value::int(atoi(c.str(0))))),
    ("toDecimal", "p", |c| ok(Value::int64(i64::from_str_radix(&c.args[0].display(), 8).unwrap_or(0)))),
    ("toString", "p", |c| ok(string_value(&c.args[0]))),
    ("toStrings", "p", |c| ok(Value::strings(strings(&c.args[0])))),
];

pub fn int(value: &Value) -> i64 {
    match value {
        Value::Int(number, _) => *number,
        Value::Float(number) => *number as i64,
        Value::Bool(flag) => (*flag).into(),
        Value::Str(text) => {
            let is_zeros = |fraction: &str| !fraction.is_empty() && fraction.bytes().all(|byte| byte == b'0');
            let whole = text.rsplit_once('.').filter(|(_, fraction)| is_zeros(fraction)).map(|(whole, _)| whole);
            parse_int(whole.unwrap_or(text)).unwrap_or(0)
        }
        Value::Object(object) => object.as_int().unwrap_or(0),
        _ => 0,
    }
}

pub fn float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Str(text) => text.parse().unwrap_or(0.0),
        _ => int(value) as f64,
    }
}

fn atoi(text: &str) -> i64 {
    text.parse().unwrap_or_else(|fault: std::num::ParseIntError| match fault.kind() {
        IntErrorKind::PosOverflow => i64::MAX,
        IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

pub fn string(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Object(object) if let Some(content) = object.as_bytes() => bytes::to_text(content),
        _ => value.display(),
    }
}

pub fn string_value(value: &Value) -> Value {
    if let Value::Str(_) = value { value.clone() } else { string(value).into() }
}

/// A list's items without the nils; anything else counts as a list of one.
pub fn strings(value: &Value) -> Vec<Cow<'_, str>> {
    let items = value.as_list().map_or(std::slice::from_ref(value), |list| list);
    items.iter().filter(|item| !item.is_nil()).map(string).collect()
}
