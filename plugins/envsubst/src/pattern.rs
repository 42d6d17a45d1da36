//! The shell's patterns, as `${V#pattern}` and `${V/pattern/text}` use them.

use crate::syntax::End;

pub enum Pattern {
    Literal(String),
    Glob {
        whole: glob::Pattern,
        /// Matches a text if `whole` matches any start of it.
        start: glob::Pattern,
    },
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, String> {
        let (mut literal, mut glob, mut wild) = (String::new(), String::new(), false);
        let mut chars = text.chars();
        while let Some(c) = chars.next() {
            match c {
                '\\' => {
                    let escaped = chars.next().unwrap_or(c);
                    literal.push(escaped);
                    glob += &glob::Pattern::escape(&escaped.to_string());
                }
                '*' if glob.ends_with('*') => {}
                '^' if glob.ends_with('[') => glob.push('!'),
                _ => {
                    wild |= matches!(c, '*' | '?' | '[');
                    literal.push(c);
                    glob.push(c);
                }
            }
        }
        if !wild {
            return Ok(Self::Literal(literal));
        }
        let compile = |glob: &str| {
            glob::Pattern::new(glob).map_err(|why| format!("`{text}` is not a valid pattern: {}", why.msg))
        };
        Ok(Self::Glob { whole: compile(&glob)?, start: compile(&format!("{}*", glob.trim_end_matches('*')))? })
    }

    /// What is left of `value` once a match is taken from one end.
    pub fn strip<'a>(&self, value: &'a str, end: End, longest: bool) -> Option<&'a str> {
        let glob = match (self, end) {
            (Self::Literal(text), End::Front) => return value.strip_prefix(text),
            (Self::Literal(text), End::Back) => return value.strip_suffix(text),
            // This spares trying each cut, which `replace` would do at each character.
            (Self::Glob { start, .. }, End::Front) if !start.matches(value) => return None,
            (Self::Glob { whole, .. }, _) => whole,
        };
        let mut cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
        let remainder = |(front, back): (&'a str, &'a str)| match end {
            End::Front => glob.matches(front).then_some(back),
            End::Back => glob.matches(back).then_some(front),
        };
        if longest == matches!(end, End::Front) { cuts.rev().find_map(remainder) } else { cuts.find_map(remainder) }
    }

    /// Replaces the first match, or all of them.
    pub fn replace(&self, value: &str, with: &str, all: bool) -> String {
        let (mut out, mut rest) = (String::new(), value);
        while let Some(c) = rest.chars().next() {
            match self.strip(rest, End::Front, true).filter(|after| after.len() < rest.len()) {
                Some(after) if !all => return out + with + after,
                Some(after) => (out, rest) = (out + with, after),
                None => {
                    out.push(c);
                    rest = &rest[c.len_utf8()..];
                }
            }
        }
        out
    }
}
