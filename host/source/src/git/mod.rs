//! Git repositories, read at one commit with no checkout.

mod cache;
mod commit_tree;
mod error;
mod listing;
mod local;
mod net;
mod objects;
mod origin;
mod refs;
mod remote;
mod repositories;
mod repository;

pub use error::GitError;
pub use net::Timeouts;
pub use remote::{Credentials, Remote, redact_url};
pub use repositories::Repositories;
pub use repository::{Counts, Repository, Snapshot};
