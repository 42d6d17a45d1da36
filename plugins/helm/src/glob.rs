//! Patterns for paths, in which `*` stays within a folder, `**` does not, and `{a,b}` is either.

use regex_lite::Regex;

pub struct Glob {
    /// What every match starts with. Most paths fail here, which spares the regex.
    prefix: String,
    regex: Regex,
}

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub const SPECIAL: [char; 5] = ['*', '?', '[', '{', '\\'];

impl Glob {
    pub fn new(pattern: &str) -> Option<Self> {
        let (mut regex, mut braces) = (String::from("(?s)^"), 0);
        let mut rest = pattern.chars().peekable();
        while let Some(c) = rest.next() {
            match c {
                '*' if rest.next_if_eq(&'*').is_some() => regex += ".*",
                '*' => regex += "[^/]*",
                '?' => regex += "[^/]",
                '{' => (regex, braces) = (regex + "(?:", braces + 1),
                '}' if braces > 0 => (regex, braces) = (regex + ")", braces - 1),
                ',' if braces > 0 => regex.push('|'),
                '[' => {
                    regex += if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" };
                    while let Some(member) = rest.next_if(|&c| c != ']') {
                        regex += &if member == '-' { member.to_string() } else { literal(member) };
                    }
                    regex.push(rest.next()?);
                }
                '\\' => regex += &literal(rest.next()?),
                _ => regex += &literal(c),
            }
        }
        let prefix = pattern.split(SPECIAL).next().unwrap_or("").to_owned();
        Some(Self { prefix, regex: Regex::new(&(regex + "$")).ok()? })
    }

    pub fn matches(&self, path: &str) -> bool {
        path.starts_with(&self.prefix) && self.regex.is_match(path)
    }
}

fn literal(c: char) -> String {
    regex_lite::escape(c.encode_utf8(&mut [0; 4]))
}
