//! Parses YAML that is valid only once its variables are gone, such as `[${A}, ${B:?needs: a value}]`.
//!
//! Inside each expression, YAML's punctuation is swapped for Unicode noncharacters, and swapped back after parsing.

use holdfast_sdk::{Diagnostic, Node, Origin, Text, Value, yaml};

use crate::syntax;

const PUNCTUATION: [char; 7] = ['{', '}', '[', ']', ',', ':', '#'];
const MASKS: [char; 7] = ['\u{fdd0}', '\u{fdd1}', '\u{fdd2}', '\u{fdd3}', '\u{fdd4}', '\u{fdd5}', '\u{fdd6}'];

pub fn parse(file: &str, text: &str) -> Result<Vec<Node>, Diagnostic> {
    if !text.contains("${") {
        return yaml::parse(file, text);
    }
    // Most files need no masks. In a flow collection `${` is a syntax error, so that case cannot pass unnoticed.
    if !expressions(text).any(|(_, source)| ends_a_plain_scalar(source))
        && let Ok(documents) = yaml::parse(file, text)
    {
        return Ok(documents);
    }
    if !text.is_ascii()
        && let Some(at) = text.find(MASKS)
    {
        let line = text[..at].split('\n').count() as u32;
        return Err(Origin::file(file).at_line(line).error("the file holds a Unicode noncharacter (U+FDD0 to U+FDD6)"));
    }
    let mut documents = yaml::parse(file, &mask(text))
        .map_err(|fault| Diagnostic { message: swap(&fault.message, MASKS, PUNCTUATION).collect(), ..fault })?;
    documents.iter_mut().for_each(unmask);
    Ok(documents)
}

/// Each outermost expression that is on one line, with its offset.
fn expressions(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.match_indices('$').filter_map(move |(at, _)| {
        let source = (at >= end).then(|| syntax::expression(&text[at..]))??.source;
        (!source.contains('\n')).then(|| {
            end = at + source.len();
            (at, source)
        })
    })
}

fn ends_a_plain_scalar(source: &str) -> bool {
    source.as_bytes().windows(2).any(|pair| matches!(pair, [b':', b' ' | b'\t'] | [b' ' | b'\t', b'#']))
}

fn mask(text: &str) -> String {
    let (mut out, mut copied) = (String::with_capacity(text.len() + text.len() / 4), 0);
    for (at, source) in expressions(text) {
        out.push_str(&text[copied..at]);
        out.extend(swap(source, PUNCTUATION, MASKS));
        copied = at + source.len();
    }
    out + &text[copied..]
}

fn unmask(node: &mut Node) {
    let restore = |text: &mut Text| {
        if !text.is_ascii() {
            *text = swap(text, MASKS, PUNCTUATION).collect();
        }
    };
    match &mut node.value {
        Value::Scalar(scalar) => restore(&mut scalar.text),
        Value::List(items) => items.iter_mut().for_each(unmask),
        Value::Map(map) => map.entries.iter_mut().for_each(|entry| {
            restore(&mut entry.key);
            unmask(&mut entry.value);
        }),
    }
}

fn swap(text: &str, from: [char; 7], to: [char; 7]) -> impl Iterator<Item = char> {
    text.chars().map(move |c| from.iter().position(|&known| known == c).map_or(c, |at| to[at]))
}
