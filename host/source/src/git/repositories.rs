//! The one [`Repository`] for each URL and set of credentials.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;

use super::cache::{Cached, ObjectCache};
use super::local::Local;
use super::net::{Network, Timeouts};
use super::origin::Origin;
use super::remote::Address;
use super::{GitError, Remote, Repository, redact_url};

pub struct Repositories {
    network: Arc<Network>,
    cache: Arc<ObjectCache>,
    known: Mutex<HashMap<blake3::Hash, Known>>,
}

struct Known {
    repository: Arc<Repository>,
    asked_for: bool,
}

impl Repositories {
    /// `dir` takes what is fetched. It is made when first needed, and processes may share it.
    pub fn new(dir: PathBuf) -> Self {
        Self::with_timeouts(dir, Timeouts::default())
    }

    pub fn with_timeouts(dir: PathBuf, timeouts: Timeouts) -> Self {
        Self { network: Arc::new(Network::new(dir, timeouts)), cache: Arc::default(), known: Mutex::default() }
    }

    /// Does no I/O. Other credentials give another repository, which shares nothing with this one.
    pub fn get(&self, remote: &Remote) -> Result<Arc<Repository>, GitError> {
        let identity = remote.identity();
        let mut known = self.known.lock();
        if let Some(known) = known.get_mut(&identity) {
            known.asked_for = true;
            return Ok(known.repository.clone());
        }
        let url = redact_url(&remote.url);
        let origin =
            self.origin(remote).map_err(|cause| GitError::InvalidRemote { url: url.clone(), cause: cause.into() })?;
        let cached = Cached { cache: self.cache.clone(), owner: identity };
        let repository = Arc::new(Repository::new(url, origin, cached));
        known.insert(identity, Known { repository: repository.clone(), asked_for: true });
        Ok(repository)
    }

    /// Drops each repository that nobody holds and nobody has asked for since the previous call, along with
    /// its store and credentials. Call it less often than the slowest poll.
    pub fn forget_unused(&self) {
        self.known.lock().retain(|_, known| {
            let was_asked_for = std::mem::take(&mut known.asked_for);
            was_asked_for || Arc::strong_count(&known.repository) > 1
        });
    }

    fn origin(&self, remote: &Remote) -> Result<Box<dyn Origin>, &'static str> {
        Ok(match remote.address()? {
            Address::Local(path) => Box::new(Local::new(path)),
            Address::Http(url) => Box::new(self.network.http(url, &remote.credentials)?),
            Address::Ssh(url) => Box::new(self.network.ssh(&url, &remote.credentials)?),
        })
    }
}
