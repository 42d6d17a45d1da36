//! Git repositories, read at one commit with no checkout.

mod address;
mod cache;
mod changes;
mod commit_tree;
mod error;
pub(crate) mod gitmodules;
mod listing;
mod local;
mod net;
mod objects;
mod origin;
mod refs;
mod repositories;
mod repository;
mod snapshot_tree;
mod submodules;

pub(crate) use address::Address;
pub use changes::changed_paths;
pub use error::GitError;
pub use repositories::Repositories;
pub use repository::{Counts, Repository, Snapshot};
