//! One commit as a [`Tree`].

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use gix::ObjectId;
use gix::objs::Kind as ObjectKind;
use gix::objs::tree::EntryKind;

use super::cache::Cached;
use super::listing::Listing;
use super::objects::{self, Objects};
use crate::error::{check_not_lfs_pointer, shown};
use crate::walk::{self, Node, Nodes};
use crate::{ContentId, Entry, File, Kind, Stat, Tree, TreeError};

/// The longest target that a checkout could hold.
const MAX_LINK_BYTES: usize = 4096;

/// Keeps a blob's id apart from that of a file on disk whose bytes spell the blob's.
static BLOB_DOMAIN: LazyLock<[u8; 32]> = LazyLock::new(|| blake3::derive_key("holdfast git blob id", &[]));

pub(super) struct CommitTree {
    root: ObjectId,
    objects: Arc<dyn Objects>,
    cached: Cached,
    damaged: AtomicBool,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    id: ObjectId,
    is_submodule: bool,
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

    fn listing(&self, Place { id, is_submodule }: Place, path: &str) -> Result<Arc<Listing>, TreeError> {
        if is_submodule {
            return Err(TreeError::Submodule { path: shown(path) });
        }
        self.cached.listing(id, || {
            let bytes = self.object(id, ObjectKind::Tree, path)?;
            Listing::parse(&bytes).map_err(|cause| objects::corrupt(id, path, cause.to_string()))
        })
    }

    fn blob(&self, id: ObjectId, path: &str) -> Result<Vec<u8>, TreeError> {
        let read = || {
            objects::check_file_size(&*self.objects, id, path).and_then(|()| self.object(id, ObjectKind::Blob, path))
        };
        self.cached.blob(id, read).map(|blob| blob.to_vec())
    }
}

fn blob_content_id(id: ObjectId) -> ContentId {
    blake3::keyed_hash(&BLOB_DOMAIN, id.as_bytes())
}

impl Nodes for CommitTree {
    type Id = Place;

    fn root(&self) -> Place {
        Place { id: self.root, is_submodule: false }
    }

    fn child(&self, parent: Place, path: &str) -> Result<Option<Node<Place>>, TreeError> {
        let (parent_path, name) = walk::split(path);
        let listing = self.listing(parent, parent_path)?;
        let Some(item) = listing.get(name) else { return Ok(None) };
        let place = Place { id: item.id, is_submodule: item.kind == EntryKind::Commit };
        Ok(Some(match item.kind {
            EntryKind::Blob | EntryKind::BlobExecutable => Node::File(place),
            EntryKind::Tree | EntryKind::Commit => Node::Directory(place),
            EntryKind::Link => match self.blob(item.id, path)? {
                target if target.len() <= MAX_LINK_BYTES => Node::Link(target),
                _ => return Err(objects::corrupt(item.id, path, "it is too long for a link's target")),
            },
        }))
    }
}

impl Tree for CommitTree {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        let Some(found) = walk::find_kind(self, path, Kind::File)? else { return Ok(None) };
        let bytes = self.blob(found.id.id, &found.real_path)?;
        check_not_lfs_pointer(&found.real_path, &bytes)?;
        Ok(Some(File { bytes, id: blob_content_id(found.id.id) }))
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        Ok(walk::find_kind(self, path, Kind::File)?.map(|found| blob_content_id(found.id.id)))
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        let Some(found) = walk::find_kind(self, path, Kind::Directory)? else { return Ok(None) };
        let listing = self.listing(found.id, &found.real_path)?;
        let entries = listing.iter().map(|(name, item)| {
            let name = str::from_utf8(name).map_err(|_| TreeError::non_utf8(&found.real_path, name))?;
            let kind = match item.kind {
                EntryKind::Blob | EntryKind::BlobExecutable => Kind::File,
                EntryKind::Tree | EntryKind::Commit => Kind::Directory,
                EntryKind::Link => Kind::Symlink,
            };
            Ok(Entry { name: name.to_owned(), kind })
        });
        entries.collect::<Result<_, _>>().map(Some)
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError> {
        Ok(walk::find(self, path)?.map(Stat::from))
    }
}
