//! The part of kubectl's JSONPath that picks values out of a secret.

use serde_json::Value as Json;

use crate::cause::Cause;

type Parsed<T> = Result<T, &'static str>;

const UNSUPPORTED: &str = "only .key, ['key'], ..key, *, [N], [N:M], [?(@.key==value)], != and {'text'} are supported";

pub struct Template(Vec<Piece>);

enum Piece {
    Text(String),
    Path(Vec<Step>),
}

enum Step {
    Key(String),
    Children,
    /// The value itself and all below it.
    Descendants,
    Index(isize),
    Slice(Option<isize>, Option<isize>),
    Filter {
        path: Vec<Step>,
        value: Json,
        wants_equal: bool,
    },
}

impl Template {
    pub fn parse(mut rest: &str) -> Parsed<Self> {
        let mut pieces = Vec::new();
        while let Some((text, open)) = rest.split_once('{') {
            let (inside, after) = until(open, '}').ok_or("a `{` is not closed")?;
            let inside = inside.trim();
            pieces.push(Piece::Text(text.to_owned()));
            pieces.push(match unquote(inside) {
                Some(text) => Piece::Text(text),
                None => Piece::Path(steps(inside)?),
            });
            rest = after;
        }
        if pieces.is_empty() {
            return Err("the expression needs braces, as in {.key}");
        }
        pieces.push(Piece::Text(rest.to_owned()));
        Ok(Self(pieces))
    }

    /// Several matches are joined by spaces; all but strings are written as JSON.
    pub fn print(&self, root: &Json) -> Result<String, Cause> {
        let show = |json: &Json| json.as_str().map_or_else(|| json.to_string(), str::to_owned);
        let print = |piece: &Piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Path(steps) => Ok(select(steps, root)?.into_iter().map(show).collect::<Vec<_>>().join(" ")),
        };
        self.0.iter().map(print).collect()
    }
}

/// Splits at the first `end` that is outside quotes and brackets.
fn until(text: &str, end: char) -> Option<(&str, &str)> {
    let (mut quote, mut is_escaped, mut depth) = (None, false, 0);
    for (at, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            _ if quote.is_some() => quote = quote.filter(|&open| open != c),
            '"' | '\'' => quote = Some(c),
            _ if c == end && depth == 0 => return Some((&text[..at], &text[at + 1..])),
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn unquote(text: &str) -> Option<String> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let mut chars = text[1..].strip_suffix(quote)?.chars();
    let mut out = String::new();
    while let Some(c) = chars.next() {
        out.push(match c {
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other if other.is_alphanumeric() => return None,
                other => other,
            },
            _ if c == quote => return None,
            _ => c,
        });
    }
    Some(out)
}

fn steps(text: &str) -> Parsed<Vec<Step>> {
    let mut rest = text.strip_prefix(['$', '@']).unwrap_or(text);
    let mut steps = Vec::new();
    while !rest.is_empty() {
        if let Some(open) = rest.strip_prefix('[') {
            let (inside, after) = until(open, ']').ok_or("a `[` is not closed")?;
            steps.push(subscript(inside.trim()).ok_or(UNSUPPORTED)?);
            rest = after;
            continue;
        }
        rest = rest.strip_prefix('.').ok_or(UNSUPPORTED)?;
        if let Some(after) = rest.strip_prefix('.') {
            steps.push(Step::Descendants);
            rest = after;
        }
        let ends = |&(at, c): &(usize, char)| ".[], ".contains(c) && !rest[..at].ends_with('\\');
        let (name, after) = rest.split_at(rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at));
        match name {
            "" => {}
            "*" => steps.push(Step::Children),
            _ => steps.push(Step::Key(name.replace('\\', ""))),
        }
        rest = after;
    }
    Ok(steps)
}

fn subscript(text: &str) -> Option<Step> {
    if text == "*" {
        return Some(Step::Children);
    }
    if let Some(key) = unquote(text) {
        return Some(Step::Key(key));
    }
    if let Some(test) = text.strip_prefix("?(") {
        let (left, right) = until(test.strip_suffix(')')?, '=')?;
        let (left, right, wants_equal) = match left.strip_suffix('!') {
            Some(left) => (left, right.trim(), false),
            None => (left, right.strip_prefix('=')?.trim(), true),
        };
        let value = unquote(right).map(Json::from).or_else(|| right.parse().ok())?;
        // Filters within filters would let a manifest choose the depth of the stack.
        let path = steps(Some(left.trim()).filter(|left| !left.contains("?("))?).ok()?;
        return Some(Step::Filter { path, value, wants_equal });
    }
    let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
    match text.split_once(':') {
        Some((from, to)) => Some(Step::Slice(bound(from)?, bound(to)?)),
        None => text.parse().ok().map(Step::Index),
    }
}

/// Finding nothing is a fault, so that no field gets an empty password.
fn select<'a>(steps: &[Step], root: &'a Json) -> Result<Vec<&'a Json>, Cause> {
    let found = steps.iter().fold(vec![root], |from, step| from.into_iter().flat_map(|json| step.take(json)).collect());
    if found.is_empty() { Err(Cause::NoMatch) } else { Ok(found) }
}

impl Step {
    fn take<'a>(&self, json: &'a Json) -> Vec<&'a Json> {
        let items = json.as_array().map_or(&[][..], Vec::as_slice);
        let position = |at: isize| if at < 0 { items.len().checked_add_signed(at) } else { Some(at as usize) };
        match self {
            Self::Key(key) => Vec::from_iter(json.get(key)),
            Self::Children => items.iter().chain(json.as_object().into_iter().flat_map(|map| map.values())).collect(),
            Self::Descendants => {
                let below = Self::Children.take(json).into_iter().flat_map(|child| self.take(child));
                std::iter::once(json).chain(below).collect()
            }
            Self::Index(at) => Vec::from_iter(position(*at).and_then(|at| items.get(at))),
            Self::Slice(from, to) => {
                let bounds = from.map_or(Some(0), position).zip(to.map_or(Some(items.len()), position));
                bounds.and_then(|(from, to)| items.get(from..to)).into_iter().flatten().collect()
            }
            Self::Filter { path, value, wants_equal } => {
                let passes = |item: &&Json| select(path, item).is_ok_and(|found| (found[0] == value) == *wants_equal);
                items.iter().filter(passes).collect()
            }
        }
    }
}
