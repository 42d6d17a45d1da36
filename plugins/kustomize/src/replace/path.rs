//! Field paths such as `spec.containers.[name=web].ports.0` and `metadata.labels.[app.kubernetes.io/name]`.

use holdfast_sdk::{Diagnostic, Entry, MAX_DEPTH, Map, Node, Origin, Scalar, Value};

use crate::{
    Result, field_spec,
    fields::wrong_type,
    scalars::{self, key_text, raw},
    select::Pattern,
};

pub struct Path(pub(super) Vec<String>);

enum Step<'a> {
    Key(&'a str),
    Index(usize),
    Every,
    /// The items whose field has a value; with no field, the items that are the value.
    Where {
        field: &'a str,
        value: &'a str,
    },
}

/// Gets a field, and whether it was just created.
pub type Visitor<'a> = &'a mut dyn FnMut(&mut Node, bool) -> Result<()>;

impl Path {
    pub fn dotted(path: &str) -> Self {
        let mut pieces = field_spec::steps(path, b'.');
        let mut steps = Vec::new();
        while let Some(mut step) = pieces.next().map(String::from) {
            let is_split = step.starts_with('[') && !step.ends_with(']');
            while is_split && !step.ends_with(']') {
                let Some(piece) = pieces.next() else { break };
                step.extend([".", &piece]);
            }
            steps.push(if is_split && !step.contains('=') { step.trim_matches(['[', ']']).to_owned() } else { step });
        }
        Self(steps)
    }

    /// A var's path may also have `ports[0]`.
    pub fn with_subscripts(path: &str) -> Self {
        let split = |step: String| match step.strip_suffix(']').and_then(|start| start.rsplit_once('[')) {
            Some((key, index)) if index.parse::<usize>().is_ok() => vec![key.to_owned(), index.to_owned()],
            _ => vec![step],
        };
        Self(Self::dotted(path).0.into_iter().flat_map(split).collect())
    }

    pub fn slashed(path: &str) -> Self {
        Self(field_spec::steps(path, b'/').map(String::from).collect())
    }

    /// The one field that a source names. Here `[name=web]` is compared exactly, and `-` is the last item.
    pub fn get<'a>(&self, mut node: &'a Node) -> Result<Option<&'a Node>> {
        for step in self.0.iter().map(|step| step.trim()).filter(|step| !step.is_empty()) {
            match child(node, step)? {
                Some(at) => node = node.as_map().map_or_else(|| &items(node)[at], |map| &map.entries[at].value),
                None => return Ok(None),
            }
        }
        Ok(Some(node))
    }

    /// Visits the fields that a target names, and counts them. Here `[name=web]` holds a regular expression.
    pub fn each(&self, node: &mut Node, create: bool, visitor: Visitor) -> Result<usize> {
        self.each_noting(node, create, &|_| false, visitor)
    }

    /// `at_text` hears of each string that the path leads into, and says whether to count it.
    pub fn each_noting(
        &self,
        node: &mut Node,
        create: bool,
        at_text: &dyn Fn(&Node) -> bool,
        visitor: Visitor,
    ) -> Result<usize> {
        if self.0.len() > MAX_DEPTH {
            return Err(Diagnostic::new(format!("the path has more than {MAX_DEPTH} steps")));
        }
        Walk { create, at_text, visitor }.visit(node, false, &self.0)
    }
}

fn items(node: &Node) -> &[Node] {
    node.as_list().unwrap_or_default()
}

/// The position of the entry or item that one step of a source's path names.
pub(super) fn child(node: &Node, step: &str) -> Result<Option<usize>> {
    let list = || node.as_list().ok_or_else(|| wrong_type(node, &format!("a list for `{step}`")));
    Ok(match Step::parse(step)? {
        Step::Every => return Err(Diagnostic::new("`*` may be used only in a target's path")),
        _ if node.is_null() => None,
        Step::Key("-") => list()?.len().checked_sub(1),
        Step::Index(at) => (at < list()?.len()).then_some(at),
        Step::Where { field, value } => list()?.iter().position(|item| compared(item, field).map(raw) == Some(value)),
        Step::Key(key) => position(node.as_map().ok_or_else(|| wrong_type(node, &format!("a map for `{key}`")))?, key),
    })
}

fn position(map: &Map, key: &str) -> Option<usize> {
    map.entries.iter().position(|entry| key_text(&entry.key) == key)
}

fn compared<'a>(item: &'a Node, field: &str) -> Option<&'a Node> {
    if field.is_empty() { Some(item) } else { item.get(field) }
}

impl<'a> Step<'a> {
    fn parse(step: &'a str) -> Result<Self> {
        if let Some(condition) = step.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')) {
            let invalid = || Diagnostic::new(format!("`{step}` must be [FIELD=VALUE], or a key that has a dot in it"));
            let (field, value) = condition.split_once('=').ok_or_else(invalid)?;
            return Ok(Self::Where { field, value });
        }
        Ok(if step == "*" { Self::Every } else { step.parse().map_or(Self::Key(step), Self::Index) })
    }
}

struct Walk<'a, 'v> {
    create: bool,
    at_text: &'a dyn Fn(&Node) -> bool,
    visitor: Visitor<'v>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, node: &mut Node, is_new: bool, steps: &[String]) -> Result<usize> {
        let Some((text, rest)) = steps.split_first() else { return (self.visitor)(node, is_new).map(|()| 1) };
        let step = Step::parse(text)?;
        if is_new {
            let is_list = matches!(step, Step::Index(_) | Step::Where { .. });
            node.value = if is_list { Value::List(Vec::new()) } else { Value::Map(Map::default()) };
        }
        let origin = &node.origin;
        match (&mut node.value, step) {
            (Value::Map(map), Step::Key(key)) => match position(map, key) {
                Some(at) => self.visit(&mut map.entries[at].value, false, rest),
                None if self.create => {
                    let mut value = blank(origin);
                    let found = self.visit(&mut value, true, rest)?;
                    map.entries.push(Entry::new(key, value));
                    Ok(found)
                }
                None => Ok(0),
            },
            (Value::List(items), Step::Every) => items.iter_mut().map(|item| self.visit(item, false, rest)).sum(),
            (Value::List(items), Step::Index(at)) => {
                let (length, is_new) = (items.len(), self.create && at == items.len());
                items.extend(is_new.then(|| blank(origin)));
                let item =
                    items.get_mut(at).ok_or_else(|| origin.error(format!("a list of {length} has no item {at}")))?;
                self.visit(item, is_new, rest)
            }
            (Value::List(items), Step::Where { field, value }) => self.visit_matches(items, field, value, rest, origin),
            (Value::Scalar(_), _) => Ok(usize::from((self.at_text)(node))),
            (Value::Map(_), _) => Err(wrong_type(node, &format!("a list for `{text}`"))),
            _ => Err(wrong_type(node, &format!("a map for `{text}`"))),
        }
    }

    fn visit_matches(
        &mut self,
        items: &mut Vec<Node>,
        field: &str,
        value: &str,
        rest: &[String],
        at: &Origin,
    ) -> Result<usize> {
        let pattern = Pattern::within("", value, "")?;
        // Kustomize searches the value as it would print it, quotes and all.
        let matches = |item: &Node| match compared(item, field).and_then(Node::as_scalar) {
            Some(Scalar { text, quoted: true }) => pattern.occurs_in(&format!("\"{text}\"")),
            Some(Scalar { text, .. }) => pattern.occurs_in(text),
            None => false,
        };
        let rest = if field.is_empty() { &[] } else { rest };
        let matching = items.iter_mut().filter(|item| matches(item));
        let found = matching.map(|item| self.visit(item, false, rest)).sum::<Result<usize>>()?;
        if found > 0 || !self.create {
            return Ok(found);
        }
        let mut item = Node::from(Scalar::plain(value)).with_origin(at.clone());
        if !field.is_empty() {
            item = Node::from(Map::from_iter([(scalars::plain_key(field.into()), item)])).with_origin(at.clone());
        }
        let found = if matches(&item) { self.visit(&mut item, field.is_empty(), rest)? } else { 0 };
        items.push(item);
        Ok(found)
    }
}

fn blank(origin: &Origin) -> Node {
    Node::from(Scalar::plain("")).with_origin(origin.clone())
}
