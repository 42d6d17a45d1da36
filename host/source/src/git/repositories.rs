//! The one [`Repository`] for each URL and set of credentials.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use super::cache::{Cached, ObjectCache};
use super::local::Local;
use super::net::Server;
use super::origin::Origin;
use super::submodules::{Location, Submodules};
use super::{Address, GitError, Repository, Snapshot};
use crate::error::Cause;
use crate::net::Network;
use crate::sharing::Known;
use crate::{Fetcher, Policy, Provenance, Remote, Timeouts, redact_url};

pub struct Repositories {
    network: Arc<Network>,
    cache: Arc<ObjectCache>,
    known: Known<Repository>,
}

impl Repositories {
    /// `dir` takes what is fetched. It is made when first needed, and processes may share it.
    pub fn new(dir: PathBuf) -> Self {
        Self::on(Arc::new(Network::new(dir, Policy::default(), Timeouts::default())))
    }

    pub(crate) fn on(network: Arc<Network>) -> Self {
        Self { network, cache: Arc::default(), known: Known::default() }
    }

    /// For a URL of the operator's. Does no I/O. Other credentials give another repository, which shares nothing
    /// with this one.
    pub fn get(&self, remote: &Remote) -> Result<Arc<Repository>, GitError> {
        self.locate(remote, Provenance::Operator).map(|(repository, _)| repository)
    }

    /// Drops each repository that nobody holds and nobody has asked for since the previous call, along with
    /// its store and credentials. Call it less often than the slowest poll.
    pub fn forget_unused(&self) {
        self.known.forget_unused();
    }

    /// With submodules, whose credentials come from `fetcher`.
    pub(crate) fn snapshot(
        &self,
        fetcher: &Fetcher,
        remote: &Remote,
        revision: &str,
        provenance: Provenance<'_>,
        not_before: Instant,
    ) -> Result<Snapshot, GitError> {
        let (repository, location) = self.locate(remote, provenance)?;
        repository.snapshot_with(Some(Submodules::new(fetcher.clone(), location, not_before)), revision, not_before)
    }

    pub(super) fn locate(
        &self,
        remote: &Remote,
        provenance: Provenance<'_>,
    ) -> Result<(Arc<Repository>, Location), GitError> {
        let invalid = |cause: Cause| GitError::InvalidRemote { url: redact_url(&remote.url), cause: cause.to_string() };
        let address = Address::parse(&remote.url).map_err(|cause| invalid(cause.into()))?;
        let is_trusted = provenance.trusts(address.authority());
        let identity = remote.identity(is_trusted);
        let repository = self.known.try_get(identity, || {
            let origin = self.origin(address, remote, is_trusted).map_err(invalid)?;
            Ok(Repository::new(redact_url(&remote.url), origin, Cached { cache: self.cache.clone(), owner: identity }))
        })?;
        Ok((repository, Location { url: remote.url.clone(), is_trusted }))
    }

    fn origin(&self, address: Address, remote: &Remote, is_trusted: bool) -> Result<Box<dyn Origin>, Cause> {
        Ok(match address {
            Address::Local(path) => Box::new(Local::new(path, (!is_trusted).then(|| self.network.clone()))),
            Address::Http(url) => Box::new(Server::http(&self.network, url, &remote.credentials, is_trusted)?),
            Address::Ssh(url) => Box::new(Server::ssh(&self.network, &url, &remote.credentials, is_trusted)?),
        })
    }
}
