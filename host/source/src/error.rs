//! Why a tree could not answer, or a download failed. In a tree "not found" is an answer, so it is not here.

use std::error::Error;

pub(crate) use holdfast_objects::root_cause;

use crate::redact_url;

/// The largest file that a tree will load.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("{path}: the path leaves the root")]
    LeavesRoot { path: String },
    #[error("{path}: the link {link} leads out of the root")]
    LinkLeavesRoot { path: String, link: String },
    #[error("{path}: symbolic links form a loop, or too long a chain")]
    LinkLoop { path: String },
    #[error("{path}: git object {id} is missing")]
    MissingObject { path: String, id: String },
    #[error("{path}: git object {id} is corrupt: {cause}")]
    CorruptObject { path: String, id: String, cause: String },
    #[error("{path}: is a git submodule, whose files are not fetched")]
    Submodule { path: String },
    #[error("{path}: is a git submodule that cannot be fetched: {cause}")]
    SubmoduleFetch { path: String, cause: String },
    #[error("{path}: is a Git LFS pointer, and the file it stands for is not fetched")]
    LfsPointer { path: String },
    #[error("{path}: has {size} bytes, which is over the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge { path: String, size: u64 },
    #[error("{path}: the name {name:?} is not UTF-8")]
    NonUtf8Name { path: String, name: String },
    #[error("{path}: is a pipe, socket or device, not a file")]
    SpecialFile { path: String },
    #[error("{path}: {cause}")]
    Io { path: String, cause: std::io::Error },
}

impl TreeError {
    pub(crate) fn io(path: &str, cause: impl Into<std::io::Error>) -> Self {
        Self::Io { path: shown(path), cause: cause.into() }
    }

    pub(crate) fn non_utf8(path: &str, name: &[u8]) -> Self {
        Self::NonUtf8Name { path: shown(path), name: String::from_utf8_lossy(name).into_owned() }
    }
}

/// Why a chart, file or component could not be had. Cloneable, because all who shared a request share its failure.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot {action} {url}: {cause}")]
pub struct TransferError {
    action: String,
    url: String,
    cause: String,
}

impl TransferError {
    pub(crate) fn new(action: impl Into<String>, url: &str, cause: Cause) -> Self {
        Self { action: action.into(), url: redact_url(url), cause: root_cause(&*cause) }
    }
}

/// A failure below the layer that knows the repository's name and the step.
pub(crate) type Cause = Box<dyn Error + Send + Sync>;

/// A real path as messages spell it: the root's own is empty.
pub(crate) fn shown(path: &str) -> String {
    if path.is_empty() { "." } else { path }.to_owned()
}

pub(crate) fn check_size(path: &str, size: u64) -> Result<(), TreeError> {
    if size > MAX_FILE_BYTES {
        return Err(TreeError::TooLarge { path: shown(path), size });
    }
    Ok(())
}

/// A pointer would otherwise be rendered in place of the file that it stands for.
pub(crate) fn check_not_lfs_pointer(path: &str, bytes: &[u8]) -> Result<(), TreeError> {
    if bytes.len() < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/v1") {
        return Err(TreeError::LfsPointer { path: shown(path) });
    }
    Ok(())
}
