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

fn mask(mut rest: &str) -> String {
    let mut out = String::with_capacity(rest.len() + rest.len() / 4);
    while let Some(at) = rest.find('$') {
        out.push_str(&rest[..at]);
        rest = &rest[at..];
        let source = syntax::expression(rest).map(|found| found.source).filter(|source| !source.contains('\n'));
        let source = source.unwrap_or("$");
        out.extend(swap(source, PUNCTUATION, MASKS));
        rest = &rest[source.len()..];
    }
    out + rest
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
