//! Lists the fields that hold placeholders, without reading any secret.

use std::{borrow::Cow, collections::BTreeMap, fmt::Write, ops::Range};

use holdfast_sdk::{Node, Text, Value};

use crate::{
    annotations::Annotations,
    modifier::{Modifier, decode_base64},
    placeholder::{self, Placeholder},
};

#[derive(Default)]
pub struct Found {
    pub fields: Vec<Field>,
    /// Each distinct path and version, with its number in the order of first use.
    pub reads: BTreeMap<(Text, Option<Text>), usize>,
    /// For each slot, the words that name its file, line, object, field and placeholder.
    pub places: Vec<String>,
    /// What is wrong whatever the store holds.
    pub faults: Vec<String>,
}

/// A string with placeholders in it.
pub struct Field {
    /// The positions that lead to it from the list of objects.
    pub route: Vec<usize>,
    /// Its text, decoded if `is_base64`.
    pub template: Vec<u8>,
    pub is_base64: bool,
    pub accepts: Accepts,
    pub removes_missing: bool,
    pub slots: Vec<Slot>,
}

/// What a field makes of a value that is not a string.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accepts {
    Anything,
    /// Numbers and booleans become strings.
    TextOrCollection,
    Text,
}

pub struct Slot {
    pub span: Range<usize>,
    /// A number in [`Found::reads`].
    pub read: usize,
    pub key: Text,
    pub modifiers: Vec<Modifier>,
    /// A position in [`Found::places`].
    pub place: usize,
}

pub fn objects(objects: &[Node]) -> Found {
    let mut found = Found::default();
    for (at, object) in objects.iter().enumerate() {
        let (kind, name) = (object.kind().unwrap_or("object"), object.name().unwrap_or_default());
        match Annotations::of(object) {
            Ok(Some(annotations)) => {
                Scan { kind, name, annotations, trail: vec![(at, None)], found: &mut found }.node(object);
            }
            Ok(None) => {}
            Err(why) => found.faults.push(format!("{}: {kind} {name}: {why}", object.origin)),
        }
    }
    found
}

struct Scan<'a> {
    kind: &'a str,
    name: &'a str,
    annotations: Annotations<'a>,
    /// The object's position, then each step's, with its key if it is in a map.
    trail: Vec<(usize, Option<&'a str>)>,
    found: &'a mut Found,
}

impl<'a> Scan<'a> {
    fn node(&mut self, node: &'a Node) {
        match &node.value {
            Value::List(items) => items.iter().enumerate().for_each(|(at, item)| self.child(at, None, item)),
            Value::Map(map) => map.iter().enumerate().for_each(|(at, (key, value))| self.child(at, Some(key), value)),
            Value::Scalar(scalar) if scalar.text.contains('<') => self.string(node, scalar.text.as_bytes().into()),
            Value::Scalar(scalar) if self.kind == "Secret" => {
                if let Some(decoded) = decode_base64(scalar.text.as_bytes()) {
                    self.string(node, decoded.into());
                }
            }
            Value::Scalar(_) => {}
        }
    }

    fn child(&mut self, at: usize, key: Option<&'a str>, node: &'a Node) {
        self.trail.push((at, key));
        self.node(node);
        self.trail.pop();
    }

    /// `text` is owned if it was decoded.
    fn string(&mut self, node: &Node, text: Cow<[u8]>) {
        // Random bytes, such as a key's, have `<` and `>` in them by chance.
        let generic = self.annotations.path.is_some() && str::from_utf8(&text).is_ok();
        let slots: Vec<_> = placeholder::find(&text, generic).filter_map(|found| self.slot(node, found)).collect();
        if slots.is_empty() {
            return;
        }
        let is_base64 = matches!(text, Cow::Owned(_));
        let accepts = match (self.kind, &self.trail[..]) {
            _ if is_base64 => Accepts::Text,
            ("Secret" | "ConfigMap", [_, (_, Some("data" | "stringData" | "binaryData")), _]) => Accepts::Text,
            ("Secret" | "ConfigMap", [_, _, _, ..]) => Accepts::TextOrCollection,
            _ => Accepts::Anything,
        };
        self.found.fields.push(Field {
            route: self.trail.iter().map(|&(at, _)| at).collect(),
            template: text.into_owned(),
            is_base64,
            accepts,
            removes_missing: self.annotations.removes_missing && matches!(self.trail.last(), Some((_, Some(_)))),
            slots,
        });
    }

    fn slot(&mut self, node: &Node, placeholder: Placeholder) -> Option<Slot> {
        let (path, version) = match placeholder.path {
            Some(path) => (path, placeholder.version),
            None => (self.annotations.path?, self.annotations.version),
        };
        let version = version.filter(|_| !self.annotations.is_kv1);
        let mut place = self.place(node, placeholder.written);
        if placeholder.path.is_none() {
            place.extend([" at ", path]);
            place.extend(version.into_iter().flat_map(|version| [" version ", version]));
        }
        let written = placeholder.modifiers.into_iter().flat_map(|all| all.split('|'));
        let modifiers = match path {
            "" => Err("`avp.kubernetes.io/path` is empty".to_owned()),
            _ => written.map(Modifier::parse).collect(),
        };
        let Found { reads, places, faults, .. } = &mut *self.found;
        let modifiers = modifiers.map_err(|why| faults.push(format!("{place}: {why}"))).ok()?;
        let next = reads.len();
        let read = *reads.entry((path.into(), version.map(Text::from))).or_insert(next);
        places.push(place);
        Some(Slot { span: placeholder.span, read, key: placeholder.key.into(), modifiers, place: places.len() - 1 })
    }

    fn place(&self, node: &Node, written: &str) -> String {
        let mut place = String::with_capacity(128);
        if node.origin.file.is_some() {
            let _ = write!(place, "{}: ", node.origin);
        }
        place.extend([self.kind, " ", self.name, ", "]);
        for (depth, (at, key)) in self.trail[1..].iter().enumerate() {
            match key {
                Some(key) => place.extend([if depth == 0 { "" } else { "." }, key]),
                None => drop(write!(place, "[{at}]")),
            }
        }
        place.extend([", ", written]);
        place
    }
}
