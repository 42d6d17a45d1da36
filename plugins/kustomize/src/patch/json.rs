//! JSON patches (RFC 6902), with kustomize's liberties: `replace` adds a missing key, and indexes may be negative.

use holdfast_sdk::{Diagnostic, Host, MAX_DEPTH, Node, Origin, Text, Value};

use crate::{
    Result,
    fields::wrong_type,
    read::Source,
    scalars::{self, text_at},
};

/// Each `copy` may double an object, so a short patch could fill the memory.
const MAX_COPIED: usize = 1_000_000;

pub struct Operation {
    origin: Origin,
    name: Text,
    path: Option<Text>,
    from: Option<Text>,
    value: Node,
}

pub fn read(source: &Source, host: &dyn Host) -> Result<Vec<Operation>> {
    if source.text.starts_with('[')
        && let Err(why) = serde_json::from_str::<serde::de::IgnoredAny>(&source.text)
    {
        let origin = source.start.at_line(source.start.line.max(1) + why.line() as u32 - 1);
        return Err(origin.error(format!("a patch that starts with `[` must be JSON: {why}")));
    }
    let mut list = source.settings(host)?;
    scalars::from_kubernetes(&mut list);
    scalars::through_json(&mut list)?;
    let items =
        if list.is_null() { &[] } else { list.as_list().ok_or_else(|| wrong_type(&list, "a list of operations"))? };
    let operation = |item: &Node| {
        let map = item.as_map().ok_or_else(|| wrong_type(item, "an operation"))?;
        let pointer = |key| map.get(key).and_then(Node::as_str).map(Text::from);
        Ok(Operation {
            origin: item.origin.clone(),
            name: text_at(item, &["op"]).into(),
            path: pointer("path"),
            from: pointer("from"),
            value: map.get("value").cloned().unwrap_or_else(Node::null),
        })
    };
    items.iter().map(operation).collect()
}

pub fn apply(operations: &[Operation], object: &mut Node) -> Result<()> {
    scalars::through_json(object)?;
    let mut copied = 0;
    for operation in operations {
        operation.apply(object, &mut copied).map_err(|fault| fault.or_at(&operation.origin))?;
    }
    Ok(())
}

impl Operation {
    fn apply(&self, object: &mut Node, copied: &mut usize) -> Result<()> {
        let missing = |key| Diagnostic::new(format!("the operation has no `{key}`"));
        let path = self.path.as_deref().ok_or_else(|| missing("path"))?;
        let from = || self.from.as_deref().ok_or_else(|| missing("from"));
        let mut value = match self.name.as_str() {
            "add" | "replace" => self.value.clone(),
            "remove" => return Place::find(object, path)?.remove().map(drop),
            "move" => Place::find(object, from()?)?.remove()?,
            "copy" => Place::find(object, from()?)?.get()?.cloned().unwrap_or_else(Node::null),
            "test" => {
                let found = if path.is_empty() { Some(&mut *object) } else { Place::find(object, path)?.get()? };
                let holds = found.map_or(self.value.is_null(), |found| *found == self.value);
                return if holds { Ok(()) } else { Err(Diagnostic::new(format!("the test of `{path}` failed"))) };
            }
            other => {
                let known = "add, remove, replace, move, copy or test";
                return Err(Diagnostic::new(format!("`op` must be {known}, not `{other}`")));
            }
        };
        charge(&value, path.matches('/').count(), copied)?;
        if self.name != "replace" {
            return Place::find(object, path)?.add(value);
        }
        if path.is_empty() {
            value.map_at(&[])?;
            *object = value;
            return Ok(());
        }
        match Place::find(object, path)?.get()? {
            Some(old) => *old = value,
            None => Place::find(object, path)?.add(value)?,
        }
        Ok(())
    }
}

fn charge(node: &Node, depth: usize, copied: &mut usize) -> Result<()> {
    *copied += 1 + scalars::raw(node).len() / 32;
    if depth > MAX_DEPTH || *copied > MAX_COPIED {
        return Err(Diagnostic::new(format!("the patch adds over {MAX_COPIED} values or nests over {MAX_DEPTH} deep")));
    }
    match &node.value {
        Value::Scalar(_) => Ok(()),
        Value::List(items) => items.iter().try_for_each(|item| charge(item, depth + 1, copied)),
        Value::Map(map) => map.iter().try_for_each(|(_, value)| charge(value, depth + 1, copied)),
    }
}

/// A key or an index in a map or list that exists.
struct Place<'a> {
    parent: &'a mut Node,
    key: String,
    /// The pointer up to and including the key.
    path: &'a str,
}

impl<'a> Place<'a> {
    fn find(object: &'a mut Node, pointer: &'a str) -> Result<Self> {
        let start = pointer.find('/').ok_or_else(|| Diagnostic::new(format!("the path `{pointer}` has no `/`")))?;
        let (mut parent, mut end) = (object, start);
        for step in pointer[start + 1..].split('/') {
            if parent.as_scalar().is_some() {
                return Err(Diagnostic::new(format!("`{}` is {}", &pointer[..end], parent.type_name())));
            }
            end += 1 + step.len();
            let key = if step.contains('~') { step.replace("~1", "/").replace("~0", "~") } else { step.to_owned() };
            let place = Self { parent, key, path: &pointer[..end] };
            if end == pointer.len() {
                return Ok(place);
            }
            parent = place.get()?.ok_or_else(|| absent(&pointer[..end]))?;
        }
        Err(absent(pointer))
    }

    fn get(self) -> Result<Option<&'a mut Node>> {
        match &mut self.parent.value {
            Value::List(items) => index(&self.key, items.len(), self.path).map(|at| Some(&mut items[at])),
            Value::Map(map) => Ok(map.get_mut(&self.key)),
            Value::Scalar(_) => Ok(None),
        }
    }

    fn add(self, value: Node) -> Result<()> {
        match &mut self.parent.value {
            Value::List(items) if self.key == "-" => items.push(value),
            Value::List(items) => items.insert(index(&self.key, items.len() + 1, self.path)?, value),
            _ => self.parent.map_at(&[])?.insert(&self.key, value),
        }
        Ok(())
    }

    fn remove(self) -> Result<Node> {
        match &mut self.parent.value {
            Value::List(items) => Ok(items.remove(index(&self.key, items.len(), self.path)?)),
            _ => self.parent.map_at(&[])?.remove(&self.key).ok_or_else(|| absent(self.path)),
        }
    }
}

fn index(key: &str, length: usize, path: &str) -> Result<usize> {
    let at =
        key.parse::<isize>().ok().and_then(|at| if at < 0 { length.checked_add_signed(at) } else { Some(at as usize) });
    at.filter(|at| *at < length).ok_or_else(|| absent(path))
}

fn absent(path: &str) -> Diagnostic {
    Diagnostic::new(format!("there is no `{path}`"))
}
