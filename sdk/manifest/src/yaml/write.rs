//! Writes YAML that readers of versions 1.1 and 1.2 both take for the same values.

use std::fmt::Write;

use crate::{Node, Resolved, Value};

/// YAML allows 1,024 characters in a key that has no `?` before it.
const MAX_SIMPLE_KEY: usize = 1024;

/// Appends a node as one document, in block style.
pub fn write(node: &Node, out: &mut String) {
    block(node, 0, out);
}

/// Writes from the cursor, which stands in column `indent` or after a key, to the end of a line.
fn block(node: &Node, indent: usize, out: &mut String) {
    match &node.value {
        Value::List(items) if items.is_empty() => out.push_str("[]\n"),
        Value::Map(map) if map.is_empty() => out.push_str("{}\n"),
        Value::List(items) => {
            for (at, item) in items.iter().enumerate() {
                pad(if at == 0 { 0 } else { indent }, out);
                out.push_str("- ");
                block(item, indent + 2, out);
            }
        }
        Value::Map(map) => {
            for (at, (key, value)) in map.iter().enumerate() {
                pad(if at == 0 { 0 } else { indent }, out);
                entry(key, value, indent, out);
            }
        }
        Value::Scalar(scalar) => {
            match scalar.resolve() {
                Resolved::Str(text) if indent > 0 && fits_literal(text) => return literal(text, indent, out),
                Resolved::Str(text) => string(text, out),
                Resolved::Null => out.push_str("null"),
                Resolved::Bool(flag) => out.push_str(if flag { "true" } else { "false" }),
                Resolved::Int(number) => out.push_str(&compact_str::ToCompactString::to_compact_string(&number)),
                Resolved::Float(number) if number.is_finite() => float(number, out),
                Resolved::Float(_) => out.push_str(&scalar.text),
            }
            out.push('\n');
        }
    }
}

fn entry(key: &str, value: &Node, indent: usize, out: &mut String) {
    let start = out.len();
    string(key, out);
    if out.len() - start >= MAX_SIMPLE_KEY {
        out.insert_str(start, "? ");
        out.push('\n');
        pad(indent, out);
    }
    let below = match &value.value {
        Value::List(items) if !items.is_empty() => indent,
        Value::Map(map) if !map.is_empty() => indent + 2,
        _ => {
            out.push_str(": ");
            return block(value, indent + 2, out);
        }
    };
    out.push_str(":\n");
    pad(below, out);
    block(value, below, out);
}

fn pad(columns: usize, out: &mut String) {
    const SPACES: &str = "                                ";
    (0..columns / SPACES.len()).for_each(|_| out.push_str(SPACES));
    out.push_str(&SPACES[..columns % SPACES.len()]);
}

/// Without an exponent, which YAML 1.1 and 1.2 spell differently.
fn float(number: f64, out: &mut String) {
    let _ = write!(out, "{number}{}", if number.fract() == 0.0 { ".0" } else { "" });
}

fn string(text: &str, out: &mut String) {
    if fits_plain(text) {
        return out.push_str(text);
    }
    out.push('"');
    let mut rest = text;
    while let Some((at, c)) = rest.char_indices().find(|&(_, c)| matches!(c, '"' | '\\') || !printable(c)) {
        out.push_str(&rest[..at]);
        rest = &rest[at + c.len_utf8()..];
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ => drop(write!(out, "\\u{:04x}", u32::from(c))),
        }
    }
    out.push_str(rest);
    out.push('"');
}

fn printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn all_printable(text: &str) -> bool {
    // The first test has no early exit, so that it vectorises.
    text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte)) || text.chars().all(printable)
}

fn fits_plain(text: &str) -> bool {
    let safe_start = match text.as_bytes() {
        // Some reader takes it for a date, a base-60 number or a float, unless a letter rules those out.
        [b'0'..=b'9', ..] => text.bytes().any(|byte| b"GKMPghikmprs".contains(&byte)),
        [b'-', b'-', next, ..] | [b'-', next, ..] => next.is_ascii_alphabetic(),
        [first, ..] => first.is_ascii_alphabetic() || b"/_$(".contains(first),
        [] => false,
    };
    safe_start
        && !text.ends_with([' ', ':'])
        && all_printable(text)
        && !text.contains(": ")
        && !text.contains(" #")
        && matches!(Resolved::of_plain(text), Resolved::Str(_))
}

fn fits_literal(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\t', '\n'])
        && !text.ends_with("\n\n")
        && text.split('\n').all(|line| line.split('\t').all(all_printable) && !line.ends_with([' ', '\t']))
}

fn literal(text: &str, indent: usize, out: &mut String) {
    out.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
    for line in text.split_terminator('\n') {
        pad(if line.is_empty() { 0 } else { indent }, out);
        out.push_str(line);
        out.push('\n');
    }
}
