use std::{
    cell::{Ref, RefCell},
    rc::Rc,
};

use crate::Value;

/// Up to this many keys, comparing lengths beats a search.
const SCAN_LIMIT: usize = 24;

type Entry = (Rc<str>, Value);

/// A Go map with string keys: clones share the entries, which are sorted by key.
#[derive(Clone, Debug, Default)]
pub struct Map {
    entries: Rc<RefCell<Vec<Entry>>>,
    pub kind: MapKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MapKind {
    #[default]
    Any,
    /// Helm's named type, which has methods.
    Values,
    /// A missing key reads as "".
    Strings,
    /// An empty `map[string]string` that JSON writes as `null`.
    NilStrings,
    /// A struct's fields on their way to JSON. They keep their order, so they are not to be looked up.
    Fields,
}

impl Map {
    /// Of two equal keys the later wins.
    pub fn from_entries(mut entries: Vec<Entry>) -> Self {
        entries.sort_by(|(a, _), (b, _)| a.bytes().cmp(b.bytes()));
        entries.dedup_by(|later, earlier| {
            let is_repeat = later.0 == earlier.0;
            if is_repeat {
                std::mem::swap(later, earlier);
            }
            is_repeat
        });
        Self { entries: Rc::new(RefCell::new(entries)), kind: MapKind::Any }
    }

    pub fn of_fields(fields: impl IntoIterator<Item = (&'static str, Value)>) -> Self {
        let entries = fields.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { entries: Rc::new(RefCell::new(entries)), kind: MapKind::Fields }
    }

    pub fn with_kind(self, kind: MapKind) -> Self {
        Self { kind, ..self }
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        let entries = self.entries.borrow();
        let at = if entries.len() <= SCAN_LIMIT {
            entries.iter().position(|(name, _)| **name == *key)
        } else {
            search(&entries, key).ok()
        };
        at.map(|at| entries[at].1.clone())
    }

    /// What Go reads for a key that is not there.
    pub fn zero(&self) -> Value {
        if matches!(self.kind, MapKind::Strings | MapKind::NilStrings) { "".into() } else { Value::Nil }
    }

    pub fn insert(&self, key: impl Into<Rc<str>>, value: impl Into<Value>) {
        let (key, value) = (key.into(), value.into());
        let mut entries = self.entries.borrow_mut();
        match search(&entries, &key) {
            Ok(at) => entries[at].1 = value,
            Err(at) => entries.insert(at, (key, value)),
        }
    }

    pub fn remove(&self, key: &str) {
        let mut entries = self.entries.borrow_mut();
        if let Ok(at) = search(&entries, key) {
            entries.remove(at);
        }
    }

    pub fn retain(&self, keep: impl Fn(&Value) -> bool) {
        self.entries.borrow_mut().retain(|(_, value)| keep(value));
    }

    /// The map cannot change while this is held; [`snapshot`](Self::snapshot) allows that.
    pub fn entries(&self) -> Ref<'_, [Entry]> {
        Ref::map(self.entries.borrow(), Vec::as_slice)
    }

    pub fn snapshot(&self) -> Vec<Entry> {
        self.entries.borrow().clone()
    }

    /// A new map with the same keys.
    pub fn map_values<E>(&self, mut convert: impl FnMut(&Value) -> Result<Value, E>) -> Result<Self, E> {
        let mut entries = Vec::with_capacity(self.len());
        for (key, value) in self.entries().iter() {
            entries.push((key.clone(), convert(value)?));
        }
        Ok(Self { entries: Rc::new(RefCell::new(entries)), kind: self.kind })
    }

    pub fn len(&self) -> usize {
        self.entries.borrow().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.entries, &other.entries)
    }

    pub(crate) fn is_new(&self) -> bool {
        Rc::strong_count(&self.entries) == 1
    }
}

fn search(entries: &[Entry], key: &str) -> Result<usize, usize> {
    entries.binary_search_by(|(name, _)| name.bytes().cmp(key.bytes()))
}

impl<K: Into<Rc<str>>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        Self::from_entries(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }
}
