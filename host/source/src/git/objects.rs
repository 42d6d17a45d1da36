//! Git objects by id, checked against that id as they are read.

use gix::ObjectId;
use gix::objs::{CommitRefIter, Kind, TagRefIter};

use crate::TreeError;
use crate::error::{Cause, check_size, root_cause, shown};

pub(super) const HASH: gix::hash::Kind = gix::hash::Kind::Sha1;

/// No store loads more than this, whatever size an object claims. Indexing a pack inflates every object in it,
/// so this is above the limit for the files that are read.
pub(super) const MAX_OBJECT_BYTES: usize = 512 << 20;

pub(super) trait Objects: Send + Sync {
    /// The size that an object would have once loaded.
    fn size(&self, id: &gix::oid) -> gix::Result<Option<u64>>;

    fn load(&self, id: &gix::oid, buffer: &mut Vec<u8>) -> gix::Result<Option<Kind>>;
}

#[derive(Clone, Copy)]
pub(super) struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
}

/// Refuses a file that is too large without loading it. Commits and trees skip this, as it doubles their cost.
pub(super) fn check_file_size(objects: &dyn Objects, id: ObjectId, path: &str) -> Result<(), TreeError> {
    // If the object is missing or corrupt, reading it says so.
    objects.size(&id).ok().flatten().map_or(Ok(()), |size| check_size(path, size))
}

/// `path` is only for messages.
pub(super) fn read(objects: &dyn Objects, id: ObjectId, path: &str) -> Result<(Kind, Vec<u8>), TreeError> {
    let missing = || TreeError::MissingObject { path: shown(path), id: id.to_string() };
    let unreadable = |error: gix::Error| corrupt(id, path, root_cause(&error));
    let mut bytes = Vec::new();
    let kind = objects.load(&id, &mut bytes).map_err(unreadable)?.ok_or_else(missing)?;
    check_size(path, bytes.len() as u64)?;
    // Renders are cached under this id, so other bytes must never pass for it.
    if gix::objs::compute_hash(HASH, kind, &bytes).map_err(unreadable)? != id {
        return Err(corrupt(id, path, "its bytes do not match its id"));
    }
    Ok((kind, bytes))
}

pub(super) fn corrupt(id: ObjectId, path: &str, cause: impl Into<String>) -> TreeError {
    TreeError::CorruptObject { path: shown(path), id: id.to_string(), cause: cause.into() }
}

/// Follows annotated tags to their commit. They cannot form a loop, since each is checked against its hash.
pub(super) fn peel(objects: &dyn Objects, mut id: ObjectId) -> Result<Commit, Cause> {
    loop {
        match read(objects, id, "the revision")? {
            (Kind::Commit, bytes) => {
                return Ok(Commit { id, tree: CommitRefIter::from_bytes(&bytes, HASH).tree_id()? });
            }
            (Kind::Tag, bytes) => id = TagRefIter::from_bytes(&bytes, HASH).target_id()?,
            (kind, _) => return Err(format!("{id} is a {kind}, not a commit").into()),
        }
    }
}
