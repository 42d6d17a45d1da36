//! The functions that every Go template has, but for `slice`, which Sprig replaces.

use std::{cmp::Ordering, fmt::Write};

use crate::{IntKind, Result, Run, Signature, Value, bytes, format};

#[derive(Clone, Copy, Debug)]
pub enum Builtin {
    And,
    Or,
    Other(u8),
}

type Function = fn(&[Value], &Run<'_>) -> Result<Value>;

const OTHERS: &[(&str, Signature, Function)] = &[
    ("not", "a", |a, _| Ok((!a[0].is_true()).into())),
    ("eq", "aaa*", |a, _| equals_any(&a[0], &a[1..]).map(Value::from)),
    ("printf", "sp*", |a, _| Ok(format::sprintf(&a[0].display(), &a[1..]).into())),
    ("ne", "aa", |a, _| Ok((!equals_any(&a[0], &a[1..])?).into())),
    ("index", "aa*", |a, run| a[1..].iter().try_fold(not_nil(&a[0])?, |item, key| index(run.elements(item)?, key))),
    ("print", "p*", |a, _| Ok(format::sprint(a).into())),
    ("len", "a", length),
    ("lt", "aa", |a, _| Ok((order(a)? == Some(Ordering::Less)).into())),
    ("le", "aa", |a, _| Ok(order(a)?.is_some_and(Ordering::is_le).into())),
    ("gt", "aa", |a, _| Ok(order(a)?.is_none_or(Ordering::is_gt).into())),
    ("ge", "aa", |a, _| Ok(order(a)?.is_none_or(Ordering::is_ge).into())),
    ("println", "p*", |a, _| Ok((a.iter().map(Value::display).collect::<Vec<_>>().join(" ") + "\n").into())),
    ("html", "p*", |a, _| Ok(html(&escapable(a)).into())),
    ("js", "p*", |a, _| Ok(js(&escapable(a)).into())),
    ("urlquery", "p*", |a, _| Ok(url_query(&escapable(a)).into())),
    ("call", "aa*", |a, _| Err(format!("a value of type {} is not a function", a[0].type_name()).into())),
];

impl Builtin {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "and" => Some(Self::And),
            "or" => Some(Self::Or),
            _ => OTHERS.iter().position(|(known, ..)| *known == name).map(|at| Self::Other(at as u8)),
        }
    }
}

pub fn entry(number: u8) -> (Signature, Function) {
    let (_, signature, function) = OTHERS[usize::from(number)];
    (signature, function)
}

fn not_nil(value: &Value) -> Result<Value> {
    if value.is_nil() { Err("the value is nil".into()) } else { Ok(value.clone()) }
}

fn index(item: Value, key: &Value) -> Result<Value> {
    let position = |length: usize| match key {
        Value::Int(at, _) => {
            usize::try_from(*at).ok().filter(|at| *at < length).ok_or_else(|| format!("{at} is out of range"))
        }
        _ => Err(format!("a position cannot be of type {}", key.type_name())),
    };
    match (&item, key) {
        (Value::Map(map), Value::Str(key)) => Ok(map.get(key).unwrap_or_else(|| map.zero())),
        (Value::Map(_), _) => Err(format!("a key must be a string, not {}", key.type_name()).into()),
        (Value::List(list), _) => Ok(list[position(list.len())?].clone()),
        (Value::Str(text), _) => {
            let bytes = bytes::of(text);
            Ok(Value::Int(bytes[position(bytes.len())?].into(), IntKind::Uint8))
        }
        _ => Err(format!("a value of type {} has no items", item.type_name()).into()),
    }
}

fn length(arguments: &[Value], run: &Run<'_>) -> Result<Value> {
    let length = match run.elements(not_nil(&arguments[0])?)? {
        Value::Str(text) => bytes::of(&text).len(),
        Value::List(list) => list.len(),
        Value::Map(map) => map.len(),
        other => return Err(format!("a value of type {} has no length", other.type_name()).into()),
    };
    Ok(Value::int(length as i64))
}

fn equals_any(first: &Value, others: &[Value]) -> Result<bool> {
    for other in others {
        let is_equal = match (first, other) {
            (Value::Str(a), Value::Str(b)) => a == b,
            (Value::Bool(a), Value::Bool(b)) => a == b,
            _ if first.is_nil() || other.is_nil() => first.is_nil() && other.is_nil(),
            (Value::Object(a), Value::Object(_)) if a.kind() == "struct" => first.deep_equals(other),
            _ => compare(first, other)? == Some(Ordering::Equal),
        };
        if is_equal {
            return Ok(true);
        }
    }
    Ok(false)
}

fn order(arguments: &[Value]) -> Result<Option<Ordering>> {
    compare(&arguments[0], &arguments[1])
}

fn compare(a: &Value, b: &Value) -> Result<Option<Ordering>> {
    let integer = |value: &Value| match value {
        Value::Int(number, _) => Some(*number),
        Value::Object(object) => object.as_int(),
        _ => None,
    };
    match (a, b, integer(a).zip(integer(b))) {
        (.., Some((a, b))) => Ok(Some(a.cmp(&b))),
        (Value::Float(a), Value::Float(b), _) => Ok(a.partial_cmp(b)),
        (Value::Str(a), Value::Str(b), _) => Ok(Some(a.cmp(b))),
        _ => Err(format!("incompatible types for comparison: {} and {}", a.type_name(), b.type_name()).into()),
    }
}

fn escapable(arguments: &[Value]) -> String {
    let printable = |value: &Value| if value.is_nil() { "<no value>".into() } else { value.clone() };
    format::sprint(&arguments.iter().map(printable).collect::<Vec<_>>())
}

fn html(text: &str) -> String {
    let entities = [('&', "&amp;"), ('"', "&#34;"), ('\'', "&#39;"), ('<', "&lt;"), ('>', "&gt;"), ('\0', "\u{fffd}")];
    entities.iter().fold(text.to_owned(), |text, (c, entity)| text.replace(*c, entity))
}

fn js(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '\\' | '\'' | '"' => out.extend(['\\', c]),
            _ if "<>&=".contains(c) || c != '\x7f' && !format::is_printable(c) => {
                drop(write!(out, "\\u{:04X}", u32::from(c)))
            }
            _ => out.push(c),
        }
    }
    out
}

fn url_query(text: &str) -> String {
    let mut out = String::new();
    for &byte in bytes::of(text).iter() {
        match byte {
            b' ' => out.push('+'),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => out.push(byte.into()),
            _ => drop(write!(out, "%{byte:02X}")),
        }
    }
    out
}
