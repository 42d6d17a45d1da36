//! A URL that is polled with conditional requests, so that it is sent again only when it has changed.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use reqwest::blocking::Response;
use reqwest::header::{CONTENT_ENCODING, DATE, ETAG, LAST_MODIFIED};
use reqwest::{Method, StatusCode, Url};

use super::{Site, header};
use crate::error::{Cause, root_cause};
use crate::sharing::{Polled, owned_by};

pub(crate) trait Document: Sized {
    /// Keeps apart, on disk, what two kinds of document made of one URL.
    const KIND: &str;
    const MAX_BYTES: u64;

    fn parse(body: Vec<u8>) -> Result<Self, Cause>;

    /// Appends a body that would parse to the same.
    fn save(&self, to: &mut Vec<u8>) -> Result<(), Cause>;
}

pub(crate) struct Watched<T> {
    pub site: Arc<Site>,
    pub url: Url,
    polled: Polled<Result<Arc<T>, String>>,
    /// Outlasts failed polls.
    held: Mutex<Option<Held<T>>>,
}

struct Held<T> {
    /// The header that asks for anything but this copy, as `name: value`.
    condition: String,
    document: Arc<T>,
}

impl<T: Document> Watched<T> {
    pub fn new(site: Arc<Site>, url: Url) -> Self {
        Self { site, url, polled: Polled::default(), held: Mutex::default() }
    }

    pub fn since(&self, not_before: Instant) -> Result<Arc<T>, Cause> {
        Ok(self.polled.since(not_before, || self.poll().map_err(|cause| root_cause(&*cause)))?)
    }

    fn poll(&self) -> Result<Arc<T>, Cause> {
        let mut held = self.held.lock();
        *held = held.take().or_else(|| self.load());
        let mut request = self.site.request(Method::GET, self.url.clone());
        // Servers disagree on what an encoding means for a file that is gzip itself.
        if !self.url.path().ends_with("gz") {
            request = request.header("Accept-Encoding", "gzip");
        }
        if let Some((name, value)) = held.as_ref().and_then(|held| held.condition.split_once(": ")) {
            request = request.header(name, value);
        }
        let response = self.site.send(&request)?;
        if let Some(held) = held.as_ref().filter(|_| response.status() == StatusCode::NOT_MODIFIED) {
            return Ok(held.document.clone());
        }
        let condition = condition(&response);
        let is_encoded = header(&response, CONTENT_ENCODING) == Some("gzip") && !self.url.path().ends_with("gz");
        let read = if is_encoded { Site::read_gzip } else { Site::read };
        let document = Arc::new(T::parse(read(&self.site, response, T::MAX_BYTES)?)?);
        *held = condition.map(|condition| Held { condition, document: document.clone() });
        held.as_ref().map_or(Ok(()), |held| self.save(held))?;
        Ok(document)
    }

    fn load(&self) -> Option<Held<T>> {
        let mut saved = self.site.network.downloads.get(self.key())?;
        let body = saved.split_off(saved.iter().position(|&byte| byte == b'\n')? + 1);
        Some(Held { condition: str::from_utf8(&saved).ok()?.trim_end().into(), document: T::parse(body).ok()?.into() })
    }

    fn save(&self, held: &Held<T>) -> Result<(), Cause> {
        let mut saved = format!("{}\n", held.condition).into_bytes();
        held.document.save(&mut saved)?;
        self.site.network.downloads.put(self.key(), &saved);
        Ok(())
    }

    fn key(&self) -> blake3::Hash {
        owned_by(self.site.identity, &format!("{} {}", T::KIND, self.url))
    }
}

fn condition(response: &Response) -> Option<String> {
    // A date counts whole seconds, so it would miss a second change within the second of this reply.
    let modified =
        header(response, LAST_MODIFIED).filter(|&time| header(response, DATE).is_some_and(|now| now != time));
    let by_tag = header(response, ETAG).map(|tag| format!("If-None-Match: {tag}"));
    by_tag.or(modified.map(|time| format!("If-Modified-Since: {time}")))
}
