//! Recognises the shell's forms of `${…}`.

/// An expression that runs longer than this is taken to be unclosed, which keeps scanning linear.
const MAX_EXPRESSION: usize = 16 * 1024;

pub struct Expression<'a> {
    /// All of it, from `$` to `}`.
    pub source: &'a str,
    pub name: &'a str,
    pub form: Form<'a>,
}

pub enum Form<'a> {
    Value,
    Length,
    /// `-`, `=`, `?` or `+`. With a colon before it, an empty variable counts as unset.
    Fallback {
        operator: Fallback,
        empty_is_unset: bool,
        word: &'a str,
    },
    Case {
        upper: bool,
        all: bool,
    },
    Substring {
        offset: i64,
        length: Option<i64>,
    },
    Trim {
        end: End,
        longest: bool,
        pattern: &'a str,
    },
    Replace {
        anchor: Option<End>,
        all: bool,
        pattern: &'a str,
        with: &'a str,
    },
}

#[derive(Clone, Copy)]
pub enum Fallback {
    Default,
    Require,
    Alternative,
}

#[derive(Clone, Copy)]
pub enum End {
    Front,
    Back,
}

/// The variable name at the start of `text`; empty if there is none.
pub fn name(text: &str) -> &str {
    let end = text.bytes().position(|byte| !byte.is_ascii_alphanumeric() && byte != b'_').unwrap_or(text.len());
    if text.starts_with(|c: char| c.is_ascii_digit()) { "" } else { &text[..end] }
}

/// The expression at the start of `text`, if it is one of ours. `${1}` and `${a.b}` belong to other languages.
pub fn expression(text: &str) -> Option<Expression<'_>> {
    let inside = text.strip_prefix("${")?;
    let counted = inside.strip_prefix('#');
    let name = Some(name(counted.unwrap_or(inside))).filter(|name| !name.is_empty())?;
    let after = &counted.unwrap_or(inside)[name.len()..];
    let operation = &after[..outside_braces(after, b'}')?];
    let form = match counted {
        Some(_) => operation.is_empty().then_some(Form::Length)?,
        None => form(operation)?,
    };
    Some(Expression { source: &text[..text.len() - after.len() + operation.len() + 1], name, form })
}

/// Where `wanted` first stands outside any pair of braces.
fn outside_braces(text: &str, wanted: u8) -> Option<usize> {
    let (mut depth, mut escaped) = (0, false);
    text.bytes().take(MAX_EXPRESSION).position(|byte| {
        let found = depth == 0 && byte == wanted && !escaped;
        depth += i32::from(byte == b'{') - i32::from(byte == b'}');
        escaped = wanted == b'/' && byte == b'\\' && !escaped;
        found
    })
}

fn form(operation: &str) -> Option<Form<'_>> {
    let fallback = |symbol, empty_is_unset: bool| {
        let operator = match symbol {
            b'?' => Fallback::Require,
            b'+' => Fallback::Alternative,
            _ => Fallback::Default,
        };
        Form::Fallback { operator, empty_is_unset, word: &operation[1 + usize::from(empty_is_unset)..] }
    };
    let trim = |end, longest: bool| Form::Trim { end, longest, pattern: &operation[1 + usize::from(longest)..] };
    let replace = |anchor: Option<End>, all| {
        let rest = &operation[1 + usize::from(all || anchor.is_some())..];
        let (pattern, with) = outside_braces(rest, b'/').map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
        Form::Replace { anchor, all, pattern, with }
    };
    Some(match *operation.as_bytes() {
        [] => Form::Value,
        [b':', symbol @ (b'-' | b'=' | b'?' | b'+'), ..] => fallback(symbol, true),
        [symbol @ (b'-' | b'=' | b'?' | b'+'), ..] => fallback(symbol, false),
        [b'^'] | [b'^', b'^'] => Form::Case { upper: true, all: operation.len() == 2 },
        [b','] | [b',', b','] => Form::Case { upper: false, all: operation.len() == 2 },
        [b'#', ..] => trim(End::Front, operation.starts_with("##")),
        [b'%', ..] => trim(End::Back, operation.starts_with("%%")),
        [b'/', b'/', ..] => replace(None, true),
        [b'/', b'#', ..] => replace(Some(End::Front), false),
        [b'/', b'%', ..] => replace(Some(End::Back), false),
        [b'/', ..] => replace(None, false),
        [b':', ..] => {
            let mut numbers = operation[1..].splitn(2, ':').map(|number| number.trim().parse());
            Form::Substring { offset: numbers.next()?.ok()?, length: numbers.next().transpose().ok()? }
        }
        _ => return None,
    })
}
