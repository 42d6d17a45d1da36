//! The native functions of `std.libsonnet`, which spell and round numbers as the reference does.

use rsjsonnet_lang::program::{Program, Value, ValueKind};

use crate::operators::PREFIX;

/// Stands on both sides of a number that passes through one of the interpreter's writers as a string.
const MARK: &str = "\u{fdd0}\u{fdef}\u{fdd1}";

/// From here on, not every whole number is a float.
const EXACT: f64 = (1u64 << 53) as f64;

pub fn register(program: &mut Program) {
    let params = ["a", "b"].map(|name| program.intern_str(name));
    for (name, count) in [("mark", 1), ("unmark", 1), ("text", 1), ("byPosition", 1), ("formatValues", 2)] {
        program.register_native_func(program.intern_str(&format!("{PREFIX}_{name}")), &params[..count]);
    }
}

pub fn call<'p>(program: &mut Program<'p>, name: &str, arguments: &[Value<'p>]) -> Option<Value<'p>> {
    Some(match (name.strip_prefix(PREFIX)?, arguments) {
        ("_mark", [value]) => mark(program, value),
        ("_unmark", [written]) => Value::string(&unmark(&written.to_string()?)),
        ("_text", [value]) => text(program, value),
        ("_byPosition", [format]) => by_position(program, &format.to_string()?).unwrap_or_else(Value::null),
        ("_formatValues", [format, values]) => format_values(program, &format.to_string()?, values.to_array()?),
        _ => return None,
    })
}

/// C's `%.0f` for a whole number, else its `%.17g`.
fn spell(number: f64) -> String {
    if number.fract() == 0.0 {
        return format!("{number:.0}");
    }
    let trim = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    let scientific = format!("{number:.16e}");
    let (mantissa, exponent) = scientific.split_once('e').expect("`e` was asked for");
    match exponent.parse::<i32>().expect("an exponent is a number") {
        exponent @ ..-4 => format!("{}e-{:02}", trim(mantissa), -exponent),
        exponent => trim(&format!("{number:.*}", (16 - exponent) as usize)),
    }
}

fn mark<'p>(program: &mut Program<'p>, value: &Value<'p>) -> Value<'p> {
    match value.kind() {
        ValueKind::Number(number) if number.fract() != 0.0 || number.abs() > EXACT => {
            Value::string(&format!("{MARK}{}{MARK}", spell(number)))
        }
        ValueKind::Array(items) => {
            let items: Vec<_> = items.iter().map(|item| mark(program, item)).collect();
            program.make_array(&items)
        }
        ValueKind::Object(fields) => {
            let fields: Vec<_> = fields.iter().map(|(name, field)| (*name, mark(program, field))).collect();
            program.make_object(&fields)
        }
        _ => value.clone(),
    }
}

fn unmark(written: &str) -> String {
    written.replace(&format!("\"{MARK}"), "").replace(&format!("{MARK}\""), "")
}

/// A value that has no text is given back, for the interpreter to refuse.
fn text<'p>(program: &mut Program<'p>, value: &Value<'p>) -> Value<'p> {
    if value.is_string() {
        return value.clone();
    }
    let marked = mark(program, value);
    program.manifest_json(&marked, false).map_or_else(|_| value.clone(), |json| Value::string(&unmark(&json)))
}

/// A `%(key)options` and its conversion, with the text before it.
struct Directive<'a> {
    before: &'a str,
    key: Option<&'a str>,
    options: &'a str,
    conversion: char,
}

/// Also gives the text that is left, which starts any malformed directive.
fn directives(mut format: &str) -> (Vec<Directive<'_>>, &str) {
    fn first(format: &str) -> Option<(Directive<'_>, &str)> {
        let (before, rest) = format.split_once('%')?;
        let (key, rest) = match rest.strip_prefix('(') {
            Some(rest) => rest.split_once(')').map(|(key, rest)| (Some(key), rest))?,
            None => (None, rest),
        };
        let (at, conversion) = rest.char_indices().find(|&(_, c)| !"#-+ .*0123456789hlL".contains(c))?;
        Some((Directive { before, key, options: &rest[..at], conversion }, &rest[at + conversion.len_utf8()..]))
    }
    let mut found = Vec::new();
    while let Some((directive, rest)) = first(format) {
        found.push(directive);
        format = rest;
    }
    (found, format)
}

/// The format without its keys, and those keys. `None` if it cannot take an object.
fn by_position<'p>(program: &mut Program<'p>, format: &str) -> Option<Value<'p>> {
    let (directives, rest) = directives(format);
    let (mut positional, mut keys) = (String::new(), Vec::new());
    for Directive { before, key, options, conversion } in directives {
        if conversion != '%' {
            keys.push(Value::string(key.filter(|_| !options.contains('*'))?));
        }
        positional += &format!("{before}%{options}{conversion}");
    }
    let keys = program.make_array(&keys);
    Some(program.make_array(&[Value::string(&(positional + rest)), keys]))
}

/// The values with which the interpreter's `%` gives the reference's text.
fn format_values<'p>(program: &mut Program<'p>, format: &str, mut values: Vec<Value<'p>>) -> Value<'p> {
    let mut rest = values.iter_mut();
    for Directive { options, conversion, .. } in directives(format).0 {
        let last_star = rest.by_ref().take(options.matches('*').count()).last().and_then(|star| star.as_number());
        if conversion == '%' {
            continue;
        }
        let Some(value) = rest.next() else { break };
        let precision = match options.trim_end_matches(['h', 'l', 'L']).split_once('.') {
            Some((_, "*")) => last_star.unwrap_or_default(),
            Some((_, digits)) => digits.parse().unwrap_or_default(),
            None => 6.0,
        };
        if conversion == 's' {
            *value = text(program, value);
        } else if let Some(number) = value.as_number() {
            *value = Value::number(rounded(number, conversion, precision));
        }
    }
    program.make_array(&values)
}

/// The reference rounds a half away from zero, and the interpreter to the even digit.
fn rounded(number: f64, conversion: char, precision: f64) -> f64 {
    let exponent = number.abs().log10().floor();
    let (unit, places) = match conversion.to_ascii_lowercase() {
        'x' => return number.floor(),
        'f' => (1.0, precision),
        'e' => (10f64.powf(exponent), precision),
        'g' if exponent < -4.0 || exponent >= precision => (10f64.powf(exponent), precision - 1.0),
        'g' => (1.0, precision - (exponent + 1.0).max(1.0)),
        _ => return number,
    };
    let scale = 10f64.powf(places.max(0.0));
    let digits = (number.abs() / unit * scale + 0.5).floor();
    let rounded = (digits / scale * unit).copysign(number);
    // A zero would lose its sign.
    if (1.0..EXACT).contains(&digits) && rounded.is_finite() { rounded } else { number }
}
