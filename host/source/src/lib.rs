//! Where manifests come from: a git repository at one commit, or a local folder, as a read-only [`Tree`].
//!
//! Everything here blocks.

mod error;
mod folder;
mod git;
mod tree;
mod walk;

pub use error::{MAX_FILE_BYTES, TreeError};
pub use folder::Folder;
pub use git::{Counts, Credentials, GitError, Remote, Repositories, Repository, Snapshot, Timeouts, redact_url};
pub use secrecy::SecretString;
pub use tree::*;
