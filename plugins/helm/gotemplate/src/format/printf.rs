//! `fmt.Sprintf`. Its notes on mistakes, such as `%!d(string=a)`, end up in manifests, so they match too.

use std::fmt::Write;

use super::{display, float, members, quote_with};
use crate::{Value, bytes};

/// Go refuses wider fields too. Rust's formatting takes no greater precision.
const MAX_WIDTH: usize = 1_000_000;
const MAX_PRECISION: usize = 60_000;

#[derive(Clone, Copy, Default)]
struct Spec {
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}

struct Operands<'a> {
    format: &'a str,
    values: &'a [Value],
    next: usize,
    is_reordered: bool,
    has_bad_index: bool,
}

impl<'a> Operands<'a> {
    fn take(&mut self, prefix: char) -> bool {
        self.format.strip_prefix(prefix).map(|rest| self.format = rest).is_some()
    }

    fn value(&mut self) -> Option<&'a Value> {
        self.values.get(self.next).inspect(|_| self.next += 1)
    }

    /// Follows a `[n]`.
    fn index(&mut self) {
        if let Some((number, rest)) = self.format.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (self.format, self.is_reordered) = (rest, true);
            match number.parse::<usize>() {
                Ok(number) if (1..=self.values.len()).contains(&number) => self.next = number - 1,
                _ => self.has_bad_index = true,
            }
        }
    }

    /// A width or precision, written out or given by `*`.
    fn number(&mut self, complaint: &str, out: &mut String) -> Option<i64> {
        self.index();
        if self.take('*') {
            if let Some(Value::Int(number, _)) = self.value()
                && number.unsigned_abs() <= MAX_WIDTH as u64
            {
                return Some(*number);
            }
            out.push_str(complaint);
            return None;
        }
        let digits;
        (digits, self.format) = self.format.split_at(self.format.bytes().take_while(u8::is_ascii_digit).count());
        digits.parse().ok().filter(|number| *number <= MAX_WIDTH as i64)
    }

    fn spec(&mut self, out: &mut String) -> Spec {
        let mut spec = Spec::default();
        loop {
            *match self.format.as_bytes().first() {
                Some(b'+') => &mut spec.plus,
                Some(b'-') => &mut spec.minus,
                Some(b'#') => &mut spec.sharp,
                Some(b' ') => &mut spec.space,
                Some(b'0') => &mut spec.zero,
                Some(b'a'..=b'z') => return spec,
                _ => break,
            } = true;
            self.format = &self.format[1..];
        }
        let width = self.number("%!(BADWIDTH)", out).unwrap_or(0);
        (spec.width, spec.minus) = (width.unsigned_abs() as usize, spec.minus || width < 0);
        if self.take('.') {
            let precision = usize::try_from(self.number("%!(BADPREC)", out).unwrap_or(0));
            spec.precision = precision.ok().map(|precision| precision.min(MAX_PRECISION));
        }
        self.index();
        spec
    }
}

pub fn sprintf(format: &str, values: &[Value]) -> String {
    let mut out = String::with_capacity(format.len() + 48);
    let mut operands = Operands { format, values, next: 0, is_reordered: false, has_bad_index: false };
    while let Some((before, rest)) = operands.format.split_once('%') {
        out.push_str(before);
        (operands.format, operands.has_bad_index) = (rest, false);
        let spec = operands.spec(&mut out);
        let Some(verb) = operands.format.chars().next() else {
            out.push_str("%!(NOVERB)");
            break;
        };
        operands.take(verb);
        match verb {
            '%' => out.push('%'),
            // The caller refuses what is this long already.
            _ if out.len() > crate::MAX_BYTES => return out,
            _ if operands.has_bad_index => drop(write!(out, "%!{verb}(BADINDEX)")),
            _ => match operands.value() {
                Some(value) => operand(value, verb, spec, &mut out),
                None => drop(write!(out, "%!{verb}(MISSING)")),
            },
        }
    }
    out.push_str(operands.format);
    if !operands.is_reordered && operands.next < values.len() {
        let extra: Vec<_> = values[operands.next..].iter().map(typed).collect();
        let _ = write!(out, "%!(EXTRA {})", extra.join(", "));
    }
    out
}

fn typed(value: &Value) -> String {
    if value.is_nil() { "<nil>".to_owned() } else { format!("{}={}", value.type_name(), value.display()) }
}

fn operand(value: &Value, verb: char, spec: Spec, out: &mut String) {
    match (value, verb) {
        (_, 'T') => pad(value.type_name(), spec, out),
        (Value::Nil | Value::Missing, 'v') | (Value::Bool(_), 't' | 'v') => pad(&value.display(), spec, out),
        (Value::Str(text), 's' | 'v' | 'q' | 'x' | 'X') => string(text, verb, spec, out),
        (Value::Int(number, _), 'd' | 'v' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U') => {
            integer(*number, verb, spec, out)
        }
        (Value::Float(number), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => real(*number, verb, spec, out),
        (Value::List(_) | Value::Map(_), 'v') if spec.sharp => go_syntax(value, out),
        (Value::List(_) | Value::Map(_), _) => members(value, out, &mut |item, out| {
            if item.is_nil() { display(item, out) } else { operand(item, verb, spec, out) }
        }),
        (Value::Object(object), 's' | 'q' | 'x' | 'X') if let Some(content) = object.as_bytes() => {
            string(&bytes::to_text(content), verb, spec, out);
        }
        (Value::Object(object), 'd') if let Some(number) = object.as_int() => integer(number, verb, spec, out),
        (Value::Object(object), 's' | 'v' | 'q') => string(&object.display(), verb, spec, out),
        _ => drop(write!(out, "%!{verb}({})", typed(value))),
    }
}

/// As `%#v`.
fn go_syntax(value: &Value, out: &mut String) {
    let item = |item: &Value| match item {
        Value::Nil => "interface {}(nil)".to_owned(),
        _ => sprintf("%#v", std::slice::from_ref(item)),
    };
    let items: Vec<_> = match value {
        Value::Map(map) => {
            map.snapshot().into_iter().map(|(key, value)| item(&key.into()) + ":" + &item(&value)).collect()
        }
        _ => value.as_list().into_iter().flat_map(|list| list.iter()).map(item).collect(),
    };
    let _ = write!(out, "{}{{{}}}", value.type_name(), items.join(", "));
}

fn pad(text: &str, spec: Spec, out: &mut String) {
    if spec.width == 0 {
        return out.push_str(text);
    }
    let padding =
        if spec.zero && !spec.minus { "0" } else { " " }.repeat(spec.width.saturating_sub(text.chars().count()));
    out.extend(if spec.minus { [text, &padding] } else { [&padding, text] });
}

fn string(text: &str, verb: char, spec: Spec, out: &mut String) {
    let text = spec.precision.and_then(|count| text.char_indices().nth(count)).map_or(text, |(at, _)| &text[..at]);
    match verb {
        'x' | 'X' => {
            let pairs: Vec<_> = bytes::of(text).iter().map(|byte| format!("{byte:02x}")).collect();
            let digits = [if spec.sharp { "0x" } else { "" }, &pairs.join(if spec.space { " " } else { "" })].concat();
            pad(&if verb == 'X' { digits.to_uppercase() } else { digits }, spec, out);
        }
        'q' if spec.sharp && !text.contains(|c: char| c == '`' || c.is_control() && c != '\t') => {
            pad(&format!("`{text}`"), spec, out)
        }
        _ if verb == 'q' || verb == 'v' && spec.sharp => {
            let mut quoted = String::new();
            quote_with(text, '"', spec.plus, &mut quoted);
            pad(&quoted, spec, out);
        }
        _ => pad(text, spec, out),
    }
}

fn integer(number: i64, verb: char, spec: Spec, out: &mut String) {
    let size = number.unsigned_abs();
    let character = || u32::try_from(number).ok().and_then(char::from_u32).unwrap_or('\u{fffd}').to_string();
    let (prefix, digits) = match verb {
        'c' => return pad(&character(), spec, out),
        'q' => return quote_with(&character(), '\'', spec.plus, out),
        'U' => return pad(&format!("U+{number:04X}"), spec, out),
        'b' => ("0b", format!("{size:b}")),
        'o' => ("0", format!("{size:o}")),
        'O' => ("0o", format!("{size:o}")),
        'x' => ("0x", format!("{size:x}")),
        'X' => ("0X", format!("{size:X}")),
        _ => ("", size.to_string()),
    };
    let zeros = "0".repeat(spec.precision.unwrap_or(0).saturating_sub(digits.len()));
    let digits = [if spec.sharp || verb == 'O' { prefix } else { "" }, &zeros, &digits].concat();
    signed(
        number < 0,
        &digits,
        Spec { zero: spec.zero && spec.precision.is_none(), plus: spec.plus && verb != 'v', ..spec },
        out,
    );
}

fn real(number: f64, verb: char, spec: Spec, out: &mut String) {
    let text = match verb.to_ascii_lowercase() {
        'v' | 'g' => float(number, 'g', spec.precision),
        verb => float(number, verb, spec.precision.or(Some(6))),
    };
    let text = if matches!(verb, 'E' | 'G') { text.replace('e', "E") } else { text };
    signed(text.starts_with('-'), text.trim_start_matches('-'), Spec { plus: spec.plus && verb != 'v', ..spec }, out);
}

/// Zeros go between the sign and the digits.
fn signed(is_negative: bool, digits: &str, spec: Spec, out: &mut String) {
    let sign = match spec {
        _ if is_negative => "-",
        Spec { plus: true, .. } => "+",
        Spec { space: true, .. } => " ",
        _ => "",
    };
    if spec.zero && !spec.minus {
        out.push_str(sign);
        pad(digits, Spec { width: spec.width.saturating_sub(sign.len()), ..spec }, out);
    } else {
        pad(&[sign, digits].concat(), spec, out);
    }
}
