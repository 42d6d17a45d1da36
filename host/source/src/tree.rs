//! The read-only view of a repository that a render works from.

use std::{any::Any, sync::Arc};

use crate::TreeError;

/// Files at one commit, or in one folder.
///
/// Paths are relative to the root and use `/`. They may hold `.` and `..`, and pass through symbolic links;
/// one that leaves the root by either means is an error. `Ok(None)` means that nothing of the kind asked for
/// is there, and is never used for a failure.
pub trait Tree: Any + Send + Sync {
    /// A file's bytes.
    fn read(&self, path: &str) -> Result<Option<File>, TreeError>;

    /// The `id` that [`Tree::read`] would give, without reading the bytes where that can be avoided.
    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError>;

    /// A folder's entries, sorted by the bytes of their names. Links are listed, not followed.
    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError>;

    /// What a path leads to once all links are followed.
    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError>;
}

pub type SharedTree = Arc<dyn Tree>;

/// Equal ids mean equal bytes. The same bytes may have different ids in git and in a folder.
pub type ContentId = blake3::Hash;

#[derive(Debug)]
pub struct File {
    pub bytes: Vec<u8>,
    pub id: ContentId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Kind {
    File,
    Directory,
    Symlink,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Entry {
    pub name: String,
    pub kind: Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Stat {
    /// Never [`Kind::Symlink`].
    pub kind: Kind,
    /// The same place with no links, `.` or `..` in its path; empty for the root.
    pub real_path: String,
}

/// Whether a file, or anything in a folder, is not the same in both trees.
pub fn differs(before: &dyn Tree, now: &dyn Tree, path: &str) -> Result<bool, TreeError> {
    let entries = now.list(path)?;
    if entries != before.list(path)? {
        return Ok(true);
    }
    let file_differs = |path: &str| -> Result<bool, TreeError> {
        let bytes = |tree: &dyn Tree| tree.read(path).map(|file| file.map(|file| file.bytes));
        Ok(before.content_id(path)? != now.content_id(path)? && bytes(before)? != bytes(now)?)
    };
    let Some(entries) = entries else { return file_differs(path) };
    for entry in entries {
        let path = format!("{}/{}", if path.is_empty() { "." } else { path }, entry.name);
        if if entry.kind == Kind::Directory { differs(before, now, &path)? } else { file_differs(&path)? } {
            return Ok(true);
        }
    }
    Ok(false)
}
