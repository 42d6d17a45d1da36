//! The objects of one commit, read through the cache.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use gix::ObjectId;
use gix::objs::Kind as ObjectKind;

use super::cache::Cached;
use super::listing::Listing;
use super::objects::{self, Objects};
use crate::TreeError;

pub(super) struct CommitTree {
    pub root: ObjectId,
    objects: Arc<dyn Objects>,
    cached: Cached,
    damaged: AtomicBool,
}

impl CommitTree {
    pub fn new(root: ObjectId, objects: Arc<dyn Objects>, cached: Cached) -> Self {
        Self { root, objects, cached, damaged: AtomicBool::new(false) }
    }

    /// Whether a read has met a missing or corrupt object.
    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Ordering::Relaxed)
    }

    fn object(&self, id: ObjectId, expected: ObjectKind, path: &str) -> Result<Vec<u8>, TreeError> {
        let (kind, bytes) = objects::read(&*self.objects, id, path).inspect_err(|error| {
            if matches!(error, TreeError::MissingObject { .. } | TreeError::CorruptObject { .. }) {
                self.damaged.store(true, Ordering::Relaxed);
            }
        })?;
        if kind != expected {
            return Err(objects::corrupt(id, path, format!("it is a {kind}, not a {expected}")));
        }
        Ok(bytes)
    }

    pub fn listing(&self, id: ObjectId, path: &str) -> Result<Arc<Listing>, TreeError> {
        self.cached.listing(id, path, || {
            let bytes = self.object(id, ObjectKind::Tree, path)?;
            Listing::parse(&bytes).map_err(|cause| objects::corrupt(id, path, cause.to_string()))
        })
    }

    pub fn blob(&self, id: ObjectId, path: &str) -> Result<Vec<u8>, TreeError> {
        let read = || {
            objects::check_file_size(&*self.objects, id, path).and_then(|()| self.object(id, ObjectKind::Blob, path))
        };
        self.cached.blob(id, read).map(|blob| blob.to_vec())
    }
}
