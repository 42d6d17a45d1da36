//! Who holds a field, according to `metadata.managedFields`.
//!
//! Each entry has a tree of what its manager holds: `f:NAME` is a field, `k:{…}` the list item with those keys,
//! `v:VALUE` an item of a set and `i:N` an item by position. `.` is the node itself.

use serde_json::Value;

use crate::json::Lenient;

/// A place in a live object, with the entries that hold it or something below it.
#[derive(Clone, Default)]
pub struct Holders<'a> {
    claims: Vec<Claim<'a>>,
    within_atom: bool,
}

#[derive(Clone, Copy)]
struct Claim<'a> {
    entry: &'a Value,
    tree: &'a Value,
}

impl<'a> Claim<'a> {
    fn children(self) -> impl Iterator<Item = (&'a String, &'a Value)> {
        self.tree.as_object().into_iter().flatten().filter(|(key, _)| *key != ".")
    }
}

impl<'a> Holders<'a> {
    pub fn of(object: &'a Value) -> Self {
        let entries = object["metadata"]["managedFields"].items().iter();
        let claims = entries.map(|entry| Claim { entry, tree: &entry["fieldsV1"] });
        Self { claims: claims.filter(|claim| claim.children().next().is_some()).collect(), within_atom: false }
    }

    /// The entries of `managedFields` that hold this place or something below it.
    pub fn entries(&self) -> impl Iterator<Item = &'a Value> {
        self.claims.iter().map(|claim| claim.entry)
    }

    pub fn includes(&self, manager: &str) -> bool {
        self.entries().any(|entry| entry["manager"] == manager)
    }

    /// Whether this is held only as a whole: a scalar, or a list or map that an apply replaces instead of merging.
    pub fn is_atom(&self) -> bool {
        !self.claims.is_empty() && self.claims.iter().all(|claim| claim.children().next().is_none())
    }

    pub fn is_within_atom(&self) -> bool {
        self.within_atom
    }

    pub fn field(&self, name: &str) -> Self {
        let key = format!("f:{name}");
        let below = self.claims.iter().filter_map(|claim| Some(Claim { tree: claim.tree.get(&key)?, ..*claim }));
        Self { claims: below.collect(), within_atom: false }.or_else_atom(self)
    }

    /// The holders of each item of the list that is here.
    pub fn items(&self, list: &[Value]) -> Vec<Self> {
        let mut holders = vec![Self::default(); list.len()];
        for claim in &self.claims {
            for (key, tree) in claim.children() {
                if let Some(position) = position(key, list) {
                    holders[position].claims.push(Claim { tree, ..*claim });
                }
            }
        }
        holders.into_iter().map(|item| item.or_else_atom(self)).collect()
    }

    /// The holders of an item that the list here does not have.
    pub fn missing_item(&self) -> Self {
        Self::default().or_else_atom(self)
    }

    /// The fields that identify the items of the list that is here. Empty if it is not a keyed list.
    pub fn item_keys(&self) -> Vec<String> {
        let keys = self.claims.iter().flat_map(|claim| claim.children()).filter_map(|(key, _)| key.strip_prefix("k:"));
        let first = keys.filter_map(|key| serde_json::from_str::<serde_json::Map<_, _>>(key).ok()).next();
        first.into_iter().flatten().map(|(field, _)| field).collect()
    }

    /// Whoever holds an atom holds all that is in it.
    fn or_else_atom(self, parent: &Self) -> Self {
        if parent.is_atom() { Self { claims: parent.claims.clone(), within_atom: true } } else { self }
    }
}

fn position(key: &str, list: &[Value]) -> Option<usize> {
    let (form, json) = key.split_once(':')?;
    match (form, serde_json::from_str(json).ok()?) {
        ("k", Value::Object(keys)) => list.iter().position(|item| keys.iter().all(|(key, value)| item[key] == *value)),
        ("v", value) => list.iter().position(|item| *item == value),
        ("i", index) => usize::try_from(index.as_u64()?).ok().filter(|index| *index < list.len()),
        _ => None,
    }
}
