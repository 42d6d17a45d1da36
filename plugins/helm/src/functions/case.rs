//! Upper and lower case, and the styles of names.

use super::{Function, ok};

pub const FUNCTIONS: &[Function] = &[
    ("upper", "s", |c| ok(recase(c.str(0), |_, c| upper(c)))),
    ("lower", "s", |c| ok(recase(c.str(0), |_, c| lower(c)))),
    ("title", "s", |c| ok(recase(c.str(0), |before, c| if ends_word(before) { upper(c) } else { c }))),
    ("untitle", "s", |c| ok(recase(c.str(0), |before, c| if before.is_whitespace() { lower(c) } else { c }))),
    ("swapcase", "s", |c| ok(recase(c.str(0), |_, c| if c.is_uppercase() { lower(c) } else { upper(c) }))),
    ("camelcase", "s", |c| ok(pascal(c.str(0)))),
    ("snakecase", "s", |c| ok(joined(c.str(0), '_'))),
    ("kebabcase", "s", |c| ok(joined(c.str(0), '-'))),
];

/// Go maps one character to one, so `ß` stays.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

/// Maps each character, given the one before it.
fn recase(text: &str, map: fn(char, char) -> char) -> String {
    let mut before = ' ';
    text.chars().map(|c| map(std::mem::replace(&mut before, c), c)).collect()
}

fn ends_word(c: char) -> bool {
    if c.is_ascii() { !c.is_ascii_alphanumeric() && c != '_' } else { c.is_whitespace() }
}

fn is_connector(c: char) -> bool {
    matches!(c, '-' | '_') || c.is_whitespace()
}

/// Drops the one connector before each word but the first, and lowers the capitals that follow a word's first.
fn pascal(text: &str) -> String {
    let body = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - body.len()].to_owned();
    for (at, piece) in body.split(is_connector).enumerate() {
        let start = piece.as_ptr().addr() - body.as_ptr().addr();
        let mut rest = piece.chars();
        let Some(first) = rest.next() else {
            out.extend(body[..start].chars().next_back().filter(|_| at > 0));
            continue;
        };
        out.push(upper(first));
        let mut is_shouting = first.is_uppercase();
        out.extend(rest.map(|c| {
            is_shouting &= c.is_uppercase();
            if is_shouting { lower(c) } else { c }
        }));
    }
    out
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Capital,
    Letter,
    Digit,
    Other,
}

fn class(c: char) -> Class {
    match c {
        _ if is_connector(c) => Class::Connector,
        _ if c.is_ascii_punctuation() && !"$+<=>^`|~".contains(c) => Class::Punctuation,
        _ if c.is_uppercase() => Class::Capital,
        _ if c.is_alphabetic() && !('\u{3400}'..='\u{9fcc}').contains(&c) => Class::Letter,
        _ if c.is_numeric() => Class::Digit,
        _ => Class::Other,
    }
}

/// `HTTPServer` is `http_server`. Digits end a word, as in `bld4_floor`, unless small letters follow: `http_2xx`.
fn joined(text: &str, connector: char) -> String {
    use Class::{Capital, Connector, Digit, Letter, Punctuation};
    let classes: Vec<_> = text.chars().map(class).collect();
    let (mut out, mut before, mut is_after_digits) = (String::new(), Connector, false);
    for (at, c) in text.chars().enumerate() {
        let class = classes[at];
        let starts_word = match (before, class) {
            (Connector | Punctuation, _) | (_, Connector | Punctuation) | (Capital, Letter) => false,
            (Capital, Capital) => classes.get(at + 1) == Some(&Letter),
            (_, Letter | Digit) if is_after_digits => false,
            (_, Digit) => classes[at..].iter().find(|&&next| next != Digit) == Some(&Letter),
            _ => before != class,
        };
        out.extend(starts_word.then_some(connector));
        out.push(if class == Connector { connector } else { lower(c) });
        (before, is_after_digits) = (class, class == Digit || is_after_digits && class == Letter);
    }
    out
}
