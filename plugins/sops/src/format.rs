//! Reads each of sops' file formats into documents and a metadata block.

use holdfast_sdk::{
    Diagnostic, Entry, Map, Node, Origin,
    yaml::{self, Dialect},
};

/// What the names of a dotenv file's metadata start with.
pub const ENV_PREFIX: &str = "sops_";

/// Values are bound to their keys as written: `on` is not `true`.
const SOPS: Dialect = Dialect { key: |key| Some(key.text), ..Dialect::KUBECTL };

/// A binary file is JSON with the one key `data`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Json,
    Dotenv,
    Ini,
}

impl Format {
    /// By content, since a generator may give a file any name.
    pub fn of(text: &str) -> Self {
        if text.lines().any(|line| line.starts_with("sops_mac=")) {
            Self::Dotenv
        } else if text.lines().any(|line| line == "[sops]") {
            Self::Ini
        } else if text.trim_start().starts_with('{') {
            Self::Json
        } else {
            Self::Yaml
        }
    }

    pub fn parse(self, text: &str) -> Result<(Vec<Node>, Option<Node>), Diagnostic> {
        let mut documents = match self {
            Self::Yaml => yaml::parse_as(&SOPS, &Origin::default(), &quote_merge_keys(text))?,
            Self::Json => yaml::parse_as(&SOPS, &Origin::default(), text)?,
            Self::Dotenv => vec![dotenv(text)?],
            Self::Ini => vec![ini(text)?],
        };
        // Every document has a copy of the block, and the first counts.
        let blocks = documents.iter_mut().rev().filter_map(|document| document.as_map_mut()?.remove("sops"));
        let block = blocks.fold(None, |_, earlier| Some(earlier));
        Ok((documents, block))
    }
}

/// To sops `<<` is a key like any other, and the values below it are bound to it.
fn quote_merge_keys(text: &str) -> String {
    const MERGE: &str = "!!merge <<:";
    let is_merge = |line: &str| line.trim_start_matches([' ', '-']).starts_with(MERGE);
    let quote = |line: &str| if is_merge(line) { line.replacen(MERGE, "'<<':", 1) } else { line.to_owned() };
    text.split_inclusive('\n').map(quote).collect()
}

fn at(line: u32) -> Origin {
    Origin::default().at_line(line)
}

fn entry(key: &str, value: &str, line: u32) -> Entry {
    Entry::new(key, Node::from(value).with_origin(at(line)))
}

fn dotenv(text: &str) -> Result<Node, Diagnostic> {
    let (mut values, mut block) = (Map::default(), Map::default());
    for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
        let (key, value) = line.split_once('=').ok_or_else(|| at(number).error("expected KEY=VALUE"))?;
        let (map, key) = key.strip_prefix(ENV_PREFIX).map_or((&mut values, key), |key| (&mut block, key));
        map.entries.push(entry(key, &value.replace("\\n", "\n"), number));
    }
    // First, so that it is not a variable named `sops` that gets taken for the block.
    values.entries.insert(0, Entry::new("sops", block.into()));
    Ok(values.into())
}

/// INI as sops writes it: comments have lines to themselves, and values that need it are quoted.
fn ini(text: &str) -> Result<Node, Diagnostic> {
    let (mut sections, mut section) = (Vec::new(), ("DEFAULT", Map::default()));
    let mut lines = text.lines().zip(1..);
    while let Some((line, number)) = lines.next() {
        let line = line.trim_start();
        if line.is_empty() || line.starts_with([';', '#']) {
            continue;
        }
        if let Some(name) = within(line.trim_end(), "[", "]") {
            sections.push(std::mem::replace(&mut section, (name, Map::default())));
            continue;
        }
        let quoted_key = ["\"\"\"", "`"].into_iter().find_map(|quote| line.strip_prefix(quote)?.split_once(quote));
        let pair = match quoted_key {
            Some((key, rest)) => rest.split_once('=').map(|(_, value)| (key, value)),
            None => line.split_once('='),
        };
        let (key, value) = pair.ok_or_else(|| at(number).error("expected KEY = VALUE"))?;
        let mut value = value.trim_start().to_owned();
        while value.strip_prefix("\"\"\"").is_some_and(|open| !open.trim_end().ends_with("\"\"\"")) {
            value.extend(["\n", lines.next().ok_or_else(|| at(number).error("a `\"\"\"` is not closed"))?.0]);
        }
        let value = value.trim_end();
        let unquoted = ["\"\"\"", "`", "\""].into_iter().find_map(|quote| within(value, quote, quote));
        section.1.entries.push(entry(key.trim_end(), unquoted.unwrap_or(value), number));
    }
    sections.push(section);
    Ok(Map { entries: sections.into_iter().map(|(name, keys)| Entry::new(name, keys.into())).collect() }.into())
}

fn within<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    text.strip_prefix(open)?.strip_suffix(close)
}
