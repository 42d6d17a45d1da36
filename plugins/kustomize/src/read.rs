//! Reads YAML in the two ways that kustomize does: one for objects, and Kubernetes' for its own settings.

use std::collections::VecDeque;

use holdfast_sdk::{
    Host, Node, Origin, Scalar, Value,
    go::Time,
    yaml::{self, Dialect},
};

use crate::{
    Result,
    fields::Located,
    scalars::{self, text_at},
    warn,
};

const PATCHES: Dialect = Dialect {
    keeps_repeated_keys: true,
    merges_yield: true,
    ends_last_line: false,
    folded: crate::folded::mark,
    key: |key| Some(if key.quoted { key.text } else { scalars::plain_key(key.text) }),
    // Kustomize prints a tree and reads it again, and inside brackets it prints these with quotes.
    in_brackets: |scalar| scalar.quoted |= scalar.text.contains(':') && Time::parse(&scalar.text).is_some(),
};

const OBJECTS: Dialect = Dialect {
    in_brackets: |scalar| {
        (PATCHES.in_brackets)(scalar);
        scalar.quoted |= scalar.text.is_empty();
    },
    ..PATCHES
};

const SETTINGS: Dialect = Dialect { keeps_repeated_keys: true, ends_last_line: false, ..Dialect::KUBECTL };

/// Text, and the place of its first line.
pub struct Source {
    pub text: String,
    pub start: Origin,
}

impl Source {
    pub fn file(path: &str, bytes: Vec<u8>) -> Result<Self> {
        Ok(Self { text: yaml::into_text(path, bytes)?, start: Origin::file(path) })
    }

    /// YAML that is written as a string in a kustomization.
    pub fn inline(text: &Located) -> Self {
        Self { text: text.text.to_string(), start: text.origin.clone() }
    }

    pub fn objects(&self) -> Result<Vec<Node>> {
        check_separators(self)?;
        unwrap_lists(yaml::parse_as(&OBJECTS, &self.start, &self.text)?)
    }

    pub fn documents(&self) -> Result<Vec<Node>> {
        yaml::parse_as(&PATCHES, &self.start, &self.text)
    }

    /// The first document, or null. Where a key is repeated, the last one counts.
    pub fn settings(&self, host: &dyn Host) -> Result<Node> {
        let mut documents = yaml::parse_as(&SETTINGS, &self.start, &self.text)?.into_iter();
        let mut first =
            documents.next().unwrap_or_else(|| Node::from(Scalar::plain("")).with_origin(self.start.clone()));
        if let Some(second) = documents.next() {
            warn(host, &second.origin, "only the first document of this file is read");
        }
        drop_repeated_keys(&mut first, host);
        Ok(first)
    }
}

fn drop_repeated_keys(node: &mut Node, host: &dyn Host) {
    match &mut node.value {
        Value::Scalar(_) => {}
        Value::List(items) => items.iter_mut().for_each(|item| drop_repeated_keys(item, host)),
        Value::Map(map) => {
            while let Some((first, second)) = map.duplicate() {
                let key = first.key.clone();
                let message = format!("`{key}` has no effect here, because line {} sets it again", second.line);
                warn(host, &node.origin.at_line(first.line), message);
                map.remove(&key);
            }
            map.entries.iter_mut().for_each(|entry| drop_repeated_keys(&mut entry.value, host));
        }
    }
}

/// Kustomize cuts a file at its `---` lines before it parses any YAML.
fn check_separators(source: &Source) -> Result<()> {
    for at in memchr::memmem::find_iter(source.text.as_bytes(), "\n---") {
        let rest = source.text[at + 4..].split_once('\n').map_or("", |(rest, _)| rest.trim());
        if !rest.is_empty() && !rest.starts_with('#') {
            let line = source.start.line.max(1) + source.text[..=at].matches('\n').count() as u32;
            return Err(source.start.at_line(line).error("only a comment may follow `---` on its line"));
        }
    }
    Ok(())
}

/// Checks that each document is an object, and replaces each list by its items, which go last.
pub fn unwrap_lists(documents: Vec<Node>) -> Result<Vec<Node>> {
    // A `List` that has a file to itself is opened by the YAML reader, and so spared the trip through JSON.
    let mut verbatim = matches!(&documents[..], [only] if matches!(only.kind(), Some("List" | "ResourceList")));
    let mut objects = Vec::with_capacity(documents.len());
    let mut pending = VecDeque::from(documents);
    while let Some(mut document) = pending.pop_front() {
        if scalars::is_empty(&document) {
            continue;
        }
        check_identity(&document)?;
        let is_list = text_at(&document, &["kind"]).ends_with("List");
        let Some(mut items) = document.as_map_mut().filter(|_| is_list).and_then(|map| map.remove("items")) else {
            objects.push(document);
            continue;
        };
        if !std::mem::take(&mut verbatim) {
            scalars::through_json(&mut items)?;
        }
        match items.value {
            Value::List(items) => pending.extend(items),
            _ if items.is_null() => {}
            _ => return Err(items.error(format!("`items` must be a list, not {}", items.type_name()))),
        }
    }
    Ok(objects)
}

pub fn check_identity(object: &Node) -> Result<()> {
    if object.as_map().is_none() {
        return Err(object.error(format!("expected a Kubernetes object, found {}", object.type_name())));
    }
    match text_at(object, &["kind"]) {
        "" => Err(object.error("the object has no `kind`")),
        kind if !kind.ends_with("List") && text_at(object, &["metadata", "name"]).is_empty() => {
            Err(object.error(format!("the {kind} has no `metadata.name`")))
        }
        _ => Ok(()),
    }
}
