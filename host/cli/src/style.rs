//! Colours, and text that is safe for a terminal.
//!
//! Print styled text through `anstream`, which drops the styles off a terminal and under `NO_COLOR`.

use std::{borrow::Cow, fmt::Display};

use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BUSY: Style = AnsiColor::Cyan.on_default();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();

/// One line of text that anyone may have written, in a style.
pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", safe(&text.to_string()))
}

/// Text on one line, with each character that a terminal would obey spelled out, as in `\u{1b}`.
pub fn safe(text: &str) -> Cow<'_, str> {
    escape(text, &[], |c| c.escape_default().to_string())
}

/// As [`safe`], but line breaks and tabs stay.
pub fn safe_lines(text: &str) -> Cow<'_, str> {
    escape(text, &['\n', '\t'], |c| c.escape_default().to_string())
}

/// The same JSON value. Its own rules escape only some of those characters.
pub fn safe_json(json: &str) -> Cow<'_, str> {
    escape(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

fn escape<'a>(text: &'a str, allowed: &[char], spell: fn(char) -> String) -> Cow<'a, str> {
    // Those after the controls break the line, or reorder what is on it.
    let is_obeyed = |c: char| {
        (c.is_control()
            || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'))
            && !allowed.contains(&c)
    };
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    text.chars().for_each(|c| if is_obeyed(c) { escaped.push_str(&spell(c)) } else { escaped.push(c) });
    escaped.into()
}
