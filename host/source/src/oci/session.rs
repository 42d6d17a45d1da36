//! Requests to one registry, with whatever proof it asks for.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use reqwest::blocking::Response;
use reqwest::{Method, StatusCode, Url};

use super::challenge;
use crate::error::{Cause, root_cause};
use crate::net::{Authority, Network, Proof, Request, Site, parse_url};
use crate::{Credentials, Provenance};

const MAX_TOKEN_BYTES: u64 = 1 << 20;

pub(super) struct Session {
    pub secure: Site,
    /// A registry on a loopback port may lack TLS.
    plain: Option<Site>,
    is_plain: OnceLock<bool>,
    /// What was last accepted.
    proof: Mutex<Option<Proof>>,
}

#[derive(serde::Deserialize)]
struct Grant {
    token: Option<String>,
    access_token: Option<String>,
}

impl Session {
    pub fn new(
        network: &Arc<Network>,
        root: &Url,
        credentials: &Credentials,
        provenance: Provenance<'_>,
    ) -> Result<Self, Cause> {
        let site = |url| Site::new(network, url, credentials, provenance.trusts(Authority::of(root)));
        let may_be_plain = root.port().is_some() && Authority::of(root).is_some_and(|root| root.is_loopback());
        let plain = may_be_plain.then(|| site(root.as_str().replacen("https", "http", 1).parse()?)).transpose()?;
        Ok(Self { secure: site(root.clone())?, plain, is_plain: OnceLock::new(), proof: Mutex::default() })
    }

    pub fn site(&self) -> &Site {
        let Some(plain) = &self.plain else { return &self.secure };
        if self.is_plain.get().is_none()
            && let Ok(url) = plain.url.join("v2/")
            && let Ok(response) = plain.send(&plain.request(Method::GET, url).proving(None, &plain.url))
        {
            self.is_plain.get_or_init(|| matches!(response.status(), StatusCode::OK | StatusCode::UNAUTHORIZED));
        }
        if self.is_plain.get() == Some(&true) { plain } else { &self.secure }
    }

    /// Answers one challenge, so an expired token or a wider scope costs one more round.
    pub fn send(&self, site: &Site, request: Request) -> Result<Response, Cause> {
        let request = request.proving(self.proof.lock().clone(), &site.url);
        let response = site.send(&request)?;
        self.is_plain.get_or_init(|| site.url.scheme() == "http");
        // Only the registry may say where its credentials go, and not a host that it redirects to.
        if response.status() != StatusCode::UNAUTHORIZED || response.url().origin() != site.url.origin() {
            return Ok(response);
        }
        let proof = match (challenge::bearer(response.headers()), &site.login) {
            (Some(challenge), _) => {
                token(site, &challenge).map_err(|cause| format!("cannot get a token: {}", root_cause(&*cause)))?
            }
            (None, Some(login)) => login.clone(),
            (None, None) => return Ok(response),
        };
        *self.proof.lock() = Some(proof.clone());
        site.send(&request.proving(Some(proof), &site.url))
    }
}

fn token(site: &Site, challenge: &HashMap<String, String>) -> Result<Proof, Cause> {
    let mut realm = parse_url(challenge.get("realm").ok_or("the registry names no realm")?)?;
    if site.login.is_some() && realm.scheme() != "https" && realm.origin() != site.url.origin() {
        return Err("the registry's realm is not https, so the credentials are not sent there".into());
    }
    let service = challenge.get("service").map(|service| ("service", service.as_str()));
    let scopes = challenge.get("scope").into_iter().flat_map(|scopes| scopes.split(' ')).map(|scope| ("scope", scope));
    realm.query_pairs_mut().extend_pairs(service.into_iter().chain(scopes));
    let request = site.request(Method::GET, realm.clone()).proving(site.login.clone(), &realm);
    // The parser's message could quote a token.
    let grant = serde_json::from_slice::<Grant>(&site.read(site.send(&request)?, MAX_TOKEN_BYTES)?).ok();
    let token = grant.and_then(|grant| grant.token.filter(|token| !token.is_empty()).or(grant.access_token));
    Ok(Proof::Bearer(token.ok_or("the realm's answer has none")?.into()))
}
