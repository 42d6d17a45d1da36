//! What unquoted text means to kustomize.
//!
//! It reads objects as YAML 1.2, where `yes` is a string and `2024-01-31` a time; Kubernetes reads YAML 1.1.
//! Inside this plugin a plain scalar has kustomize's meaning. [`from_kubernetes`] and [`for_kubernetes`] convert.

use holdfast_sdk::{Map, Node, Origin, Resolved, Scalar, Text, Value, go::Time};

use crate::{Result, folded};

/// Starts a key that YAML reads as no string, such as `80`. Kustomize carries such a key along and fails when it
/// prints the object, unless the key was removed, or was a patch's and matched a quoted one.
const NOT_A_STRING: char = '\u{fffe}';

pub fn meaning(scalar: &Scalar) -> Resolved<'_> {
    if scalar.quoted { Resolved::Str(&scalar.text) } else { plain_meaning(&scalar.text) }
}

pub fn plain_meaning(text: &str) -> Resolved<'_> {
    match Resolved::of_plain(text) {
        Resolved::Bool(_) if text.len() < "true".len() => Resolved::Str(text),
        meaning => meaning,
    }
}

/// A scalar's text as written, whatever its type. It is empty for a list or a map.
pub fn raw(node: &Node) -> &str {
    node.as_scalar().map_or("", |scalar| folded::unmarked(&scalar.text))
}

/// The text at a path, which is empty if that is missing or null.
pub fn text_at<'a>(node: &'a Node, path: &[&str]) -> &'a str {
    node.at(path).filter(|found| !found.is_null()).map_or("", raw)
}

pub fn is_empty(node: &Node) -> bool {
    match &node.value {
        Value::Scalar(_) => node.is_null(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
    }
}

/// Whether a string must be quoted to stay one, here or when a later stage fills a placeholder in it.
pub fn needs_quotes(text: &str) -> bool {
    !matches!(Resolved::of_plain(text), Resolved::Str(_))
        || text.bytes().any(|byte| matches!(byte, b'$' | b'<' | b'\n'))
        || Time::parse(text).is_some()
}

/// A string that is quoted only if need be, because a patch's value takes the quotes of the one it replaces.
pub fn string(text: impl Into<Text>) -> Scalar {
    let text = text.into();
    Scalar { quoted: needs_quotes(&text), text }
}

pub fn string_at(text: impl Into<Text>, origin: &Origin) -> Node {
    Node { value: Value::Scalar(string(text)), origin: origin.clone() }
}

pub fn scalar_mut(node: &mut Node) -> Result<&mut Scalar> {
    let found = node.type_name();
    match &mut node.value {
        Value::Scalar(scalar) => Ok(scalar),
        _ => Err(node.origin.error(format!("expected a single value, found {found}"))),
    }
}

/// Makes a node this string, and keeps its quotes if it has them.
pub fn set_string(node: &mut Node, text: &str) -> Result<()> {
    let scalar = scalar_mut(node)?;
    *scalar = Scalar { text: text.into(), quoted: scalar.quoted || needs_quotes(text) };
    Ok(())
}

/// The key that unquoted text makes.
pub fn plain_key(text: Text) -> Text {
    if matches!(plain_meaning(&text), Resolved::Str(_)) { text } else { format!("{NOT_A_STRING}{text}").into() }
}

pub fn key_text(key: &str) -> &str {
    key.strip_prefix(NOT_A_STRING).unwrap_or(key)
}

/// Turns every value into a string, as written. Of two equal keys the later wins.
pub fn stringify(map: &mut Map) {
    for entry in &mut map.entries {
        match &mut entry.value.value {
            Value::Scalar(scalar) => {
                folded::unmark(scalar);
                scalar.quoted = scalar.quoted || needs_quotes(&scalar.text);
            }
            other => *other = Value::Scalar(Scalar::string("")),
        }
    }
    while let Some(key) = map.duplicate().map(|(first, _)| first.key.clone()) {
        map.remove(&key);
    }
}

/// Respells what was read by Kubernetes' rules, so that it means the same here.
pub fn from_kubernetes(node: &mut Node) {
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(from_kubernetes),
        Value::Map(map) => map.entries.iter_mut().for_each(|entry| from_kubernetes(&mut entry.value)),
        Value::Scalar(scalar) => match scalar.resolve() {
            Resolved::Bool(flag) => scalar.text = flag.to_string().into(),
            Resolved::Str(text) if Time::parse(text).is_some() => scalar.quoted = true,
            _ => {}
        },
    }
}

/// Respells an object so that Kubernetes reads in it what it would read in kustomize's output.
pub fn for_kubernetes(node: &mut Node) -> Result<()> {
    each_printable(node, settle)
}

/// Forgets how each value was spelled, as kustomize does when it takes an object through JSON.
pub fn through_json(node: &mut Node) -> Result<()> {
    each_printable(node, |scalar| {
        settle(scalar);
        match scalar.resolve() {
            Resolved::Str(text) => scalar.quoted = scalar.quoted && needs_quotes(text),
            Resolved::Null => scalar.text = "null".into(),
            Resolved::Bool(flag) => scalar.text = flag.to_string().into(),
            Resolved::Int(number) => scalar.text = number.to_string().into(),
            Resolved::Float(number) if number.abs() < 1e15 => scalar.text = number.to_string().into(),
            Resolved::Float(_) => {}
        }
    })
}

fn settle(scalar: &mut Scalar) {
    match scalar.text.as_bytes() {
        _ if scalar.quoted => folded::misprint(scalar),
        [_] | [_, _] | [_, _, _] => scalar.quoted = matches!(scalar.resolve(), Resolved::Bool(_)),
        [b'0'..=b'9', _, _, _, b'-', ..] => {
            if let Some(time) = Time::parse(&scalar.text) {
                *scalar = Scalar::string(time.0);
            }
        }
        _ => {}
    }
}

/// Visits every scalar, and refuses the keys that JSON cannot hold.
fn each_printable(node: &mut Node, visit: impl Fn(&mut Scalar) + Copy) -> Result<()> {
    match &mut node.value {
        Value::Scalar(scalar) => {
            if scalar.text.len() <= "+.inf".len() && matches!(scalar.resolve(), Resolved::Float(n) if !n.is_finite()) {
                return Err(node.origin.error(format!("JSON has no number {}; put it in quotes", scalar.text)));
            }
            visit(scalar);
        }
        Value::List(items) => items.iter_mut().try_for_each(|item| each_printable(item, visit))?,
        Value::Map(map) => {
            if let Some((first, second)) = map.duplicate() {
                let hint = if map.get("kind").is_some() { "; is a `---` missing between two objects?" } else { "" };
                let message = format!("the key `{}` is already set on line {}{hint}", second.key, first.line);
                return Err(second.value.origin.at_line(second.line).error(message));
            }
            for entry in &mut map.entries {
                if let Some(key) = entry.key.strip_prefix(NOT_A_STRING) {
                    let message = format!("the key `{key}` is not a string to YAML; put it in quotes");
                    return Err(entry.value.origin.at_line(entry.line).error(message));
                }
                each_printable(&mut entry.value, visit)?;
            }
        }
    }
    Ok(())
}
