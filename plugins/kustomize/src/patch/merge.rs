//! The strategic merge. Kustomize walks the whole object for every patch and tidies as it goes, so even the parts
//! that a patch does not mention lose their empty values and repeated list items.

use std::collections::BTreeSet;

use holdfast_sdk::{Entry, Host, Map, Node, Value};

use crate::{
    Result, folded,
    scalars::{self, key_text, raw},
    schema::{Schema, Shape},
    warn,
};

const DIRECTIVE: &str = "$patch";

pub struct Merger<'a> {
    pub schema: &'a Schema,
    pub host: &'a dyn Host,
}

/// What the patch has at the place being merged.
pub enum Patch<T> {
    Nothing,
    /// The node came from the patch as a whole, so its nulls and directives are instructions.
    Itself,
    Given(T),
}

#[derive(PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl<'a> Merger<'a> {
    /// Says whether the object is still there. The patch is used up.
    pub fn object(&self, object: &mut Node, patch: &mut Node) -> Result<bool> {
        if patch.as_map().map(directive) == Some(Ok(Directive::Replace)) {
            warn(self.host, &patch.origin, "`$patch: replace` on a whole object leaves it as it is");
            return Ok(true);
        }
        self.node(object, Patch::Given(patch), None)
    }

    /// Says whether the node stays.
    pub(super) fn node(&self, node: &mut Node, patch: Patch<&mut Node>, shape: Option<Shape<'a>>) -> Result<bool> {
        let patch = match patch {
            Patch::Given(patch) if patch.is_null() => return Ok(false),
            Patch::Given(patch) if node.is_null() => return self.adopt(node, patch, shape),
            Patch::Given(patch) => patch,
            Patch::Itself => return self.tidy(node, true, shape),
            Patch::Nothing => return self.tidy(node, false, shape),
        };
        let shape = shape.or_else(|| self.schema.of_object(node)).or_else(|| self.schema.of_object(patch));
        match (&mut node.value, &mut patch.value) {
            // The old value's style stays, and quotes make a string of a number.
            (Value::Scalar(old), Value::Scalar(new)) => {
                let was_folded = folded::unmark(old);
                old.quoted |= new.quoted && scalars::needs_quotes(&new.text);
                old.text = folded::unmarked(&new.text).into();
                if was_folded {
                    folded::mark(old);
                }
                node.origin = patch.origin.clone();
            }
            (Value::Map(old), Value::Map(new)) => match take_directive(new)? {
                Directive::Merge => self.map(old, new, shape)?,
                Directive::Replace => return self.adopt(node, patch, shape),
                Directive::Delete => return Ok(false),
            },
            (Value::List(old), Value::List(new)) => match shape.and_then(Shape::merge_keys) {
                None => *node = patch.clone(),
                Some(keys) => match take_list_directive(new)? {
                    Directive::Merge => self.list(old, Patch::Given(new), &keys, shape)?,
                    Directive::Replace => return self.adopt(node, patch, shape),
                    Directive::Delete => return Ok(false),
                },
            },
            _ => {
                let (found, expected) = (patch.type_name(), node.type_name());
                return Err(patch.error(format!("the patch has {found} where {} has {expected}", node.origin)));
            }
        }
        Ok(true)
    }

    /// Puts a part of the patch where the object has nothing to merge it with.
    pub(super) fn adopt(&self, node: &mut Node, patch: &mut Node, shape: Option<Shape<'a>>) -> Result<bool> {
        // Only here is an unknown directive no error.
        if patch.as_map_mut().is_some_and(|map| take_directive(map) == Ok(Directive::Delete)) {
            return Ok(false);
        }
        *node = patch.clone();
        let shape = shape.or_else(|| self.schema.of_object(node));
        match (&mut node.value, shape.and_then(Shape::merge_keys)) {
            (Value::Map(map), _) => self.tidy_map(map, true, shape)?,
            (Value::List(items), Some(keys)) => self.list(items, Patch::Itself, &keys, shape)?,
            _ => return Ok(!node.is_null()),
        }
        Ok(true)
    }

    fn tidy(&self, node: &mut Node, is_patch: bool, shape: Option<Shape<'a>>) -> Result<bool> {
        let shape = shape.or_else(|| self.schema.of_object(node));
        match &mut node.value {
            Value::Scalar(scalar) if !is_patch => return Ok(scalar.quoted || !scalar.text.is_empty()),
            Value::Scalar(_) => return Ok(!node.is_null()),
            Value::Map(map) => {
                if is_patch && take_directive(map)? == Directive::Delete {
                    return Ok(false);
                }
                self.tidy_map(map, is_patch, shape)?;
            }
            Value::List(items) => {
                let Some(keys) = shape.and_then(Shape::merge_keys) else { return Ok(true) };
                if is_patch && take_list_directive(items)? == Directive::Delete {
                    return Ok(false);
                }
                self.list(items, if is_patch { Patch::Itself } else { Patch::Nothing }, &keys, shape)?;
            }
        }
        Ok(true)
    }

    fn tidy_map(&self, map: &mut Map, is_patch: bool, shape: Option<Shape<'a>>) -> Result<()> {
        retain(map, |entry| self.tidy(&mut entry.value, is_patch, self.field(shape, &entry.key)))
    }

    fn map(&self, map: &mut Map, patch: &mut Map, shape: Option<Shape<'a>>) -> Result<()> {
        let mut used = vec![false; patch.len()];
        let mut by_key = Vec::from_iter(0..patch.len());
        by_key.sort_by_key(|&at| key_text(&patch.entries[at].key));
        retain(map, |entry| {
            let order = |&at: &usize| key_text(&patch.entries[at].key).cmp(key_text(&entry.key));
            let places = &by_key[by_key.partition_point(|at| order(at).is_lt())..];
            let places = &places[..places.partition_point(|at| order(at).is_eq())];
            places.iter().for_each(|&at| used[at] = true);
            let given = places.first().map_or(Patch::Nothing, |&at| Patch::Given(&mut patch.entries[at].value));
            self.node(&mut entry.value, given, self.field(shape, &entry.key))
        })?;
        let mut added = BTreeSet::new();
        for (Entry { key, line, value: given }, _) in patch.entries.iter_mut().zip(used).filter(|(_, used)| !used) {
            let mut value = Node::null();
            if !added.contains(key.as_str()) && self.adopt(&mut value, given, self.field(shape, key))? {
                map.entries.push(Entry { key: key.clone(), line: *line, value });
                added.insert(key.as_str());
            }
        }
        Ok(())
    }

    fn field(&self, shape: Option<Shape<'a>>, key: &str) -> Option<Shape<'a>> {
        self.schema.field(shape?, key)
    }
}

fn retain(map: &mut Map, mut keep: impl FnMut(&mut Entry) -> Result<bool>) -> Result<()> {
    let mut result = Ok(());
    map.entries.retain_mut(|entry| {
        result.is_err()
            || keep(entry).unwrap_or_else(|fault| {
                result = Err(fault);
                true
            })
    });
    result
}

pub fn directive(map: &Map) -> Result<Directive> {
    let Some(value) = map.get(DIRECTIVE) else { return Ok(Directive::Merge) };
    match raw(value) {
        "merge" => Ok(Directive::Merge),
        "replace" => Ok(Directive::Replace),
        "delete" => Ok(Directive::Delete),
        other => Err(value.error(format!("`$patch` takes merge, replace or delete, not `{other}`"))),
    }
}

pub fn take_directive(map: &mut Map) -> Result<Directive> {
    let directive = directive(map)?;
    map.remove(DIRECTIVE);
    Ok(directive)
}

/// The first item with a directive speaks for the whole list, if it holds nothing else.
fn take_list_directive(items: &mut Vec<Node>) -> Result<Directive> {
    let first = items.iter().filter_map(Node::as_map).find(|item| item.get(DIRECTIVE).is_some());
    let Some(item) = first.filter(|item| item.len() == 1) else { return Ok(Directive::Merge) };
    let (directive, word) = (directive(item)?, item.get(DIRECTIVE).cloned());
    items.retain(|item| item.get(DIRECTIVE) != word.as_ref());
    Ok(directive)
}
