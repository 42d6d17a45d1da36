//! Objects that have been read and checked, so that a new commit costs only those that it changed.

use std::sync::Arc;

use gix::ObjectId;
use parking_lot::Mutex;
use quick_cache::{Weighter, unsync::Cache};

use super::listing::Listing;

/// Room for over a million entries, across all repositories.
const LISTING_BYTES: u64 = 64 << 20;

/// Room for the bases that many Applications share, and for the large ones' unchanged files.
const BLOB_BYTES: u64 = 16 << 20;

/// The repository's identity is part of the key, or one could read another's objects by naming their ids.
type Key = (blake3::Hash, ObjectId);

#[derive(Clone)]
struct BySize;

impl Weighter<Key, Arc<Listing>> for BySize {
    fn weight(&self, _: &Key, listing: &Arc<Listing>) -> u64 {
        (size_of::<Key>() + listing.bytes()) as u64
    }
}

impl Weighter<Key, Arc<[u8]>> for BySize {
    fn weight(&self, _: &Key, blob: &Arc<[u8]>) -> u64 {
        (size_of::<Key>() + blob.len()) as u64
    }
}

/// Not sharded, because a shard would turn away the very large objects that gain most.
pub(super) struct ObjectCache {
    listings: Mutex<Cache<Key, Arc<Listing>, BySize>>,
    blobs: Mutex<Cache<Key, Arc<[u8]>, BySize>>,
}

impl Default for ObjectCache {
    fn default() -> Self {
        Self {
            listings: Mutex::new(Cache::with_weighter(LISTING_BYTES, BySize)),
            blobs: Mutex::new(Cache::with_weighter(BLOB_BYTES, BySize)),
        }
    }
}

/// One repository's part of the cache.
#[derive(Clone)]
pub(super) struct Cached {
    pub cache: Arc<ObjectCache>,
    pub owner: blake3::Hash,
}

impl Cached {
    pub fn listing<E>(&self, id: ObjectId, read: impl FnOnce() -> Result<Listing, E>) -> Result<Arc<Listing>, E> {
        get_or_read(&self.cache.listings, (self.owner, id), || read().map(Arc::new))
    }

    pub fn blob<E>(&self, id: ObjectId, read: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Arc<[u8]>, E> {
        get_or_read(&self.cache.blobs, (self.owner, id), || read().map(Arc::from))
    }
}

/// The lock is not held while reading.
fn get_or_read<T: Clone, E>(
    cache: &Mutex<Cache<Key, T, BySize>>,
    key: Key,
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, E>
where
    BySize: Weighter<Key, T>,
{
    if let Some(known) = cache.lock().get(&key) {
        return Ok(known.clone());
    }
    let value = read()?;
    cache.lock().insert(key, value.clone());
    Ok(value)
}
