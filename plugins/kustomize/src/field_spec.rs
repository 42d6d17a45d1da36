//! A field spec names the fields that a transformer changes: a path, in the objects of some kinds.

use std::borrow::Cow;

use holdfast_sdk::{Diagnostic, Entry, MAX_DEPTH, Map, Node, Resolved, Scalar, Text, Value};

use crate::{Result, fields::Fields, id::Gvk, resource::Resource};

#[derive(Clone)]
pub struct FieldSpec {
    pub gvk: Gvk,
    /// Keys joined by `/`. Lists on the way are entered, and `[]` after a key says not to create it.
    pub path: Text,
    pub create: bool,
}

/// What to put where a path ends, if nothing is there.
#[derive(Clone, Copy, PartialEq)]
pub enum Create {
    Nothing,
    Scalar,
    Map,
}

pub type Visitor<'a> = &'a mut dyn FnMut(&mut Node) -> Result<()>;

impl FieldSpec {
    pub fn new(gvk: Gvk, path: &'static str, create: bool) -> Self {
        Self { gvk, path: Text::const_new(path), create }
    }

    pub fn read(fields: &mut Fields) -> Result<Self> {
        let path = fields.located("path")?;
        check_depth(&path, '/').map_err(|fault| fault.or_at(&path.origin))?;
        Ok(Self { gvk: Gvk::read(fields)?, path: path.text, create: fields.flag("create")? })
    }

    pub fn visit(&self, resource: &mut Resource, create: Create, visitor: Visitor) -> Result<()> {
        if !self.gvk.selects(&resource.id.gvk) {
            return Ok(());
        }
        visit(&mut resource.node, &self.path, if self.create { create } else { Create::Nothing }, visitor)
    }
}

/// A path may create what it names, and so must not be deeper than objects may be.
pub fn check_depth(path: &str, separator: char) -> Result<()> {
    if path.split(separator).count() > MAX_DEPTH {
        return Err(Diagnostic::new(format!("the path has more than {MAX_DEPTH} steps")));
    }
    Ok(())
}

/// Adds specs to a list. As in kustomize, a spec is left out if it covers one with the same path that is there.
pub fn merge(list: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<()> {
    for new in more {
        match list.iter().find(|old| old.path == new.path && new.gvk.selects(&old.gvk)) {
            Some(old) if old.create != new.create => {
                return Err(Diagnostic::new(format!("two field specs for `{}` disagree on `create`", new.path)));
            }
            Some(_) => {}
            None => list.push(new.clone()),
        }
    }
    Ok(())
}

pub fn visit(object: &mut Node, path: &str, create: Create, visitor: Visitor) -> Result<()> {
    descend(object, path.strip_prefix('/').unwrap_or(path), create, visitor).map_err(|mut fault| {
        fault.message += &format!(" (at `{path}`)");
        fault
    })
}

fn descend(node: &mut Node, path: &str, create: Create, visitor: Visitor) -> Result<()> {
    let map = match &mut node.value {
        Value::Map(map) => map,
        Value::List(items) => return items.iter_mut().try_for_each(|item| descend(item, path, create, visitor)),
        Value::Scalar(scalar) if scalar.resolve() == Resolved::Null => return Ok(()),
        Value::Scalar(_) => return Err(crate::fields::wrong_type(node, "a map or a list")),
    };
    let (step, rest) = first_step(path, b'/');
    let (key, is_list) = step.strip_suffix("[]").map_or((&*step, false), |key| (key, true));
    if key.is_empty() || key == "*" || key.starts_with('[') || key.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(node.origin.error(format!("a field spec's path takes only keys, and `{key}` is none")));
    }
    let creates = create != Create::Nothing && !is_list;
    if creates && map.get(key).is_none() {
        map.entries.push(Entry::new(key, Node::from(Scalar::plain("")).with_origin(node.origin.clone())));
    }
    let Some(field) = map.get_mut(key) else { return Ok(()) };
    if is_list && field.is_null() {
        field.value = Value::List(Vec::new());
    } else if creates && (rest.is_some() || create == Create::Map) && field.is_null() {
        field.value = Value::Map(Map::default());
    }
    match rest {
        Some(rest) => descend(field, rest, create, visitor),
        None => visitor(field),
    }
}

/// Splits a path at its first separator that has no `\` before it.
pub fn first_step(path: &str, separator: u8) -> (Cow<'_, str>, Option<&str>) {
    let bytes = path.as_bytes();
    let at = (0..bytes.len()).find(|&at| bytes[at] == separator && !bytes[..at].ends_with(b"\\"));
    let (step, rest) = at.map_or((path, None), |at| (&path[..at], Some(&path[at + 1..])));
    if !step.contains('\\') {
        return (step.into(), rest);
    }
    let separator = char::from(separator).to_string();
    (step.replace(&format!("\\{separator}"), &separator).into(), rest)
}

pub fn steps(path: &str, separator: u8) -> impl Iterator<Item = Cow<'_, str>> {
    let mut rest = Some(path.strip_prefix(char::from(separator)).unwrap_or(path));
    std::iter::from_fn(move || {
        let (step, after) = first_step(rest?, separator);
        rest = after;
        Some(step)
    })
}
