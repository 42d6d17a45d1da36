//! The one way out to other machines, for git, charts, registries and files alike.

mod clients;
mod limits;
mod policy;
mod provenance;
mod site;
mod watched;

use std::path::PathBuf;

use self::clients::Clients;
pub use self::limits::Timeouts;
pub(crate) use self::limits::{Budget, Limited};
pub use self::policy::{Allowance, Policy};
pub(crate) use self::provenance::Authority;
pub use self::provenance::Provenance;
pub(crate) use self::site::{Proof, Request, Site, header, parse_url, successful};
pub(crate) use self::watched::{Document, Watched};
use crate::disk_cache::DiskCache;

/// What all remotes share.
pub(crate) struct Network {
    pub dir: PathBuf,
    pub timeouts: Timeouts,
    pub policy: Policy,
    pub downloads: DiskCache,
    clients: Clients,
}

impl Network {
    pub fn new(dir: PathBuf, policy: Policy, timeouts: Timeouts) -> Self {
        let downloads = DiskCache::new(dir.join("downloads"));
        Self { dir, timeouts, policy, downloads, clients: Clients::new(timeouts.silence) }
    }

    /// Starts the clock of one poll or fetch.
    pub fn budget(&self, max_bytes: u64) -> Budget {
        Budget::new(self.timeouts, max_bytes)
    }
}
