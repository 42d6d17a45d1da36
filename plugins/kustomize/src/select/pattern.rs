//! Go's regular expressions. Nearly all that people write are plain names, which need no compiling.

use holdfast_regex::Regex;
use holdfast_sdk::{Diagnostic, Text};

use crate::Result;

pub enum Pattern {
    /// Matches anything.
    Unset,
    /// ASCII text with no special character but `.`.
    Simple(Text),
    Regex(Regex),
}

impl Pattern {
    /// A pattern for the whole of a text.
    pub fn whole(pattern: &str) -> Result<Self> {
        if pattern.is_empty() { Ok(Self::Unset) } else { Self::within("^(?:", pattern, ")$") }
    }

    /// `before` and `after` are used only if the pattern has to be compiled.
    pub fn within(before: &str, pattern: &str, after: &str) -> Result<Self> {
        if pattern.bytes().all(|byte| byte.is_ascii() && !br"\+*?()|[]{}^$".contains(&byte)) {
            return Ok(Self::Simple(pattern.into()));
        }
        let regex = holdfast_regex::compile(&[before, pattern, after].concat(), holdfast_regex::MAX_BYTES);
        regex.map(Self::Regex).map_err(|why| Diagnostic::new(format!("`{pattern}` is not a regular expression: {why}")))
    }

    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Simple(text) if !text.contains('.') => Some(text),
            _ => None,
        }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.starts(text, str::is_empty)
    }

    /// Whether a simple pattern matches the start of a text and leaves a fitting rest, or a compiled one matches.
    pub fn starts(&self, text: &str, fits: impl Fn(&str) -> bool) -> bool {
        match self {
            Self::Unset => true,
            Self::Regex(regex) => regex.is_match(text),
            Self::Simple(pattern) => {
                let mut rest = text.chars();
                let same = |byte, c| c == char::from(byte) || (byte == b'.' && c != '\n');
                pattern.bytes().all(|byte| rest.next().is_some_and(|c| same(byte, c))) && fits(rest.as_str())
            }
        }
    }

    pub fn occurs_in(&self, text: &str) -> bool {
        match self {
            Self::Simple(pattern) if !pattern.is_empty() => {
                text.char_indices().any(|(at, _)| self.starts(&text[at..], |_| true))
            }
            _ => self.starts(text, |_| true),
        }
    }
}
