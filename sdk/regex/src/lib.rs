//! Go's regular expressions, respelled where Rust's syntax differs.

use std::{cell::RefCell, collections::HashMap, rc::Rc};

pub use regex_lite::Regex;
use regex_lite::{Error, RegexBuilder};

/// What a compiled pattern may take where a sandbox bounds the total.
pub const MAX_BYTES: usize = 10 << 20;

pub fn compile(pattern: &str, max_bytes: usize) -> Result<Regex, Error> {
    RegexBuilder::new(&respelled(pattern)).size_limit(max_bytes).build()
}

/// Compiles each pattern once.
pub struct Regexes {
    compiled: RefCell<HashMap<String, Rc<Regex>>>,
    max_bytes: usize,
}

impl Regexes {
    /// It refuses a pattern that compiles to more than `max_bytes`.
    pub fn new(max_bytes: usize) -> Self {
        Self { compiled: RefCell::default(), max_bytes }
    }

    pub fn get(&self, pattern: &str) -> Result<Rc<Regex>, String> {
        if let Some(regex) = self.compiled.borrow().get(pattern) {
            return Ok(regex.clone());
        }
        let regex = compile(pattern, self.max_bytes);
        let regex = Rc::new(regex.map_err(|why| format!("the pattern `{pattern}` is refused: {why}"))?);
        self.compiled.borrow_mut().insert(pattern.to_owned(), regex.clone());
        Ok(regex)
    }
}

pub fn has_unicode_class(pattern: &str) -> bool {
    pattern.contains(r"\p") || pattern.contains(r"\P")
}

fn respelled(pattern: &str) -> String {
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some(c) = take(&mut rest) {
        match c {
            '\\' if let Some(quoted) = rest.strip_prefix('Q') => {
                let literal;
                (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
                out += &regex_lite::escape(literal);
            }
            '\\' => match escape(&mut rest) {
                Member::Set(members) => out.extend(["[", &members, "]"]),
                Member::One(text) => out += &text,
            },
            '[' => class(&mut rest, &mut out),
            // A brace that starts no count is itself.
            '{' if !starts_with_count(rest) => out += r"\{",
            _ => out.push(c),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    rest.chars().next().inspect(|c| *rest = &rest[c.len_utf8()..])
}

fn starts_with_count(text: &str) -> bool {
    let Some((count, _)) = text.split_once('}') else { return false };
    let (least, most) = count.split_once(',').unwrap_or((count, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

enum Member {
    One(String),
    /// What would stand between a class's brackets.
    Set(String),
}

/// What follows a backslash.
fn escape(rest: &mut &str) -> Member {
    let Some(c) = take(rest) else { return Member::One("\\".to_owned()) };
    match c {
        'd' | 'D' | 'w' | 'W' | 's' | 'S' => Member::Set(format!("\\{c}")),
        'p' if let Some((name, after)) = class_name(rest)
            && let Some(members) = unicode_class(name) =>
        {
            *rest = after;
            Member::Set(members)
        }
        '<' | '>' => Member::One(c.to_string()),
        _ => Member::One(format!("\\{c}")),
    }
}

fn class_name(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('{').map_or_else(|| text.split_at_checked(1), |braced| braced.split_once('}'))
}

/// The library has no Unicode tables, so the common classes are spelled out from the standard library's.
fn unicode_class(name: &str) -> Option<String> {
    let is_member: fn(char) -> bool = match name {
        "L" => |c| c.is_alphabetic() && !c.is_numeric(),
        "Lu" => char::is_uppercase,
        "Ll" => char::is_lowercase,
        "N" => char::is_numeric,
        _ => return None,
    };
    let (mut members, mut is_inside) = (String::new(), false);
    for c in '\0'..='\u{d7ff}' {
        if is_member(c) != is_inside {
            members += &if is_inside { format!("-\\x{{{:x}}}", u32::from(c) - 1) } else { c.to_string() };
            is_inside = !is_inside;
        }
    }
    Some(members)
}

/// In Go's classes `[`, `&&` and `~~` mean nothing, nor does a dash that makes no range.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    let (start, mut can_start_range) = (out.len(), false);
    let mut ends_range = false;
    while let Some(c) = take(rest) {
        let member = match c {
            ']' if out.len() > start => return out.push(']'),
            '[' if let Some((name, after)) = rest.strip_prefix(':').and_then(|named| named.split_once(":]")) => {
                *rest = after;
                Member::Set(format!("[:{name}:]"))
            }
            '-' if can_start_range && !rest.starts_with(']') => {
                out.push('-');
                (can_start_range, ends_range) = (false, true);
                continue;
            }
            '\\' => escape(rest),
            '[' | ']' | '&' | '~' | '-' | '^' => Member::One(format!("\\{c}")),
            _ => Member::One(c.to_string()),
        };
        can_start_range = !std::mem::take(&mut ends_range) && matches!(member, Member::One(_));
        let (Member::One(text) | Member::Set(text)) = member;
        *out += &text;
    }
}
