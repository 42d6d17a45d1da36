//! What stands in for a cluster when there is none.

use std::{sync::Once, time::Instant};

use holdfast_render::{Live, Lookup, Remote, Remotes, Seed};
use holdfast_source::{Fetcher, Provenance, Snapshot};
use serde_json::Value;

/// Finds nothing, as `helm template` does.
pub struct NoCluster;

impl Live for NoCluster {
    fn is_namespaced(&self, _: &str, _: &str) -> Result<Option<bool>, String> {
        static SAID: Once = Once::new();
        SAID.call_once(|| eprintln!("holdfast: there is no cluster here, so lookups of live objects find nothing"));
        Ok(None)
    }

    fn read(&self, _: &Lookup) -> Result<Vec<Value>, String> {
        Ok(Vec::new())
    }
}

/// A new one for each command, so generated values differ each time.
pub fn throwaway_seed() -> Seed {
    let bytes = holdfast_objects::digest(&holdfast_sync::random_key()).into();
    Seed { bytes, made_at: holdfast_sync::now() / 1000, is_renewing: false }
}

/// Polls each remote once, on behalf of one repository.
pub struct FetchOnce {
    pub fetcher: Fetcher,
    /// `None` if it is not trusted.
    pub repository: Option<String>,
    pub began: Instant,
}

impl Remotes for FetchOnce {
    fn fetch(&self, remote: &Remote) -> Result<Snapshot, String> {
        remote.fetch(
            &self.fetcher,
            self.repository.as_deref().map_or(Provenance::Content, Provenance::ContentOf),
            self.began,
        )
    }
}
