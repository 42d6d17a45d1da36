use std::collections::HashMap;

use crate::{Node, Text};

/// Above this many entries, comparing each key with every other costs more than hashing them.
const SCAN_LIMIT: usize = 16;

/// Entries in the order they were written.
#[derive(Clone, Debug, Default)]
pub struct Map {
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Text,
    /// The key's line, which is above its value's when that is a block.
    pub line: u32,
    pub value: Node,
}

impl Entry {
    pub fn new(key: impl Into<Text>, value: Node) -> Self {
        Self { key: key.into(), line: value.origin.line, value }
    }
}

impl Map {
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.position(key).map(|at| &self.entries[at].value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.position(key).map(|at| &mut self.entries[at].value)
    }

    /// Replaces a key's value in place, or adds the key at the end.
    pub fn insert(&mut self, key: &str, value: impl Into<Node>) {
        match self.get_mut(key) {
            Some(slot) => *slot = value.into(),
            None => self.entries.push(Entry::new(key, value.into())),
        }
    }

    /// A key's value, which is added as null if it is missing.
    pub fn slot(&mut self, key: &str) -> &mut Node {
        let at = self.position(key).unwrap_or_else(|| {
            self.entries.push(Entry::new(key, Node::null()));
            self.entries.len() - 1
        });
        &mut self.entries[at].value
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.position(key).map(|at| self.entries.remove(at).value)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Node)> {
        self.entries.iter().map(|entry| (entry.key.as_str(), &entry.value))
    }

    /// The entries by key, for output that must not depend on the order they were written in.
    pub fn sorted(&self) -> Vec<(&str, &Node)> {
        let mut entries: Vec<_> = self.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        entries
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The first two entries that share a key, if any do.
    pub fn duplicate(&self) -> Option<(&Entry, &Entry)> {
        if self.len() <= SCAN_LIMIT {
            return self.entries.iter().enumerate().find_map(|(at, later)| {
                self.entries[..at].iter().find(|earlier| earlier.key == later.key).map(|earlier| (earlier, later))
            });
        }
        let mut seen = HashMap::with_capacity(self.len());
        self.entries.iter().find_map(|later| seen.insert(later.key.as_str(), later).map(|earlier| (earlier, later)))
    }

    fn position(&self, key: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.key == key)
    }
}

/// Order does not count.
impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.sorted() == other.sorted()
    }
}

/// The keys must differ.
impl<K: Into<Text>> FromIterator<(K, Node)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Node)>>(entries: I) -> Self {
        Self { entries: entries.into_iter().map(|(key, value)| Entry::new(key, value)).collect() }
    }
}
