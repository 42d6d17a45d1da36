//! One commit and its submodules as a [`Tree`].

use std::sync::{Arc, LazyLock};

use gix::ObjectId;
use gix::objs::tree::EntryKind;

use super::commit_tree::CommitTree;
use super::listing::Listing;
use super::objects;
use super::submodules::{MountId, Submodules};
use crate::error::{check_not_lfs_pointer, shown};
use crate::walk::{self, Node, Nodes};
use crate::{ContentId, Entry, File, Kind, Stat, Tree, TreeError};

/// The longest target that a checkout could hold.
const MAX_LINK_BYTES: usize = 4096;

/// Keeps a blob's id apart from that of a file on disk whose bytes spell the blob's.
static BLOB_DOMAIN: LazyLock<[u8; 32]> = LazyLock::new(|| blake3::derive_key("holdfast git blob id", &[]));

pub(super) struct SnapshotTree {
    root: Arc<CommitTree>,
    submodules: Option<Submodules>,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    /// The submodule whose commit names the object.
    within: Option<MountId>,
    id: ObjectId,
    is_submodule: bool,
}

impl SnapshotTree {
    pub fn new(root: Arc<CommitTree>, submodules: Option<Submodules>) -> Self {
        Self { root, submodules }
    }

    pub fn commit(&self, within: Option<MountId>) -> Arc<CommitTree> {
        let submodule = self.submodules.as_ref().zip(within).map(|(submodules, mount)| submodules.commit(mount));
        submodule.unwrap_or_else(|| self.root.clone())
    }

    /// A folder's entries, and the submodule that they belong to.
    fn listing(&self, place: Place, path: &str) -> Result<(Arc<Listing>, Option<MountId>), TreeError> {
        let commit = self.commit(place.within);
        if !place.is_submodule {
            return Ok((commit.listing(place.id, path)?, place.within));
        }
        let submodules = self.submodules.as_ref().ok_or_else(|| TreeError::Submodule { path: shown(path) })?;
        let mount = submodules
            .enter(&commit, place.within, path, place.id)
            .map_err(|cause| TreeError::SubmoduleFetch { path: shown(path), cause: cause.to_string() })?;
        let commit = submodules.commit(mount);
        Ok((commit.listing(commit.root, path)?, Some(mount)))
    }

    fn blob(&self, place: Place, path: &str) -> Result<Vec<u8>, TreeError> {
        self.commit(place.within).blob(place.id, path)
    }
}

fn blob_content_id(id: ObjectId) -> ContentId {
    blake3::keyed_hash(&BLOB_DOMAIN, id.as_bytes())
}

impl Nodes for SnapshotTree {
    type Id = Place;

    fn root(&self) -> Place {
        Place { within: None, id: self.root.root, is_submodule: false }
    }

    fn child(&self, parent: Place, path: &str) -> Result<Option<Node<Place>>, TreeError> {
        let (parent_path, name) = walk::split(path);
        let (listing, within) = self.listing(parent, parent_path)?;
        let Some(item) = listing.get(name) else { return Ok(None) };
        let place = Place { within, id: item.id, is_submodule: item.kind == EntryKind::Commit };
        Ok(Some(match item.kind {
            EntryKind::Blob | EntryKind::BlobExecutable => Node::File(place),
            EntryKind::Tree | EntryKind::Commit => Node::Directory(place),
            EntryKind::Link => match self.blob(place, path)? {
                target if target.len() <= MAX_LINK_BYTES => Node::Link(target),
                _ => return Err(objects::corrupt(item.id, path, "it is too long for a link's target")),
            },
        }))
    }
}

impl Tree for SnapshotTree {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        let Some(found) = walk::find_kind(self, path, Kind::File)? else { return Ok(None) };
        let bytes = self.blob(found.id, &found.real_path)?;
        check_not_lfs_pointer(&found.real_path, &bytes)?;
        Ok(Some(File { bytes, id: blob_content_id(found.id.id) }))
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        Ok(walk::find_kind(self, path, Kind::File)?.map(|found| blob_content_id(found.id.id)))
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        let Some(found) = walk::find_kind(self, path, Kind::Directory)? else { return Ok(None) };
        let (listing, _) = self.listing(found.id, &found.real_path)?;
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
