//! Merges lists whose items have keys, such as containers by name and ports by number and protocol.
//!
//! The patch's items come first. What happens when keys are repeated or left out is seldom what anyone meant, but
//! running workloads were deployed from it, so it is reproduced, with a warning where that loses something.

use holdfast_sdk::{Node, Text};

use super::merge::{Directive, Merger, Patch, directive, take_directive};
use crate::{
    Result,
    fields::wrong_type,
    scalars::{is_empty, raw, text_at},
    schema::Shape,
    warn,
};

/// An item's value for each key, which is empty where it has none.
type Identity = Vec<Text>;

impl<'a> Merger<'a> {
    pub(super) fn list(
        &self,
        items: &mut Vec<Node>,
        patch: Patch<&mut Vec<Node>>,
        keys: &[&str],
        shape: Option<Shape<'a>>,
    ) -> Result<()> {
        let shape = shape.and_then(|shape| self.schema.items(shape));
        match (keys, patch) {
            ([], Patch::Given(patch)) => unite(items, patch),
            ([], _) => unite(items, &[]),
            ([key, ..], Patch::Nothing) if are_distinct(items, key) => {
                items.iter_mut().try_for_each(|item| self.node(item, Patch::Nothing, shape).map(drop))
            }
            (_, patch) => self.by_keys(items, patch, keys, shape),
        }
    }

    fn by_keys(
        &self,
        items: &mut Vec<Node>,
        mut patch: Patch<&mut Vec<Node>>,
        keys: &[&str],
        shape: Option<Shape<'a>>,
    ) -> Result<()> {
        let given = if let Patch::Given(given) = &patch { &given[..] } else { &[] };
        if let Some(item) = given.iter().chain(&*items).find(|item| text_at(item, &keys[..1]).is_empty()) {
            let message = format!("the item has no `{}`, so merging its list may lose other items", keys[0]);
            warn(self.host, &item.origin, message);
        }
        let (keys, identities) = identities(given.iter().chain(&*items), keys);

        // `old` and `merged` hold positions in `pool`, which has the object's items and then the patch's.
        let mut pool = std::mem::take(items);
        let (mut old, mut merged) = (Vec::from_iter(0..pool.len()), Vec::new());
        for identity in &identities {
            let found = old.iter().copied().find(|&at| has_identity(&pool[at], &keys, identity));
            let item_patch = match &mut patch {
                Patch::Given(given) => given
                    .iter_mut()
                    .find(|item| has_identity(item, &keys, identity))
                    .map_or(Patch::Nothing, Patch::Given),
                Patch::Itself => Patch::Itself,
                Patch::Nothing => Patch::Nothing,
            };
            match self.item(&mut pool, found, item_patch, shape)? {
                Some(at) => put(&mut merged, &pool, &keys, identity, Some(at)),
                None => put(&mut old, &pool, &keys, identity, None),
            }
        }
        // Each of the object's items then takes the place of whatever has its keys.
        for at in old {
            let item = &pool[at];
            if item.as_map().is_none() && !item.is_null() {
                return Err(wrong_type(item, &format!("a map with a `{}`", keys[0])));
            }
            let values: Identity = keys.iter().filter_map(|key| item.get(key)).map(|value| raw(value).into()).collect();
            if values.is_empty() {
                merged.clear();
            } else if keys.len() > 1 {
                put(&mut merged, &pool, &keys, &values, None);
            }
            put(&mut merged, &pool, &keys, &values, Some(at));
        }
        let mut pool: Vec<_> = pool.into_iter().map(Some).collect();
        items.extend(merged.into_iter().filter_map(|at| pool[at].take()));
        Ok(())
    }

    /// Merges one item, and gives its position in the pool unless it is deleted.
    fn item(
        &self,
        pool: &mut Vec<Node>,
        found: Option<usize>,
        patch: Patch<&mut Node>,
        shape: Option<Shape<'a>>,
    ) -> Result<Option<usize>> {
        match (found, patch) {
            (Some(at), Patch::Given(patch)) if patch.as_map().map(directive) == Some(Ok(Directive::Replace)) => {
                warn(self.host, &patch.origin, "`$patch: replace` on an item that exists leaves it as it is");
                take_directive(patch.map_at(&[])?)?;
                Ok(Some(at))
            }
            (Some(at), patch) => Ok(self.node(&mut pool[at], patch, shape)?.then_some(at)),
            (None, Patch::Given(patch)) => {
                let mut item = Node::null();
                Ok(self.adopt(&mut item, patch, shape)?.then(|| {
                    pool.push(item);
                    pool.len() - 1
                }))
            }
            (None, _) => Ok(None),
        }
    }
}

/// A list with no keys is a set of scalars.
fn unite(items: &mut Vec<Node>, patch: &[Node]) -> Result<()> {
    let mut united: Vec<Node> = Vec::new();
    for item in patch.iter().chain(&*items).filter(|item| !item.is_null()) {
        if item.as_scalar().is_none() {
            return Err(wrong_type(item, "a single value"));
        }
        if !united.iter().any(|other| raw(other) == raw(item)) {
            united.push(item.clone());
        }
    }
    *items = united;
    Ok(())
}

fn are_distinct(items: &[Node], key: &str) -> bool {
    let mut values: Vec<_> = items.iter().map(|item| text_at(item, &[key])).collect();
    values.sort_unstable();
    values.first() != Some(&"") && values.windows(2).all(|pair| pair[0] != pair[1])
}

/// The keys that some item uses, and the identities in order. One that leaves a key out borrows it from another
/// that agrees on the rest, so port 53 is taken for 53/UDP if that is there too.
fn identities<'a, 'k>(items: impl Iterator<Item = &'a Node>, keys: &[&'k str]) -> (Vec<&'k str>, Vec<Identity>) {
    let mut identities: Vec<Identity> = Vec::new();
    for item in items {
        let identity = keys.iter().map(|key| text_at(item, &[key]).into()).collect();
        if !identities.contains(&identity) {
            identities.push(identity);
        }
    }
    for first in (0..identities.len()).filter(|_| keys.len() > 1) {
        let this = identities[first].clone();
        for second in 0..identities.len() {
            let pairs = || this.iter().zip(&identities[second]);
            if pairs().any(|(a, b)| a == b) && pairs().all(|(a, b)| a == b || a.is_empty() || b.is_empty()) {
                let both: Identity = pairs().map(|(a, b)| a.max(b).clone()).collect();
                identities[first].clone_from(&both);
                identities[second] = both;
            }
        }
    }
    let used: Vec<_> = (0..keys.len()).filter(|&at| identities.iter().any(|values| !values[at].is_empty())).collect();
    if used.is_empty() {
        return (keys.to_vec(), identities);
    }
    let narrowed = identities.iter().map(|values| used.iter().map(|&at| values[at].clone()).collect());
    (used.iter().map(|&at| keys[at]).collect(), narrowed.collect())
}

fn has_identity(item: &Node, keys: &[&str], identity: &[Text]) -> bool {
    let blank = identity.iter().all(Text::is_empty);
    let mut known = keys.iter().zip(identity).filter(|(_, value)| blank || !value.is_empty());
    known.all(|(key, value)| item.get(key).is_some_and(|found| raw(found) == value))
}

/// Replaces or removes the items that have these values, where an empty one matches any. With no match, appends.
fn put(list: &mut Vec<usize>, pool: &[Node], keys: &[&str], values: &[Text], item: Option<usize>) {
    let mut matched = false;
    list.retain_mut(|at| {
        let other = &pool[*at];
        let agrees =
            |(key, value): (&&str, &Text)| other.get(key).is_some_and(|found| value.is_empty() || raw(found) == value);
        if !keys.iter().zip(values).all(agrees) {
            return !is_empty(other);
        }
        matched = true;
        item.inspect(|item| *at = *item).is_some()
    });
    list.extend(item.filter(|_| !matched));
}
