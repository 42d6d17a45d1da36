//! The syntax of `--set`, for one name and one value.

use holdfast_gotemplate::{Map, Value};

/// Helm's limits.
const MAX_INDEX: usize = 65536;
const MAX_KEYS: usize = 31;

enum Step {
    Key(String),
    Index(usize),
}

/// `{a,b}` is a list. Anywhere else a comma is itself, since Argo CD escapes it.
pub fn value(text: &str, is_string: bool) -> Value {
    let scalar = |text: String| match &*text.to_ascii_lowercase() {
        _ if is_string => text.into(),
        "true" => true.into(),
        "false" => false.into(),
        "null" => Value::Nil,
        digits
            if (digits == "0" || !digits.starts_with('0'))
                && let Ok(number) = digits.parse() =>
        {
            Value::int64(number)
        }
        _ => text.into(),
    };
    let Some(mut rest) = text.strip_prefix('{').and_then(|text| text.strip_suffix('}')) else {
        return scalar(until(text, &[]).0);
    };
    let mut items = Vec::new();
    loop {
        let (item, after) = until(rest, &[',']);
        items.push(scalar(item));
        let Some(after) = after.strip_prefix(',') else { return Value::list(items) };
        rest = after;
    }
}

/// The text before the first stop that has no backslash before it, and the rest from there.
fn until<'a>(text: &'a str, stops: &[char]) -> (String, &'a str) {
    let (mut out, mut chars) = (String::new(), text.char_indices());
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => out.extend(chars.next().map(|(_, escaped)| escaped)),
            _ if stops.contains(&c) => return (out, &text[at..]),
            _ => out.push(c),
        }
    }
    (out, "")
}

/// Sets `a.b[2].c`, making whatever leads to it.
pub fn put(values: &Map, path: &str, value: Value) -> Result<(), &'static str> {
    placed(values.clone().into(), &steps(path)?, value).map(drop)
}

fn steps(path: &str) -> Result<Vec<Step>, &'static str> {
    let (mut steps, mut rest) = (Vec::new(), path);
    loop {
        let key;
        (key, rest) = until(rest, &['.', '[']);
        if key.is_empty() {
            return Err("has an empty key");
        }
        steps.push(Step::Key(key));
        while let Some(inside) = rest.strip_prefix('[') {
            let index;
            (index, rest) = inside.split_once(']').ok_or("has a `[` that is not closed")?;
            steps.push(Step::Index(
                index.parse().ok().filter(|index| *index <= MAX_INDEX).ok_or("has an index that is not 0 to 65536")?,
            ));
        }
        match rest.strip_prefix('.') {
            _ if steps.len() > MAX_KEYS => return Err("is nested too deeply"),
            Some(after) => rest = after,
            None if rest.is_empty() => return Ok(steps),
            None => return Err("has text after a `]`"),
        }
    }
}

fn placed(within: Value, steps: &[Step], value: Value) -> Result<Value, &'static str> {
    match (steps, within) {
        ([], _) => Ok(value),
        ([Step::Key(_), ..], Value::Nil) => placed(Map::default().into(), steps, value),
        ([Step::Index(_), ..], Value::Nil) => placed(Value::list([]), steps, value),
        ([Step::Key(key), rest @ ..], Value::Map(map)) => {
            map.insert(key.as_str(), placed(map.get(key).unwrap_or_default(), rest, value)?);
            Ok(map.into())
        }
        ([Step::Index(index), rest @ ..], Value::List(list)) => {
            let mut items = list.to_vec();
            items.resize(items.len().max(index + 1), Value::Nil);
            // An item, unlike a key's value, gives way to a map.
            let gives_way = matches!(rest, [Step::Key(_), ..]) && items[*index].as_map().is_none();
            items[*index] = placed(if gives_way { Value::Nil } else { items[*index].clone() }, rest, value)?;
            Ok(Value::list(items))
        }
        _ => Err("leads through a value of another type"),
    }
}
