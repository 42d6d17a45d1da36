//! Scalars as go-yaml writes them.

use super::Time;
use crate::Resolved;

pub fn float(number: f64) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            ".nan"
        } else if number > 0.0 {
            ".inf"
        } else {
            "-.inf"
        }
        .to_owned();
    }
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((digits, power)) if !(-4..6).contains(&power) => format!("{digits}e{power:+03}"),
        _ => number.to_string(),
    }
}

/// Where a string stands: the column of its key or dash, and the column for the lines of a block.
#[derive(Clone, Copy)]
pub struct Columns {
    pub parent: usize,
    pub block: usize,
}

/// The text for the value's own line, and the lines that go below it, as version 3 writes them.
pub fn string(text: &str, columns: Columns) -> (String, String) {
    let is_printable = text.chars().all(|c| matches!(c, '\n' | '\t') || printable(c));
    let head = if text.contains('\n') {
        if is_printable && !text.ends_with(' ') && !text.contains(" \n") && !text.starts_with('\t') {
            return block(text, columns);
        }
        double_quoted(text)
    } else if !is_printable || text.contains('\t') || looks_typed(text) {
        double_quoted(text)
    } else if looks_like_syntax(text) {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        text.to_owned()
    };
    (head, String::new())
}

pub fn printable(c: char) -> bool {
    matches!(c, ' '..='~' | '\u{a0}'..='\u{fffd}') && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}')
}

/// Whether the text, unquoted, would be read as something other than a string.
pub fn looks_typed(text: &str) -> bool {
    let is_base_60 = text.split_once(':').is_some_and(|(first, rest)| {
        let is_sixtieth = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok_and(|number| number < 60);
        first.parse::<i64>().is_ok() && rest.split('.').next().is_some_and(|whole| whole.split(':').all(is_sixtieth))
    });
    is_base_60 || Time::parse(text).is_some() || !matches!(Resolved::of_plain(text), Resolved::Str(_))
}

/// Whether one line of text, unquoted, would be read as more than a scalar.
pub fn looks_like_syntax(text: &str) -> bool {
    text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || text.ends_with([' ', ':'])
        || matches!(text, "-" | "?")
        || ["- ", "? ", "---", "..."].iter().any(|start| text.starts_with(start))
        || text.contains(": ")
        || text.contains(" #")
}

/// The header and the lines of a `|` block.
pub fn block(text: &str, columns: Columns) -> (String, String) {
    let hint = if text.starts_with([' ', '\n']) { (columns.block - columns.parent).to_string() } else { String::new() };
    let ending = match text.strip_suffix('\n') {
        None => "-",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+",
        Some(_) => "",
    };
    let margin = " ".repeat(columns.block);
    let lines = text.split_terminator('\n').flat_map(|line| [if line.is_empty() { "" } else { &margin }, line, "\n"]);
    (format!("|{hint}{ending}"), lines.collect())
}

pub fn double_quoted(text: &str) -> String {
    const NAMED: &str = "\"\\\0\x07\x08\t\n\x0b\x0c\r\x1b\u{85}\u{2028}\u{2029}";
    const NAMES: &str = "\"\\0abtnvfreNLP";
    let escape = |c: char| match NAMED.chars().zip(NAMES.chars()).find(|&(named, _)| named == c) {
        Some((_, name)) => format!("\\{name}"),
        None if printable(c) => c.to_string(),
        None if c <= '\u{ff}' => format!("\\x{:02X}", u32::from(c)),
        None if c <= '\u{ffff}' => format!("\\u{:04X}", u32::from(c)),
        None => format!("\\U{:08X}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
