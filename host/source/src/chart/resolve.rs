//! Turns a chart's name and version into a pin, with one poll for all who ask.

use std::sync::Arc;
use std::time::Instant;

use holdfast_versions::{Range, Version};
use parking_lot::Mutex;
use reqwest::Url;

use super::index::{Entry, Index};
use super::pin::{Archive, ChartPin, Shelf, Whereabouts};
use crate::error::{Cause, root_cause};
use crate::net::{Network, Site, Watched};
use crate::oci::{self, Layer, Registry};
use crate::sharing::{Known, Polled, owned_by};
use crate::{Digest, Fetcher, Provenance};

/// The second is from before Helm had a type of its own.
const LAYER_TYPES: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

pub(crate) struct Charts {
    shelf: Arc<Shelf>,
    indexes: Known<Watched<Index>>,
    registries: Known<Registry>,
    /// By registry and tag.
    layers: Known<Polled<Result<Option<Layer>, String>>>,
    /// By repository, name and version.
    exact: Known<Mutex<Option<Answer>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub repository: &'a str,
    pub name: &'a str,
    pub version: &'a str,
    pub provenance: Provenance<'a>,
    pub not_before: Instant,
}

#[derive(Clone)]
enum Answer {
    Pin(ChartPin),
    /// An index may point into a registry. That is followed for each caller, whose credentials there may differ.
    InRegistry {
        repository: String,
        reference: String,
    },
}

impl Wanted<'_> {
    fn floats(&self) -> bool {
        !self.version.starts_with("sha256:") && !Range::parse(self.version).is_ok_and(|range| range.is_exact())
    }
}

impl Charts {
    pub fn new(network: Arc<Network>) -> Self {
        let (indexes, registries, layers, exact) = Default::default();
        Self { shelf: Arc::new(Shelf::new(network)), indexes, registries, layers, exact }
    }

    pub fn forget_unused(&self) {
        self.exact.forget_unused();
        self.layers.forget_unused();
        self.shelf.attempts.forget_unused();
        self.indexes.forget_unused();
        self.registries.forget_unused();
    }

    pub fn resolve(&self, fetcher: &Fetcher, wanted: Wanted<'_>) -> Result<ChartPin, Cause> {
        let is_on_the_web = ["https://", "http://"].iter().any(|scheme| wanted.repository.starts_with(scheme));
        let (answer, is_trusted) =
            if is_on_the_web { self.ask_index(fetcher, wanted) } else { self.ask_registry(fetcher, wanted) }?;
        match answer {
            Answer::Pin(pin) => Ok(pin),
            Answer::InRegistry { repository, reference } => {
                let provenance =
                    if is_trusted { Provenance::ContentOf(wanted.repository) } else { Provenance::Content };
                let inner = Wanted { repository: &repository, name: "", version: &reference, provenance, ..wanted };
                self.resolve(fetcher, inner).map(|pin| ChartPin { floats: pin.floats || wanted.floats(), ..pin })
            }
        }
    }

    /// An exact version is asked for again only if its download failed, since it may have been published anew.
    fn remember(
        &self,
        owner: blake3::Hash,
        wanted: Wanted<'_>,
        ask: impl FnOnce() -> Result<Answer, Cause>,
    ) -> Result<Answer, Cause> {
        if wanted.floats() {
            return ask();
        }
        let slot = self.exact.get(owned_by(owned_by(owner, wanted.name), wanted.version), Mutex::default);
        let known = slot.lock().clone().filter(|known| !matches!(known, Answer::Pin(pin) if pin.archive.has_failed()));
        known.map_or_else(|| ask().inspect(|answer| *slot.lock() = Some(answer.clone())), Ok)
    }

    fn ask_index(&self, fetcher: &Fetcher, wanted: Wanted<'_>) -> Result<(Answer, bool), Cause> {
        let mut site = Site::open(
            &self.shelf.network,
            &fetcher.remote(wanted.repository.trim_end_matches('/')),
            wanted.provenance,
        )?;
        let folder = format!("{}/", site.url.path().trim_end_matches('/'));
        site.url.set_path(&folder);
        let index = self.indexes.try_get(site.identity, || {
            let url = within(&site.url, "index.yaml")?;
            Ok::<_, Cause>(Watched::new(Arc::new(site), url))
        })?;
        let answer = self.remember(index.site.identity, wanted, || {
            let entries = index.since(wanted.not_before)?;
            self.follow_entry(fetcher, &index.site, entries.find(wanted.name, wanted.version)?, wanted)
        });
        Ok((answer?, index.site.is_trusted))
    }

    fn follow_entry(
        &self,
        fetcher: &Fetcher,
        site: &Arc<Site>,
        entry: &Entry,
        wanted: Wanted<'_>,
    ) -> Result<Answer, Cause> {
        let url = &entry.urls[0];
        if url.starts_with("oci://") {
            let (repository, reference) = oci::split_reference(url);
            let reference = reference.unwrap_or(&entry.version).replace('_', "+");
            return Ok(Answer::InRegistry { repository: repository.to_owned(), reference });
        }
        let url = within(&site.url, url)?;
        let (digest, whereabouts) = if entry.digest.is_empty() {
            let file = fetcher.poll_file(site.clone(), url, wanted.not_before)?;
            (file.digest, Whereabouts::Downloaded(site.clone(), file))
        } else {
            let digest = Digest::parse(&entry.digest).ok_or("its digest in the index is not SHA-256")?;
            (digest, Whereabouts::Web(site.clone(), url))
        };
        Ok(self.pin(wanted, &entry.version, digest, whereabouts))
    }

    fn ask_registry(&self, fetcher: &Fetcher, wanted: Wanted<'_>) -> Result<(Answer, bool), Cause> {
        let registry = fetcher.registry(wanted.repository, wanted.name, wanted.provenance)?;
        let registry = self.registries.get(registry.identity(), || registry);
        let answer = self.remember(registry.identity(), wanted, || {
            let (version, digest) = self.find_layer(&registry, wanted)?;
            Ok(self.pin(wanted, &version, digest, Whereabouts::Registry(registry.clone())))
        });
        Ok((answer?, registry.is_trusted()))
    }

    /// A tag cannot hold a `+`, so Helm writes `_` for it.
    fn find_layer(&self, registry: &Registry, wanted: Wanted<'_>) -> Result<(String, Digest), Cause> {
        let layer_of = |version: &str| -> Result<_, Cause> {
            let tag = version.replace('+', "_");
            let poll = || registry.layer(&tag, &LAYER_TYPES).map_err(|cause| root_cause(&*cause));
            let layer =
                self.layers.get(owned_by(registry.identity(), &tag), Polled::default).since(wanted.not_before, poll)?;
            Ok(layer.map(|layer| (version.to_owned(), layer.digest)))
        };
        let Ok(range) = Range::parse(wanted.version) else {
            return Ok(layer_of(wanted.version)?.ok_or("the registry has no such tag or digest")?);
        };
        // Some registries let a client pull, but not list.
        if Version::parse(wanted.version).is_ok()
            && let Some(found) = layer_of(wanted.version)?
        {
            return Ok(found);
        }
        let tags = registry.tags(wanted.not_before)?;
        let highest = range.highest(tags.iter().map(|tag| (tag.replace('_', "+"), tag)));
        let version = highest.ok_or("no version of the chart fits")?.replace('_', "+");
        Ok(layer_of(&version)?.ok_or_else(|| format!("the registry lists {version}, but does not have it"))?)
    }

    fn pin(&self, wanted: Wanted<'_>, version: &str, digest: Digest, whereabouts: Whereabouts) -> Answer {
        let archive = Arc::new(Archive::new(&self.shelf, whereabouts, digest, wanted.name, wanted.repository));
        Answer::Pin(ChartPin { version: version.to_owned(), digest, floats: wanted.floats(), archive })
    }
}

/// The repository's query, which may be a signature, goes along with a relative URL.
fn within(repository: &Url, reference: &str) -> Result<Url, Cause> {
    let mut url = repository.join(reference).map_err(|_| "its URL in the index is malformed")?;
    if url.query().is_none() && Url::parse(reference).is_err() && url.origin() == repository.origin() {
        url.set_query(repository.query());
    }
    Ok(url)
}
