//! The places in an object that rules have selected.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::holders::Holders;

/// The JSON reader refuses objects that are deeper.
pub const MAX_DEPTH: usize = 128;

/// A tree of places. A list item goes by its position, in decimal.
#[derive(Default)]
pub struct Marks {
    whole: bool,
    below: BTreeMap<String, Marks>,
}

impl Marks {
    pub fn mark(&mut self, path: impl IntoIterator<Item = String>) {
        path.into_iter().fold(self, |marks, step| marks.below.entry(step).or_default()).whole = true;
    }

    /// Marks what `manager` holds of `value`, which is at `path`. Having added a map is not holding others' keys in it.
    pub fn mark_held(&mut self, manager: &str, value: &Value, holders: &Holders, path: &mut Vec<String>) {
        if !holders.includes(manager) {
            return;
        }
        let children: Vec<_> = match value {
            _ if holders.is_atom() => return self.mark(path.iter().cloned()),
            Value::Object(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), field, holders.field(key))).collect()
            }
            Value::Array(items) => {
                let held = items.iter().zip(holders.items(items)).enumerate();
                held.map(|(position, (item, holders))| (position.to_string(), item, holders)).collect()
            }
            _ => return,
        };
        for (step, child, holders) in children {
            path.push(step);
            self.mark_held(manager, child, &holders, path);
            path.pop();
        }
    }
}

/// The marks at one place. They are kept apart because a list item may have one position live and another in git.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pointed: Option<&'a Marks>,
    in_desired: Option<&'a Marks>,
    in_live: Option<&'a Marks>,
}

impl<'a> Selection<'a> {
    pub fn new(pointed: &'a Marks, in_desired: &'a Marks, in_live: &'a Marks) -> Self {
        Self { pointed: Some(pointed), in_desired: Some(in_desired), in_live: Some(in_live) }
    }

    fn marks(self) -> impl Iterator<Item = &'a Marks> {
        [self.pointed, self.in_desired, self.in_live].into_iter().flatten()
    }

    pub fn is_empty(self) -> bool {
        self.marks().next().is_none()
    }

    pub fn is_whole(self) -> bool {
        self.marks().any(|marks| marks.whole)
    }

    /// The keys that have marks at or below them, perhaps with repeats.
    pub fn keys(self) -> impl Iterator<Item = &'a String> {
        self.marks().flat_map(|marks| marks.below.keys())
    }

    pub fn field(self, key: &str) -> Self {
        let below = |marks: Option<&'a Marks>| marks?.below.get(key);
        Self { pointed: below(self.pointed), in_desired: below(self.in_desired), in_live: below(self.in_live) }
    }

    /// The marks of the item that has these positions for a JSON pointer, in the manifest, and live.
    pub fn item(self, pointed: Option<usize>, in_desired: Option<usize>, in_live: Option<usize>) -> Self {
        let below = |marks: Option<&'a Marks>, position: Option<usize>| marks?.below.get(&position?.to_string());
        Self {
            pointed: below(self.pointed, pointed),
            in_desired: below(self.in_desired, in_desired),
            in_live: below(self.in_live, in_live),
        }
    }
}
