//! Go's `fmt` and `strconv`, for the values that templates have.

mod number;
mod printf;

use std::fmt::Write;

pub use number::{float, parse_int};
pub use printf::sprintf;

use crate::{Value, bytes};

/// As `%v`.
pub fn display(value: &Value, out: &mut String) {
    match value {
        Value::Nil | Value::Missing => out.push_str("<nil>"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Int(number, _) => drop(write!(out, "{number}")),
        Value::Float(number) => out.push_str(&float(*number, 'g', None)),
        Value::Str(text) => out.push_str(text),
        Value::Object(object) => out.push_str(&object.display()),
        Value::List(_) | Value::Map(_) => members(value, out, &mut display),
    }
}

/// `[a b]` or `map[k:v]`.
fn members(value: &Value, out: &mut String, each: &mut dyn FnMut(&Value, &mut String)) {
    out.push_str(if value.as_map().is_some() { "map[" } else { "[" });
    for (at, item) in value.as_list().into_iter().flat_map(|list| list.iter()).enumerate() {
        out.extend((at > 0).then_some(' '));
        each(item, out);
    }
    for (at, (key, item)) in value.as_map().into_iter().flat_map(|map| map.snapshot()).enumerate() {
        out.extend((at > 0).then_some(' '));
        each(&key.into(), out);
        out.push(':');
        each(&item, out);
    }
    out.push(']');
}

/// A space goes between two operands when neither is a string.
pub fn sprint(values: &[Value]) -> String {
    let mut out = String::new();
    for (at, value) in values.iter().enumerate() {
        if at > 0 && value.as_str().is_none() && values[at - 1].as_str().is_none() {
            out.push(' ');
        }
        display(value, &mut out);
    }
    out
}

/// Go prints letters, marks, numbers, punctuation, symbols and the plain space. Unassigned characters pass here too.
pub fn is_printable(c: char) -> bool {
    let is_format = matches!(
        c,
        '\u{ad}' | '\u{600}'..='\u{605}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{fff0}'..='\u{fffb}'
            | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e00ff}' | '\u{f0000}'..
    );
    c == ' ' || !(c.is_control() || c.is_whitespace() || is_format)
}

/// As `%q`.
pub fn quote(text: &str, out: &mut String) {
    quote_with(text, '"', false, out);
}

fn quote_with(text: &str, quote: char, ascii_only: bool, out: &mut String) {
    out.reserve(text.len() + 2);
    out.push(quote);
    for c in text.chars() {
        let code = u32::from(c);
        match c {
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            '\x07'..='\r' => out.extend(['\\', b"abtnvfr"[code as usize - 7].into()]),
            ..='\x7f' => drop(write!(out, "\\x{code:02x}")),
            _ if let Some(byte) = bytes::stray(c) => drop(write!(out, "\\x{byte:02x}")),
            _ if !ascii_only && is_printable(c) => out.push(c),
            ..='\u{ffff}' => drop(write!(out, "\\u{code:04x}")),
            _ => drop(write!(out, "\\U{code:08x}")),
        }
    }
    out.push(quote);
}
