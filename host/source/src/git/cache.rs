//! Objects that have been read and checked, so that a new commit costs only those that it changed.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use gix::ObjectId;
use parking_lot::Mutex;
use quick_cache::{Weighter, unsync::Cache};

use super::listing::Listing;

/// Room for over a million entries, across all repositories.
const LISTING_BYTES: u64 = 64 << 20;

/// Of one folder. Every commit makes a new one of each folder above what it changes, so older ones must go.
const VERSIONS: usize = 4;

/// Room for the bases that many Applications share. A file is read only when a render misses its cache.
const BLOB_BYTES: u64 = 4 << 20;

/// The repository's identity is part of the key, or one could read another's objects by naming their ids.
type Key = (blake3::Hash, ObjectId);

/// The same, with the hash of a folder's path.
type Place = (blake3::Hash, u64);

/// The latest first.
type Versions = Vec<(ObjectId, Arc<Listing>)>;

#[derive(Clone)]
struct BySize;

impl Weighter<Place, Versions> for BySize {
    fn weight(&self, _: &Place, versions: &Versions) -> u64 {
        versions.iter().map(|(_, listing)| size_of::<Key>() + listing.bytes()).sum::<usize>() as u64
    }
}

impl Weighter<Key, Arc<[u8]>> for BySize {
    fn weight(&self, _: &Key, blob: &Arc<[u8]>) -> u64 {
        (size_of::<Key>() + blob.len()) as u64
    }
}

/// Not sharded, because a shard would turn away the very large objects that gain most.
pub(super) struct ObjectCache {
    listings: Mutex<Cache<Place, Versions, BySize>>,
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

/// No lock is held while reading.
impl Cached {
    pub fn listing<E>(
        &self,
        id: ObjectId,
        path: &str,
        read: impl FnOnce() -> Result<Listing, E>,
    ) -> Result<Arc<Listing>, E> {
        let (listings, place) =
            (&self.cache.listings, (self.owner, BuildHasherDefault::<DefaultHasher>::new().hash_one(path)));
        if let Some((_, known)) = listings.lock().get(&place).and_then(|known| known.iter().find(|it| it.0 == id)) {
            return Ok(known.clone());
        }
        let listing = Arc::new(read()?);
        let mut listings = listings.lock();
        let older = listings.get(&place).into_iter().flatten().filter(|it| it.0 != id).take(VERSIONS - 1).cloned();
        let versions = [(id, listing.clone())].into_iter().chain(older).collect();
        listings.insert(place, versions);
        Ok(listing)
    }

    pub fn blob<E>(&self, id: ObjectId, read: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<Arc<[u8]>, E> {
        if let Some(known) = self.cache.blobs.lock().get(&(self.owner, id)) {
            return Ok(known.clone());
        }
        let blob = Arc::<[u8]>::from(read()?);
        self.cache.blobs.lock().insert((self.owner, id), blob.clone());
        Ok(blob)
    }
}
