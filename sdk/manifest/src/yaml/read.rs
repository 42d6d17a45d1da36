//! Builds nodes from the parser's events, reading YAML as kubectl does.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use compact_str::ToCompactString;
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StrInput, StructureStyle, Tag};

use crate::{Diagnostic, Entry, MAX_DEPTH, Map, Node, Origin, Resolved, Scalar, Text, Value};

/// How much anchors and aliases may copy in one file, in nodes; 32 bytes of text count as one.
const MAX_COPIED: usize = 2_000_000;

/// Each repair reads the file again.
const MAX_REPAIRS: usize = 50;

/// A file's bytes as text, without its byte-order mark.
pub fn decode<'a>(file: &str, bytes: &'a [u8]) -> Result<&'a str, Diagnostic> {
    str::from_utf8(bytes).map(|text| text.trim_start_matches('\u{feff}')).map_err(|fault| {
        let line = bytes[..fault.valid_up_to()].split(|&byte| byte == b'\n').count();
        Origin::file(file).at_line(line as u32).error("the file is not UTF-8; save it again as UTF-8")
    })
}

/// As [`decode`], without a copy.
pub fn into_text(file: &str, bytes: Vec<u8>) -> Result<String, Diagnostic> {
    match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => Ok(text),
        other => decode(file, &other.map_or_else(|fault| fault.into_bytes(), String::into_bytes)).map(str::to_owned),
    }
}

/// The points on which the YAML readers of Kubernetes' tools differ.
pub struct Dialect {
    /// Leaves a key that appears twice for the caller to deal with.
    pub keeps_repeated_keys: bool,
    /// A map's own keys win over those that `<<` brings, wherever they stand.
    pub merges_yield: bool,
    /// Supplies the newline that a file's last line lacks, which counts in a block scalar.
    pub ends_last_line: bool,
    /// The key that a scalar makes, if it may be one.
    pub key: fn(Scalar) -> Option<Text>,
    /// Adjusts each scalar that stands inside `[]` or `{}`.
    pub in_brackets: fn(&mut Scalar),
    /// Adjusts each scalar that is written with `>`.
    pub folded: fn(&mut Scalar),
}

impl Dialect {
    pub const KUBECTL: Self = Self {
        keeps_repeated_keys: false,
        merges_yield: false,
        ends_last_line: true,
        key: json_key,
        in_brackets: |_| {},
        folded: |_| {},
    };
}

/// Reads every document of a YAML or JSON file, leaving out the empty ones.
///
/// A key that appears twice is refused: it usually means a missing `---`, which would lose an object.
pub fn parse(file: &str, text: &str) -> Result<Vec<Node>, Diagnostic> {
    parse_as(&Dialect::KUBECTL, &Origin::file(file), text)
}

/// As [`parse`], for text whose first line is at `start`.
pub fn parse_as(dialect: &Dialect, start: &Origin, text: &str) -> Result<Vec<Node>, Diagnostic> {
    super::quick::parse(dialect, start, text).map_or_else(|| parse_fully(dialect, start, text), Ok)
}

pub(super) fn parse_fully(dialect: &Dialect, start: &Origin, text: &str) -> Result<Vec<Node>, Diagnostic> {
    let mut text = Cow::from(text);
    for _ in 0..MAX_REPAIRS {
        match documents(dialect, start, &text) {
            Err(fault) => text = repaired(dialect, &text).ok_or(fault)?.into(),
            documents => return documents,
        }
    }
    documents(dialect, start, &text).map_err(|mut fault| {
        if repaired(dialect, &text).is_some() {
            fault.message += &format!("; only {MAX_REPAIRS} such slips in a file are passed over");
        }
        fault
    })
}

fn parser<'a>(dialect: &Dialect, text: &'a str) -> Parser<'a, StrInput<'a>> {
    let options = granit_parser::options! {
        block_scalar_indent_at_least_one: true,
        block_scalar_eof_without_line_feed: !dialect.ends_last_line,
    };
    Parser::new_from_str_with_options(text, options)
}

/// Mends the first fault, if it is one that Kubernetes' tools allow: `"a"# comment`, or `"it\'s"`.
fn repaired(dialect: &Dialect, text: &str) -> Option<String> {
    let fault = parser(dialect, text).find_map(Result::err)?;
    let (before, after) = text.split_at_checked(fault.marker().byte_offset()?)?;
    match fault.kind() {
        ErrorKind::CommentNotSeparated => Some([before, &after.replacen('#', " #", 1)].concat()),
        ErrorKind::UnknownQuotedScalarEscape => {
            let is_escape = |at: &usize| after[..*at].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 0;
            let at = after.match_indices("\\'").map(|(at, _)| at).find(is_escape)?;
            Some([before, &after[..at], &after[at + 1..]].concat())
        }
        _ => None,
    }
}

fn documents(dialect: &Dialect, start: &Origin, text: &str) -> Result<Vec<Node>, Diagnostic> {
    let mut reader = Reader {
        parser: parser(dialect, text),
        dialect,
        file: start.clone(),
        lines_before: start.line.saturating_sub(1),
        brackets: 0,
        anchors: HashMap::new(),
        copied: 0,
    };
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => return Ok(documents),
            (event, line) if event.is_node() => {
                documents.extend(Some(reader.node(event, line, 0)?).filter(|document| !document.is_null()));
            }
            _ => {}
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    dialect: &'a Dialect,
    file: Origin,
    lines_before: u32,
    /// How many `[` and `{` are open.
    brackets: usize,
    anchors: HashMap<usize, Node>,
    copied: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, u32), Diagnostic> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.lines_before + span.start.line() as u32)),
            Some(Err(fault)) => Err(self.syntax_error(&fault)),
            None => Err(self.file.error("invalid YAML: the file ends too early")),
        }
    }

    fn syntax_error(&self, fault: &ScanError) -> Diagnostic {
        let origin = self.file.at_line(self.lines_before + fault.marker().line() as u32);
        match fault.kind() {
            ErrorKind::RecursionLimitExceeded => too_deep(&origin),
            _ => origin.error(format!("invalid YAML: {}", fault.info())),
        }
    }

    fn node(&mut self, event: Event<'a>, line: u32, depth: usize) -> Result<Node, Diagnostic> {
        let origin = self.file.at_line(line);
        if depth > MAX_DEPTH {
            return Err(too_deep(&origin));
        }
        let opens = usize::from(matches!(
            event,
            Event::SequenceStart { style: StructureStyle::Flow, .. }
                | Event::MappingStart { style: StructureStyle::Flow, .. }
        ));
        self.brackets += opens;
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let mut scalar = scalar(&value, style, tag.as_deref()).map_err(|why| origin.error(why))?;
                if self.brackets > 0 {
                    (self.dialect.in_brackets)(&mut scalar);
                } else if matches!(style, ScalarStyle::Folded { .. }) {
                    (self.dialect.folded)(&mut scalar);
                }
                (Value::Scalar(scalar), anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => (Value::List(self.list(depth)?), anchor_id),
            Event::MappingStart { anchor_id, .. } => (Value::Map(self.map(depth)?), anchor_id),
            Event::Alias { anchor_id, .. } => {
                let node = self.anchors.get(&anchor_id).ok_or_else(|| origin.error("an anchor contains itself"))?;
                charge(&mut self.copied, node, depth, &origin)?;
                return Ok(node.clone());
            }
            _ => return Err(origin.error("invalid YAML: expected a value")),
        };
        self.brackets -= opens;
        let node = Node { value, origin };
        if anchor != 0 {
            charge(&mut self.copied, &node, depth, &node.origin)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Node>, Diagnostic> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(items),
                (event, line) => items.push(self.node(event, line, depth + 1)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map, Diagnostic> {
        let mut map = Map::default();
        let mut merges = Vec::new();
        loop {
            let (key, line) = match self.next()? {
                (Event::MappingEnd { .. }, _) => break,
                (event, line) => (self.node(event, line, depth + 1)?, line),
            };
            let (event, value_line) = self.next()?;
            let value = self.node(event, value_line, depth + 1)?;
            if key.as_scalar().is_some_and(|key| !key.quoted && key.text == "<<") {
                merges.push((if self.dialect.merges_yield { 0 } else { map.len() }, value));
            } else {
                map.entries.push(Entry { key: self.key(key)?, line, value });
            }
        }
        if !self.dialect.keeps_repeated_keys
            && let Some((first, second)) = map.duplicate()
        {
            let hint = if depth == 0 { "; is a `---` missing between two objects?" } else { "" };
            let message = format!("the key `{}` is already set on line {}{hint}", second.key, first.line);
            return Err(self.file.at_line(second.line).error(message));
        }
        if merges.is_empty() { Ok(map) } else { merge(map, merges) }
    }

    fn key(&self, key: Node) -> Result<Text, Diagnostic> {
        let (found, text) = match key.value {
            Value::Scalar(scalar) => ("null", (self.dialect.key)(scalar)),
            Value::List(_) => ("a list", None),
            Value::Map(_) => ("a map", None),
        };
        text.ok_or_else(|| {
            key.origin.error(format!("a key cannot be {found}; is this a template that was not rendered?"))
        })
    }
}

/// Applies `<<` keys, each given with its position. In kubectl whatever comes later wins, even a merge over a key
/// written above it; within one merge's list, the earlier map wins.
fn merge(mut own: Map, merges: Vec<(usize, Node)>) -> Result<Map, Diagnostic> {
    let mut strongest_first = Vec::new();
    for (position, source) in merges.into_iter().rev() {
        strongest_first.push(own.entries.split_off(position));
        let sources = if let Value::List(items) = source.value { items } else { vec![source] };
        for source in sources {
            let Value::Map(map) = source.value else { return Err(source.error("`<<` takes a map or a list of maps")) };
            strongest_first.push(map.entries);
        }
    }
    strongest_first.push(own.entries);
    let mut seen = HashSet::new();
    strongest_first.iter_mut().for_each(|entries| entries.retain(|entry| seen.insert(entry.key.clone())));
    Ok(Map { entries: strongest_first.into_iter().rev().flatten().collect() })
}

/// JSON has only string keys, so kubectl writes out what a plain key means: `on` becomes `true`.
fn json_key(scalar: Scalar) -> Option<Text> {
    match scalar.resolve() {
        Resolved::Str(_) => Some(scalar.text),
        Resolved::Bool(flag) => Some(flag.to_compact_string()),
        Resolved::Int(number) => Some(number.to_compact_string()),
        Resolved::Float(number) => Some((number as f32).to_compact_string()),
        Resolved::Null => None,
    }
}

fn scalar(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Scalar, String> {
    let Some(tag) = tag else {
        return Ok(match style {
            ScalarStyle::Plain { implicit: true, .. } => Scalar::plain(""),
            ScalarStyle::Plain { .. } => Scalar::plain(text),
            _ => Scalar::string(text),
        });
    };
    let suffix = tag.suffix_in_namespace("tag:yaml.org,2002:");
    match (suffix.as_deref(), Resolved::of_plain(text)) {
        (Some("null"), Resolved::Null)
        | (Some("bool"), Resolved::Bool(_))
        | (Some("int" | "float"), Resolved::Int(_))
        | (Some("float"), Resolved::Float(_)) => Ok(Scalar::plain(text)),
        (Some(name @ ("null" | "bool" | "int" | "float")), _) => Err(format!("the value is not a valid !!{name}")),
        (Some("merge"), _) => Ok(Scalar::plain(text)),
        (Some("binary"), _) => {
            let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
            let text = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            text.map(Scalar::string).ok_or_else(|| "a !!binary value must be UTF-8 text in base64".to_owned())
        }
        _ => Ok(Scalar::string(text)),
    }
}

/// Counts a copy of `node`, placed at `depth`, against the file's limits.
fn charge(copied: &mut usize, node: &Node, depth: usize, at: &Origin) -> Result<(), Diagnostic> {
    *copied += 1;
    if *copied > MAX_COPIED {
        return Err(at.error(format!("aliases expand to more than {MAX_COPIED} values")));
    }
    if depth > MAX_DEPTH {
        return Err(too_deep(at));
    }
    match &node.value {
        Value::Scalar(scalar) => *copied += scalar.text.len() / 32,
        Value::List(items) => items.iter().try_for_each(|item| charge(copied, item, depth + 1, at))?,
        Value::Map(map) => map.iter().try_for_each(|(key, value)| {
            *copied += key.len() / 32;
            charge(copied, value, depth + 1, at)
        })?,
    }
    Ok(())
}

fn too_deep(origin: &Origin) -> Diagnostic {
    origin.error(format!("nested more than {MAX_DEPTH} deep"))
}
