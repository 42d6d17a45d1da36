//! One repository of a registry: its tags, manifests and blobs.

use std::sync::Arc;
use std::time::Instant;

use reqwest::blocking::Response;
use reqwest::header::{HeaderName, LINK, LOCATION};
use reqwest::{Method, StatusCode, Url};

use super::manifest::{self, Descriptor, Manifest};
use super::session::Session;
use super::{Name, is_tag};
use crate::error::{Cause, root_cause};
use crate::net::{Network, Request, Site, header, successful};
use crate::sharing::{Polled, owned_by};
use crate::{Digest, Provenance, Remote};

const MAX_MANIFEST_BYTES: u64 = 4 << 20;
const MAX_TAG_BYTES: u64 = 16 << 20;
const MAX_TAG_PAGES: usize = 1000;
const CONTENT_DIGEST: HeaderName = HeaderName::from_static("docker-content-digest");

pub(crate) struct Registry {
    session: Session,
    path: String,
    tags: Polled<Result<Arc<[String]>, String>>,
}

/// One layer, as a manifest names it.
#[derive(Clone, Copy)]
pub(crate) struct Layer {
    pub manifest: Digest,
    pub digest: Digest,
}

#[derive(serde::Deserialize)]
struct TagPage {
    tags: Option<Vec<String>>,
}

impl Registry {
    /// Does no I/O.
    pub fn new(network: &Arc<Network>, remote: &Remote, provenance: Provenance<'_>) -> Result<Self, Cause> {
        let Name { registry, path } = Name::parse(&remote.url)?;
        if path.is_empty() {
            return Err("the URL names a registry, but no repository in it".into());
        }
        Ok(Self {
            session: Session::new(network, &registry, &remote.credentials, provenance)?,
            path,
            tags: Polled::default(),
        })
    }

    pub fn identity(&self) -> blake3::Hash {
        owned_by(self.session.secure.identity, &self.path)
    }

    pub fn is_trusted(&self) -> bool {
        self.session.secure.is_trusted
    }

    pub fn tags(&self, not_before: Instant) -> Result<Arc<[String]>, Cause> {
        Ok(self.tags.since(not_before, || self.list_tags().map_err(|cause| root_cause(&*cause)))?)
    }

    fn list_tags(&self) -> Result<Arc<[String]>, Cause> {
        let (site, began) = (self.session.site(), Instant::now());
        let (mut url, mut tags, mut room) = (self.url(site, "tags/list")?, Vec::new(), MAX_TAG_BYTES);
        for _ in (0..MAX_TAG_PAGES).take_while(|_| began.elapsed() < site.network.timeouts.total) {
            let response = self.session.send(site, site.request(Method::GET, url))?;
            let next = next_page(&response);
            let page = site.read(response, room)?;
            room -= page.len() as u64;
            tags.extend(parse::<TagPage>(&page, "list of tags")?.tags.unwrap_or_default());
            match next {
                Some(next) => url = next,
                None => return Ok(tags.into()),
            }
        }
        Err("the list of tags does not end".into())
    }

    /// The one layer of any of these types. `None` if the tag or digest is not there.
    pub fn layer(&self, reference: &str, media_types: &[&str]) -> Result<Option<Layer>, Cause> {
        let site = self.session.site();
        let request = site.request(Method::GET, self.manifest_url(site, reference)?);
        let response = self.session.send(site, request.header("Accept", manifest::MEDIA_TYPE))?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let expected = as_digest(reference).or_else(|| Digest::parse(header(&response, CONTENT_DIGEST)?));
        let bytes = site.read(response, MAX_MANIFEST_BYTES)?;
        let manifest = expected.unwrap_or_else(|| Digest::of(&bytes));
        let digest = parse::<Manifest>(&manifest.check(bytes)?, "manifest")?.only_layer(media_types)?;
        Ok(Some(Layer { manifest, digest }))
    }

    pub fn blob(&self, digest: Digest, max_bytes: u64) -> Result<Vec<u8>, Cause> {
        let site = self.session.site();
        let request = site.request(Method::GET, self.url(site, &format!("blobs/{digest}"))?);
        digest.check(site.read(self.session.send(site, request)?, max_bytes)?)
    }

    pub(super) fn push_blob(&self, media_type: &str, bytes: &[u8]) -> Result<Descriptor, Cause> {
        let (site, digest) = (self.session.site(), Digest::of(bytes).to_string());
        let begin = site.request(Method::POST, self.url(site, "blobs/uploads/")?);
        let begun = self.write(site, begin.header("Content-Length", "0").body(Vec::new()))?;
        let mut url = begun.url().join(header(&begun, LOCATION).ok_or("the registry does not say where to upload")?)?;
        if url.scheme() != "https" && url.origin() != site.url.origin() {
            return Err("the registry wants the upload at a URL that is not https".into());
        }
        url.query_pairs_mut().append_pair("digest", &digest);
        let upload = site.request(Method::PUT, url).header("Content-Type", "application/octet-stream");
        self.write(site, upload.body(bytes.to_vec()))?;
        Ok(Descriptor { media_type: media_type.to_owned(), digest, size: bytes.len() as u64 })
    }

    pub(super) fn push_manifest(&self, tag: &str, manifest: &Manifest) -> Result<Digest, Cause> {
        let (site, bytes) = (self.session.site(), serde_json::to_vec(manifest)?);
        let digest = Digest::of(&bytes);
        let request = site.request(Method::PUT, self.manifest_url(site, tag)?);
        self.write(site, request.header("Content-Type", manifest::MEDIA_TYPE).body(bytes))?;
        Ok(digest)
    }

    fn write(&self, site: &Site, request: Request) -> Result<Response, Cause> {
        successful(self.session.send(site, request)?)
    }

    fn manifest_url(&self, site: &Site, reference: &str) -> Result<Url, Cause> {
        if !is_tag(reference) && as_digest(reference).is_none() {
            return Err(format!("{reference:?} is neither a tag nor a SHA-256 digest").into());
        }
        self.url(site, &format!("manifests/{reference}"))
    }

    fn url(&self, site: &Site, tail: &str) -> Result<Url, Cause> {
        Ok(site.url.join(&format!("v2/{}/{tail}", self.path))?)
    }
}

/// Without its prefix, a digest is a tag.
fn as_digest(reference: &str) -> Option<Digest> {
    Digest::parse(reference).filter(|_| reference.contains(':'))
}

fn parse<T: serde::de::DeserializeOwned>(bytes: &[u8], what: &str) -> Result<T, Cause> {
    Ok(serde_json::from_slice(bytes).map_err(|_| format!("the registry's {what} is malformed"))?)
}

fn next_page(response: &Response) -> Option<Url> {
    let links = response.headers().get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links = links.flat_map(|links| links.split('<')).filter_map(|link| link.split_once('>'));
    let (target, _) = links.find(|(_, parameters)| parameters.contains("next"))?;
    response.url().join(target).ok()
}
