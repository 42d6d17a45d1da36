//! Where manifests come from: a git commit, a chart, a downloaded file or a local folder, as a read-only [`Tree`].
//!
//! A process has one [`Sources`], and each set of credentials gets a [`Fetcher`] from it. Everything here blocks.

mod chart;
mod digest;
mod disk_cache;
mod download;
mod error;
mod folder;
mod git;
mod memory_tree;
mod net;
mod oci;
mod remote;
mod sharing;
mod sources;
mod tree;
mod walk;

pub use chart::ChartPin;
pub use digest::Digest;
pub use download::FilePin;
pub use error::{MAX_FILE_BYTES, TransferError, TreeError};
pub use folder::Folder;
pub use git::{Counts, GitError, Repositories, Repository, Snapshot, changed_paths};
pub use net::{Allowance, Policy, Provenance, Timeouts};
pub use oci::{Component, PulledComponent};
pub use remote::{Credentials, Remote, redact_url};
pub use secrecy::SecretString;
pub use sources::{Fetcher, Sources};
pub use tree::*;
