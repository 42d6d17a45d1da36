//! One version of a chart, and its files: from memory, else from disk, else from where it is published.

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use quick_cache::{Weighter, unsync::Cache};
use reqwest::Url;

use super::archive::{self, MAX_PACKED_BYTES};
use crate::error::Cause;
use crate::memory_tree::MemoryTree;
use crate::net::{Network, Site};
use crate::oci::Registry;
use crate::sharing::{Known, one_at_a_time, owned_by};
use crate::{Digest, FilePin, SharedTree, TransferError, redact_url};

/// Room for the largest chart that unpacks, or for hundreds of usual ones.
const MEMORY_BYTES: u64 = 128 << 20;

#[derive(Clone)]
pub struct ChartPin {
    pub version: String,
    /// The archive's.
    pub digest: Digest,
    /// Whether a later poll may give another pin for the same request.
    pub floats: bool,
    pub(super) archive: Arc<Archive>,
}

pub(super) enum Whereabouts {
    Web(Arc<Site>, Url),
    Registry(Arc<Registry>),
    /// It had to be downloaded to learn its digest.
    Downloaded(Arc<Site>, FilePin),
}

pub(super) struct Archive {
    shelf: Arc<Shelf>,
    whereabouts: Whereabouts,
    /// The owner is part of it, or anyone could read a private chart by naming its digest.
    key: blake3::Hash,
    name: String,
    repository: String,
    attempts: Arc<Attempts>,
}

/// Shared by all pins of one archive.
#[derive(Default)]
pub(super) struct Attempts {
    gate: Mutex<()>,
    /// With the time at which that attempt began.
    failure: Mutex<Option<(Instant, TransferError)>>,
}

/// Unpacked charts, by their owner and digest.
pub(super) struct Shelf {
    pub network: Arc<Network>,
    pub attempts: Known<Attempts>,
    trees: Mutex<Cache<blake3::Hash, Arc<MemoryTree>, BySize>>,
}

#[derive(Clone)]
struct BySize;

impl Weighter<blake3::Hash, Arc<MemoryTree>> for BySize {
    fn weight(&self, _: &blake3::Hash, tree: &Arc<MemoryTree>) -> u64 {
        tree.bytes() as u64
    }
}

impl Shelf {
    pub fn new(network: Arc<Network>) -> Self {
        Self { network, attempts: Known::default(), trees: Mutex::new(Cache::with_weighter(MEMORY_BYTES, BySize)) }
    }
}

impl Archive {
    pub fn new(shelf: &Arc<Shelf>, whereabouts: Whereabouts, digest: Digest, name: &str, repository: &str) -> Self {
        let owner = match &whereabouts {
            Whereabouts::Web(site, _) | Whereabouts::Downloaded(site, _) => site.identity,
            Whereabouts::Registry(registry) => registry.identity(),
        };
        let key = owned_by(owner, &digest.to_string());
        let attempts = shelf.attempts.get(key, Attempts::default);
        Self {
            shelf: shelf.clone(),
            whereabouts,
            key,
            name: name.to_owned(),
            repository: redact_url(repository),
            attempts,
        }
    }

    pub fn has_failed(&self) -> bool {
        self.attempts.failure.lock().is_some()
    }
}

impl ChartPin {
    /// The chart's files, with `Chart.yaml` at the root. A failed download that began at or after `not_before`
    /// is not repeated.
    pub fn tree(&self, not_before: Instant) -> Result<SharedTree, TransferError> {
        let Archive { shelf, name, repository, key, attempts, .. } = &*self.archive;
        let Attempts { gate, failure } = &**attempts;
        let reusable = || {
            let failed =
                || failure.lock().clone().filter(|(began, _)| *began >= not_before).map(|(_, error)| Err(error));
            let held = shelf.trees.lock().get(key).cloned();
            held.map(Ok).or_else(failed)
        };
        let tree = one_at_a_time(gate, reusable, || {
            let began = Instant::now();
            let action = || format!("download chart {name} {} from", self.version);
            let outcome = self.unpack(*key).map_err(|cause| TransferError::new(action(), repository, cause));
            if let Ok(tree) = &outcome {
                shelf.trees.lock().insert(*key, tree.clone());
            }
            *failure.lock() = outcome.clone().err().map(|error| (began, error));
            outcome
        })?;
        Ok(tree)
    }

    fn unpack(&self, key: blake3::Hash) -> Result<Arc<MemoryTree>, Cause> {
        let downloads = &self.archive.shelf.network.downloads;
        if let Some(kept) = downloads.get(key).and_then(|kept| self.digest.check(kept).ok()) {
            return archive::unpack(&kept).map(Arc::new);
        }
        let packed = match &self.archive.whereabouts {
            Whereabouts::Web(site, url) => self.digest.check(site.get(url.clone(), MAX_PACKED_BYTES)?)?,
            Whereabouts::Registry(registry) => registry.blob(self.digest, MAX_PACKED_BYTES)?,
            Whereabouts::Downloaded(_, file) => file.bytes()?,
        };
        let tree = archive::unpack(&packed)?;
        downloads.put(key, &packed);
        tracing::info!(url = %self.archive.repository, chart = %self.archive.name, version = %self.version, "fetched");
        Ok(Arc::new(tree))
    }
}

impl fmt::Debug for ChartPin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChartPin").field("version", &self.version).field("digest", &self.digest).finish_non_exhaustive()
    }
}
