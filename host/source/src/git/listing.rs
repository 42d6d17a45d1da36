//! Parsed tree objects, and the cache that lets a new commit reuse the unchanged ones.

use std::ops::Range;
use std::sync::Arc;

use gix::ObjectId;
use gix::objs::TreeRefIter;
use gix::objs::tree::EntryKind;
use parking_lot::Mutex;

use super::error::{Cause, root_cause};
use super::objects::HASH;
use crate::walk;

/// Room for over a million entries, across all repositories.
const CACHE_BYTES: u64 = 64 << 20;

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

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], &Item)> {
        self.items.iter().map(|item| (item.name(&self.names), item))
    }
}

impl Item {
    fn name<'a>(&self, names: &'a [u8]) -> &'a [u8] {
        &names[self.name.start as usize..self.name.end as usize]
    }
}

/// The repository's identity is part of the key, or one could list another's folders by naming their ids.
type Key = (blake3::Hash, ObjectId);

#[derive(Clone)]
struct BySize;

impl quick_cache::Weighter<Key, Arc<Listing>> for BySize {
    fn weight(&self, _: &Key, listing: &Arc<Listing>) -> u64 {
        (size_of::<(Key, Listing)>() + listing.names.len() + size_of_val(listing.items.as_slice())) as u64
    }
}

/// Not sharded, because a shard would turn away the very large folders that gain most.
pub(super) struct ListingCache(Mutex<quick_cache::unsync::Cache<Key, Arc<Listing>, BySize>>);

impl Default for ListingCache {
    fn default() -> Self {
        Self(Mutex::new(quick_cache::unsync::Cache::with_weighter(CACHE_BYTES, BySize)))
    }
}

/// One repository's part of the cache.
#[derive(Clone)]
pub(super) struct Listings {
    pub cache: Arc<ListingCache>,
    pub owner: blake3::Hash,
}

impl Listings {
    pub fn get(&self, id: ObjectId) -> Option<Arc<Listing>> {
        self.cache.0.lock().get(&(self.owner, id)).cloned()
    }

    pub fn insert(&self, id: ObjectId, listing: Arc<Listing>) {
        self.cache.0.lock().insert((self.owner, id), listing);
    }
}
