//! JSON as Go writes it, byte for byte: hash suffixes depend on it.

use holdfast_sdk::{
    Node, Resolved, Value,
    go::json::{float, string},
};

use crate::scalars::key_text;

pub fn compact(node: &Node) -> String {
    let mut out = String::new();
    write(node, None, &mut out);
    out
}

pub fn indented(node: &Node) -> String {
    let mut out = String::new();
    write(node, Some(0), &mut out);
    out
}

fn write(node: &Node, depth: Option<usize>, out: &mut String) {
    match &node.value {
        Value::List(items) => members(['[', ']'], items.iter().map(|item| (None, item)), depth, out),
        Value::Map(map) => {
            members(['{', '}'], map.sorted().into_iter().map(|(key, value)| (Some(key), value)), depth, out);
        }
        Value::Scalar(scalar) => match scalar.resolve() {
            Resolved::Str(text) => string(text, out),
            Resolved::Null => out.push_str("null"),
            Resolved::Bool(flag) => *out += &flag.to_string(),
            Resolved::Int(number) => *out += &number.to_string(),
            Resolved::Float(number) => *out += &float(number),
        },
    }
}

fn members<'a>(
    [open, close]: [char; 2],
    members: impl Iterator<Item = (Option<&'a str>, &'a Node)>,
    depth: Option<usize>,
    out: &mut String,
) {
    let new_line = |depth: Option<usize>, out: &mut String| {
        if let Some(depth) = depth {
            out.push('\n');
            out.push_str(&"  ".repeat(depth));
        }
    };
    let inner = depth.map(|depth| depth + 1);
    out.push(open);
    let start = out.len();
    for (key, value) in members {
        if out.len() > start {
            out.push(',');
        }
        new_line(inner, out);
        if let Some(key) = key {
            string(key_text(key), out);
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write(value, inner, out);
    }
    if out.len() > start {
        new_line(depth, out);
    }
    out.push(close);
}
