//! Turns a file's value into documents.

use holdfast_sdk::{Diagnostic, Host, Level, Map, Node, Origin, Scalar, Value};
use rsjsonnet_lang::program::{Value as Evaluated, ValueKind};

use crate::fault::{FUNCTION_IN_MANIFEST, STEPS_AT_EACH_END};

/// Documents are walked by recursion, here and in the host.
const MAX_DEPTH: usize = 500;

/// No text lies between, so a string such as `yes` cannot become anything else.
pub fn node(value: &Evaluated, origin: &Origin) -> Result<Node, Diagnostic> {
    convert(value, origin, 0).map_err(|lines| origin.error(lines.join("\n  ")))
}

/// An error is its cause, and then the steps that led there.
fn convert(value: &Evaluated, origin: &Origin, depth: usize) -> Result<Node, Vec<String>> {
    if depth > MAX_DEPTH {
        return Err(vec![format!("the value is nested deeper than {MAX_DEPTH} levels")]);
    }
    let child = |value: &Evaluated, step: &dyn Fn() -> String| {
        convert(value, origin, depth + 1).map_err(|mut lines| {
            lines.extend((depth < STEPS_AT_EACH_END).then(step));
            lines
        })
    };
    let node: Node = match &value.kind() {
        ValueKind::Null => Node::null(),
        ValueKind::Bool(flag) => (*flag).into(),
        ValueKind::String(text) => text.as_str().into(),
        // The reference writes every digit of a whole number.
        ValueKind::Number(number) if number.fract() == 0.0 => Scalar::plain(format!("{number:.0}")).into(),
        ValueKind::Number(number) => Scalar::plain(number.to_string()).into(),
        ValueKind::Array(items) => {
            let items = items.iter().enumerate().map(|(index, item)| child(item, &|| format!("item {index}")));
            items.collect::<Result<Vec<_>, _>>()?.into()
        }
        ValueKind::Object(fields) => {
            let entries = fields.iter().map(|(key, field)| {
                child(field, &|| format!("field <{}>", key.value())).map(|node| (key.value().to_owned(), node))
            });
            entries.collect::<Result<Map, _>>()?.into()
        }
        ValueKind::Function => return Err(vec![format!("runtime error: {FUNCTION_IN_MANIFEST}")]),
    };
    Ok(node.with_origin(origin.clone()))
}

/// A file gives an object or an array of them.
pub fn documents(host: &dyn Host, result: Node) -> Result<Vec<Node>, Diagnostic> {
    match result.value {
        Value::Map(_) => Ok(vec![result]),
        Value::List(items) => match items.iter().enumerate().find(|(_, item)| item.as_map().is_none()) {
            Some((index, item)) => Err(item.error(format!("item {index} is {}, not an object", item.type_name()))),
            None => Ok(items),
        },
        // An `if` with no `else`, which Argo CD accepts.
        Value::Scalar(_) if result.is_null() => {
            host.log(Level::Warning, &format!("{} gives null, so it adds no objects", result.origin));
            Ok(Vec::new())
        }
        Value::Scalar(_) => {
            Err(result.error(format!("it gives {}, not an object or an array of objects", result.type_name())))
        }
    }
}
