//! Fetches a snapshot's submodules as paths enter them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use gix::ObjectId;
use parking_lot::Mutex;

use super::commit_tree::CommitTree;
use super::gitmodules;
use crate::error::Cause;
use crate::{Fetcher, Provenance};

const GITMODULES: &str = ".gitmodules";

/// A snapshot may be held for days, so a failure is shared only for this long.
const RETRY_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Location {
    pub url: String,
    pub is_trusted: bool,
}

/// Belongs to one snapshot, since what it may fetch depends on who asked for that.
pub(super) struct Submodules {
    fetcher: Fetcher,
    root: Location,
    not_before: Instant,
    mounts: Mutex<Vec<Arc<Mount>>>,
}

struct Mount {
    /// From the snapshot's root.
    path: String,
    location: Location,
    commit: Arc<CommitTree>,
}

/// A submodule that has been fetched.
#[derive(Clone, Copy)]
pub(super) struct MountId(usize);

impl Submodules {
    pub fn new(fetcher: Fetcher, root: Location, not_before: Instant) -> Self {
        Self { fetcher, root, not_before, mounts: Mutex::default() }
    }

    pub fn commit(&self, MountId(index): MountId) -> Arc<CommitTree> {
        self.mounts.lock()[index].commit.clone()
    }

    /// Fetches the commit `id`, which `parent` records at `path`. `within` says which submodule `parent` is, if any.
    pub fn enter(
        &self,
        parent: &CommitTree,
        within: Option<MountId>,
        path: &str,
        id: ObjectId,
    ) -> Result<MountId, Cause> {
        let find =
            |mounts: &[Arc<Mount>]| mounts.iter().position(|mount| mount.path == path && !mount.commit.is_damaged());
        if let Some(index) = find(&self.mounts.lock()) {
            return Ok(MountId(index));
        }
        let outer = within.map(|MountId(index)| self.mounts.lock()[index].clone());
        let (home, inner_path) = match &outer {
            Some(outer) => (&outer.location, &path[outer.path.len() + 1..]),
            None => (&self.root, path),
        };
        let url = gitmodules::absolute_url(&home.url, &declared_url(parent, inner_path)?)?;
        let provenance = if home.is_trusted { Provenance::ContentOf(&home.url) } else { Provenance::Content };
        let (repository, location) = self.fetcher.repositories().locate(&self.fetcher.remote(&url), provenance)?;
        let lately = Instant::now().checked_sub(RETRY_AFTER).unwrap_or(self.not_before);
        let (_, commit) = repository.commit(id, self.not_before.max(lately))?;

        let mut mounts = self.mounts.lock();
        Ok(MountId(find(&mounts).unwrap_or_else(|| {
            mounts.push(Arc::new(Mount { path: path.to_owned(), location, commit }));
            mounts.len() - 1
        })))
    }
}

fn declared_url(parent: &CommitTree, path: &str) -> Result<String, Cause> {
    let root = parent.listing(parent.root, "")?;
    let file = root.get(GITMODULES).map(|item| parent.blob(item.id, GITMODULES)).transpose()?;
    let declared = gitmodules::parse(&file.unwrap_or_default()).into_iter().rfind(|submodule| submodule.path == path);
    let url = declared.map(|submodule| submodule.url).filter(|url| !url.is_empty());
    Ok(url.ok_or(".gitmodules gives no URL for it")?)
}
