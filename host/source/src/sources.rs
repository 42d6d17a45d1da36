//! The front door: everything remote that a render, a poller or a command may want.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use reqwest::Url;

use crate::chart::{Charts, Wanted};
use crate::error::Cause;
use crate::net::{Network, Site, Watched};
use crate::oci::{self, Registry};
use crate::sharing::{Known, owned_by};
use crate::{
    ChartPin, Component, Credentials, Digest, FilePin, GitError, Policy, Provenance, PulledComponent, Remote,
    Repositories, Snapshot, Timeouts, TransferError,
};

/// The polls, connections and caches of one process.
pub struct Sources {
    network: Arc<Network>,
    repositories: Repositories,
    charts: Charts,
    files: Known<Watched<FilePin>>,
}

/// [`Sources`] as the holder of some credentials sees them. Cheap to make and to clone.
///
/// Wherever there is a `not_before`, a poll or failure that began at or after that time is shared, not repeated.
#[derive(Clone)]
pub struct Fetcher {
    sources: Arc<Sources>,
    credentials_for: Arc<dyn Fn(&str) -> Credentials + Send + Sync>,
}

impl Sources {
    /// `dir` takes what is fetched. It is made when first needed, and processes may share it.
    pub fn new(dir: PathBuf, policy: Policy) -> Arc<Self> {
        Self::with_timeouts(dir, policy, Timeouts::default())
    }

    pub fn with_timeouts(dir: PathBuf, policy: Policy, timeouts: Timeouts) -> Arc<Self> {
        let network = Arc::new(Network::new(dir, policy, timeouts));
        let (repositories, charts) = (Repositories::on(network.clone()), Charts::new(network.clone()));
        Arc::new(Self { network, repositories, charts, files: Known::default() })
    }

    /// `credentials_for` is given each URL, those of submodules included, for as long as a snapshot lives.
    pub fn fetcher(self: &Arc<Self>, credentials_for: impl Fn(&str) -> Credentials + Send + Sync + 'static) -> Fetcher {
        Fetcher { sources: self.clone(), credentials_for: Arc::new(credentials_for) }
    }

    pub fn policy(&self) -> &Policy {
        &self.network.policy
    }

    pub fn repositories(&self) -> &Repositories {
        &self.repositories
    }

    /// Drops what nobody holds and nobody has asked for since the previous call, along with its credentials.
    /// Call it less often than the slowest poll.
    pub fn forget_unused(&self) {
        self.repositories.forget_unused();
        self.charts.forget_unused();
        self.files.forget_unused();
    }
}

impl Fetcher {
    /// As [`Repository::snapshot`](crate::Repository::snapshot), but a submodule is fetched when a path enters it.
    pub fn git(
        &self,
        url: &str,
        revision: &str,
        provenance: Provenance<'_>,
        not_before: Instant,
    ) -> Result<Snapshot, GitError> {
        self.repositories().snapshot(self, &self.remote(url), revision, provenance, not_before)
    }

    /// `repository` is `https://`, `http://`, `oci://` or a registry with no scheme. In a registry `name` may be
    /// empty, and `version` any tag or a manifest's digest. An empty `version` means the highest release.
    pub fn chart(
        &self,
        repository: &str,
        name: &str,
        version: &str,
        provenance: Provenance<'_>,
        not_before: Instant,
    ) -> Result<ChartPin, TransferError> {
        let wanted = Wanted {
            repository,
            name,
            version: Some(version.trim()).filter(|it| !it.is_empty()).unwrap_or("*"),
            provenance,
            not_before,
        };
        let failed =
            |cause| TransferError::new(format!("find chart {name:?} at version {version:?} in"), repository, cause);
        self.sources.charts.resolve(self, wanted).map_err(failed)
    }

    /// One file, polled with conditional requests.
    pub fn file(&self, url: &str, provenance: Provenance<'_>, not_before: Instant) -> Result<FilePin, TransferError> {
        let poll = |site: Site| {
            let url = site.url.clone();
            self.poll_file(Arc::new(site), url, not_before)
        };
        self.site(url, provenance).and_then(poll).map_err(|cause| TransferError::new("download", url, cause))
    }

    /// One file, over https or from loopback, which is neither shared nor kept.
    pub fn download(&self, url: &str, provenance: Provenance<'_>, max_bytes: u64) -> Result<Vec<u8>, TransferError> {
        let get = |site: Site| match site.is_private() {
            true => site.get(site.url.clone(), max_bytes),
            false => Err("the URL must be https://".into()),
        };
        self.site(url, provenance).and_then(get).map_err(|cause| TransferError::new("download", url, cause))
    }

    /// `reference` is `host/path:tag` or `host/path@sha256:…`, with or without `oci://`. No tag means `latest`.
    pub fn pull_component(
        &self,
        reference: &str,
        provenance: Provenance<'_>,
        max_bytes: u64,
    ) -> Result<PulledComponent, TransferError> {
        let (repository, tag) = oci::split_reference(reference);
        let pull = |registry: Registry| registry.pull_component(tag.unwrap_or("latest"), max_bytes);
        self.registry(repository, "", provenance)
            .and_then(pull)
            .map_err(|cause| TransferError::new("pull", reference, cause))
    }

    /// Pushes to a reference that the operator gave, and returns the digest to pull it by.
    pub fn push_component(&self, reference: &str, component: Component<'_>) -> Result<Digest, TransferError> {
        let (repository, tag) = oci::split_reference(reference);
        let push = |registry: Registry| registry.push_component(tag.unwrap_or("latest"), component);
        let pushed = self.registry(repository, "", Provenance::Operator).and_then(push);
        pushed.map_err(|cause| TransferError::new("push", reference, cause))
    }

    pub(crate) fn repositories(&self) -> &Repositories {
        &self.sources.repositories
    }

    pub(crate) fn remote(&self, url: &str) -> Remote {
        // With `..`, a URL could match the credentials for one folder and lead to another.
        let climbs = url
            .to_ascii_lowercase()
            .replace(char::is_control, "")
            .replace("%2e", ".")
            .split(['/', '\\'])
            .any(|name| name.trim() == "..");
        let credentials = if climbs { Credentials::default() } else { (self.credentials_for)(url) };
        Remote { url: url.to_owned(), credentials }
    }

    /// Credentials may be kept under the repository with its name or without, and with `oci://` or without.
    pub(crate) fn registry(&self, repository: &str, name: &str, provenance: Provenance<'_>) -> Result<Registry, Cause> {
        let parent = repository.trim_start_matches("oci://").trim_end_matches('/');
        let url = format!("{parent}/{name}").trim_end_matches('/').to_owned();
        let spellings = [&url, parent].into_iter().flat_map(|bare| [format!("oci://{bare}"), bare.to_owned()]);
        let credentials = spellings.map(|url| self.remote(&url).credentials).find(|found| !found.is_empty());
        Registry::new(&self.sources.network, &Remote { credentials: credentials.unwrap_or_default(), url }, provenance)
    }

    pub(crate) fn poll_file(&self, site: Arc<Site>, url: Url, not_before: Instant) -> Result<FilePin, Cause> {
        let identity = owned_by(site.identity, url.as_str());
        let watched = self.sources.files.get(identity, || Watched::new(site, url));
        Ok(FilePin::clone(&*watched.since(not_before)?))
    }

    fn site(&self, url: &str, provenance: Provenance<'_>) -> Result<Site, Cause> {
        Site::open(&self.sources.network, &self.remote(url), provenance)
    }
}
