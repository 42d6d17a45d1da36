//! Parsed tree objects.

use std::ops::Range;

use gix::ObjectId;
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryKind;

use super::objects::HASH;
use crate::error::{Cause, root_cause};
use crate::walk;

/// One directory, sorted by the bytes of its names. Git's own order puts a `/` after each folder's.
pub(super) struct Listing {
    names: Vec<u8>,
    items: Vec<Item>,
}

pub(super) struct Item {
    name: Range<u32>,
    pub kind: EntryKind,
    pub id: ObjectId,
}

impl Listing {
    pub fn parse(tree: &[u8]) -> Result<Self, Cause> {
        let (mut names, mut items) = (Vec::new(), Vec::new());
        for entry in TreeRefIter::from_bytes(tree, HASH) {
            let entry = entry.map_err(|error| root_cause(&error))?;
            let name: &[u8] = entry.filename;
            if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') {
                return Err(format!("it has an entry named {:?}", entry.filename).into());
            }
            if !walk::is_hidden(name) {
                let start = u32::try_from(names.len())?;
                names.extend_from_slice(name);
                let name = start..u32::try_from(names.len())?;
                items.push(Item { name, kind: entry.mode.kind(), id: entry.oid.to_owned() });
            }
        }
        items.sort_by_key(|item| item.name(&names));
        if items.windows(2).any(|pair| pair[0].name(&names) == pair[1].name(&names)) {
            return Err("it has two entries with one name".into());
        }
        names.shrink_to_fit();
        items.shrink_to_fit();
        Ok(Self { names, items })
    }

    pub fn get(&self, name: &str) -> Option<&Item> {
        let index = self.items.binary_search_by_key(&name.as_bytes(), |item| item.name(&self.names)).ok()?;
        Some(&self.items[index])
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.names.len() + size_of_val(self.items.as_slice())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Item)> {
        self.items.iter().map(|item| (item.name(&self.names), item))
    }
}

impl Item {
    fn name<'a>(&self, names: &'a [u8]) -> &'a [u8] {
        &names[self.name.start as usize..self.name.end as usize]
    }
}
