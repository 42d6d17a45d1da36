//! HTTP requests on behalf of one URL: where its credentials may go, and where it may lead.

use std::io::Read;
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use percent_encoding::percent_decode_str;
use reqwest::blocking::Response;
use reqwest::header::{HeaderName, LOCATION};
use reqwest::{Method, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};

use super::{Authority, Network, Provenance};
use crate::error::{Cause, root_cause};
use crate::remote::secret_userinfo;
use crate::sharing::owned_by;
use crate::{Credentials, Remote};

const MAX_REDIRECTS: usize = 5;

pub(crate) struct Site {
    pub network: Arc<Network>,
    /// Without the login.
    pub url: Url,
    pub login: Option<Proof>,
    /// Equal for sites that may share what they fetch, in this process or another.
    pub identity: blake3::Hash,
    /// Its own host and port are beyond the policy.
    pub is_trusted: bool,
    ca_pem: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Proof {
    Basic(String, SecretString),
    Bearer(SecretString),
}

pub(crate) struct Request {
    method: Method,
    url: Url,
    headers: Vec<(String, String)>,
    body: Option<Vec<u8>>,
    /// Sent only to the scheme, host and port of that URL.
    proof: Option<(Proof, Url)>,
}

impl Request {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn body(self, body: Vec<u8>) -> Self {
        Self { body: Some(body), ..self }
    }

    pub fn proving(self, proof: Option<Proof>, to: &Url) -> Self {
        Self { proof: proof.map(|proof| (proof, to.clone())), ..self }
    }
}

/// The parser's own messages are not used, lest they come to quote a password.
pub(crate) fn parse_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).map_err(|_| "the URL is malformed")?;
    if !matches!(url.scheme(), "https" | "http") {
        return Err("the URL must be https:// or http://");
    }
    // An unescaped `/` in a password would turn the user's name into the host's.
    let userinfo = secret_userinfo(text).map_or("", |range| &text[range]);
    if userinfo.split_once('/').is_some_and(|(before, _)| before.contains(':')) {
        return Err("the URL is ambiguous; percent-encode any / or @ in its password and path");
    }
    Ok(url)
}

impl Site {
    pub fn open(network: &Arc<Network>, remote: &Remote, provenance: Provenance<'_>) -> Result<Self, Cause> {
        let url = parse_url(&remote.url)?;
        let is_trusted = provenance.trusts(Authority::of(&url));
        Self::new(network, url, &remote.credentials, is_trusted)
    }

    pub fn new(
        network: &Arc<Network>,
        mut url: Url,
        credentials: &Credentials,
        is_trusted: bool,
    ) -> Result<Self, Cause> {
        let remote = Remote { url: url.to_string(), credentials: credentials.clone() };
        let identity = owned_by(remote.identity(is_trusted), &network.policy.fingerprint());
        let login = take_login(&mut url, credentials);
        if login.is_some() && !is_private_channel(&url) {
            return Err("credentials are never sent over plain http; use https".into());
        }
        Ok(Self { network: network.clone(), url, login, identity, is_trusted, ca_pem: credentials.ca_pem.clone() })
    }

    /// Whether nobody on the way can read or change what is sent.
    pub fn is_private(&self) -> bool {
        is_private_channel(&self.url)
    }

    pub fn request(&self, method: Method, url: Url) -> Request {
        Request { method, url, headers: Vec::new(), body: None, proof: None }.proving(self.login.clone(), &self.url)
    }

    /// Follows redirects, unless the request has a body.
    pub fn send(&self, request: &Request) -> Result<Response, Cause> {
        let mut url = request.url.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(request, &url)?;
            let is_redirect = response.status().is_redirection() && request.body.is_none();
            let Some(location) = header(&response, LOCATION).filter(|_| is_redirect) else { return Ok(response) };
            let next = url.join(location).ok().filter(|next| next.scheme() == "https" || next.scheme() == url.scheme());
            url = next.ok_or("redirected to a URL that is not https")?;
        }
        Err("redirected too many times".into())
    }

    fn send_once(&self, request: &Request, url: &Url) -> Result<Response, Cause> {
        let is_exempt = self.is_trusted && Authority::of(url) == Authority::of(&self.url);
        let policy = (!is_exempt).then_some(&self.network.policy);
        let client = self.network.clients.get(url, self.ca_pem.as_deref(), policy)?;
        let mut builder = client.request(request.method.clone(), url.clone());
        for (name, value) in &request.headers {
            builder = builder.header(name, value);
        }
        builder = match request.proof.as_ref().filter(|(_, to)| to.origin() == url.origin()) {
            Some((Proof::Basic(user, password), _)) => builder.basic_auth(user, Some(password.expose_secret())),
            Some((Proof::Bearer(token), _)) => builder.bearer_auth(token.expose_secret()),
            None => builder,
        };
        if let Some(body) = &request.body {
            builder = builder.body(body.clone());
        }
        // A server is rightly silent for as long as an upload takes.
        if request.method == Method::PUT {
            builder = builder.timeout(self.network.timeouts.total);
        }
        builder.send().map_err(|error| match error.is_timeout() {
            true => self.network.budget(0).silence_error().into(),
            false => root_cause(&error.without_url()).into(),
        })
    }

    pub fn get(&self, url: Url, max_bytes: u64) -> Result<Vec<u8>, Cause> {
        self.read(self.send(&self.request(Method::GET, url))?, max_bytes)
    }

    /// The body of a successful response.
    pub fn read(&self, response: Response, max_bytes: u64) -> Result<Vec<u8>, Cause> {
        self.read_limited(successful(response)?, max_bytes)
    }

    /// As [`Site::read`], for a body in gzip. The limit holds before and after unpacking.
    pub fn read_gzip(&self, response: Response, max_bytes: u64) -> Result<Vec<u8>, Cause> {
        let packed = self.network.budget(max_bytes).limit(successful(response)?);
        self.read_limited(MultiGzDecoder::new(packed), max_bytes)
    }

    fn read_limited(&self, body: impl Read, max_bytes: u64) -> Result<Vec<u8>, Cause> {
        let mut bytes = Vec::new();
        self.network.budget(max_bytes).limit(body).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || Authority::of(url).is_some_and(|authority| authority.is_loopback())
}

fn take_login(url: &mut Url, credentials: &Credentials) -> Option<Proof> {
    let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let user = credentials.username.clone().or(Some(decode(url.username())).filter(|user| !user.is_empty()));
    let password = credentials.password.clone().or(url.password().map(|password| decode(password).into()));
    // These fail only for a URL that has no host, and so no login.
    let _ = (url.set_username(""), url.set_password(None));
    // Hosts that take a token for a password want some name with it, and ignore which.
    (user.is_some() || password.is_some())
        .then(|| Proof::Basic(user.unwrap_or_else(|| "git".to_owned()), password.unwrap_or_default()))
}

pub(crate) fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

/// Never quotes the body, where a server might echo the request's credentials.
pub(crate) fn successful(response: Response) -> Result<Response, Cause> {
    let hint = match response.status() {
        StatusCode::OK | StatusCode::CREATED | StatusCode::ACCEPTED => return Ok(response),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; the credentials are missing or were refused",
        StatusCode::NOT_FOUND => "; it does not exist, or needs credentials",
        _ => "",
    };
    Err(format!("the server answered {}{hint}", response.status()).into())
}
