//! Kubernetes' label selectors, as text: `tier=web,env in (dev,test),!legacy`.

use std::cmp::Ordering;

use holdfast_sdk::{Node, Text};

use crate::{Result, fields::Located, scalars::raw};

pub struct Requirements(Vec<(Text, Test)>);

enum Test {
    Present(bool),
    In(Vec<Text>),
    NotIn(Vec<Text>),
    Compares(Ordering, i64),
}

impl Requirements {
    pub fn parse(selector: &Located) -> Result<Self> {
        if selector.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut in_brackets = false;
        let parts = selector.split(|c| {
            in_brackets = c == '(' || (in_brackets && c != ')');
            c == ',' && !in_brackets
        });
        let parsed = parts.map(str::trim).map(|part| {
            requirement(part).ok_or_else(|| selector.error(format!("`{part}` is not valid in a label selector")))
        });
        parsed.collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Tests an object's `labels` or `annotations`.
    pub fn hold(&self, object: &Node, marks: &str) -> bool {
        self.0.iter().all(|(key, test)| {
            let value = object.at(&["metadata", marks, key]).map(raw);
            let is_in = |values: &[Text]| values.iter().any(|other| Some(other.as_str()) == value);
            match test {
                Test::Present(wanted) => value.is_some() == *wanted,
                Test::In(values) => is_in(values),
                Test::NotIn(values) => !is_in(values),
                Test::Compares(order, limit) => {
                    value.and_then(|value| value.parse::<i64>().ok()).is_some_and(|value| value.cmp(limit) == *order)
                }
            }
        })
    }
}

fn requirement(text: &str) -> Option<(Text, Test)> {
    if let Some(key) = text.strip_prefix('!') {
        return Some((valid_key(key.trim())?, Test::Present(false)));
    }
    let (key, rest) =
        text.split_at(text.find(|c: char| c.is_whitespace() || "=!<>(".contains(c)).unwrap_or(text.len()));
    let rest = rest.trim_start();
    let operator = ["==", "=", "!=", ">", "<", "in", "notin"].into_iter().find(|operator| rest.starts_with(operator));
    let operand = rest[operator.map_or(0, str::len)..].trim();
    let set = || operand.strip_prefix('(')?.strip_suffix(')')?.split(',').map(valid_value).collect::<Option<_>>();
    let test = match operator {
        None => rest.is_empty().then_some(Test::Present(true))?,
        Some("in") => Test::In(set()?),
        Some("notin") => Test::NotIn(set()?),
        Some(">") => Test::Compares(Ordering::Greater, valid_value(operand)?.parse().ok()?),
        Some("<") => Test::Compares(Ordering::Less, valid_value(operand)?.parse().ok()?),
        Some("!=") => Test::NotIn(vec![valid_value(operand)?]),
        Some(_) => Test::In(vec![valid_value(operand)?]),
    };
    Some((valid_key(key)?, test))
}

fn valid_key(key: &str) -> Option<Text> {
    let (domain, name) = key.split_once('/').unwrap_or(("x", key));
    let is_label = |label: &str| is_name(label) && !label.contains(|c: char| c == '_' || c.is_ascii_uppercase());
    (is_name(name) && domain.split('.').all(is_label)).then(|| key.into())
}

fn valid_value(value: &str) -> Option<Text> {
    Some(value.trim()).filter(|value| value.is_empty() || is_name(value)).map(Text::from)
}

fn is_name(text: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    text.len() <= 63
        && text.starts_with(alphanumeric)
        && text.ends_with(alphanumeric)
        && text.chars().all(|c| alphanumeric(c) || "-_.".contains(c))
}
