//! Git's smart HTTP, on clients that outlive a call so that polls reuse their connections.

use std::cell::RefCell;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::rc::Rc;
use std::time::Duration;

use gix::protocol::transport::Protocol;
use gix::protocol::transport::client::blocking_io::http::{self, GetResponse, PostBodyDataKind, PostResponse};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Certificate, Method, StatusCode, Url};
use secrecy::{ExposeSecret, SecretString};

use super::Connection;
use super::limits::{Budget, Limited};
use super::protocol::AGENT;
use crate::Credentials;
use crate::git::error::{Cause, root_cause};

const MAX_REDIRECTS: usize = 5;
const DISCOVERY: &str = "/info/refs?service=git-upload-pack";

/// Clients hold no credentials, so repositories that trust the same authorities share one.
pub(super) struct Clients {
    silence: Duration,
    by_trust: quick_cache::sync::Cache<Trust, Client>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Trust {
    ca_pem: Option<String>,
    /// A proxy's loopback is not ours.
    skips_proxy: bool,
}

impl Clients {
    pub fn new(silence: Duration) -> Self {
        Self { silence, by_trust: quick_cache::sync::Cache::new(64) }
    }

    fn get(&self, trust: &Trust) -> Result<Client, Cause> {
        self.by_trust.get_or_insert_with(trust, || {
            // This fails only if the process has a provider already, which serves as well.
            #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the one provider we build")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let mut builder = Client::builder().timeout(self.silence).redirect(reqwest::redirect::Policy::none());
            if let Some(pem) = &trust.ca_pem {
                let authorities = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|all| !all.is_empty());
                builder = builder.tls_certs_merge(authorities.ok_or("the CA bundle is not PEM certificates")?);
            }
            if trust.skips_proxy {
                builder = builder.no_proxy();
            }
            Ok(builder.user_agent(AGENT).build()?)
        })
    }
}

#[derive(Clone)]
pub(super) struct Endpoint {
    /// Without the login.
    url: Url,
    login: Option<(String, SecretString)>,
    trust: Trust,
}

impl Endpoint {
    pub fn new(mut url: gix::Url, credentials: &Credentials) -> Result<Self, &'static str> {
        let (url_user, url_password) = (url.set_user(None), url.set_password(None));
        let login = match (credentials.username.clone().or(url_user), &credentials.password, url_password) {
            (None, None, None) => None,
            // Hosts that take a token for a password want some name with it, and ignore which.
            (user, password, url_password) => Some((
                user.unwrap_or_else(|| "git".to_owned()),
                password.clone().unwrap_or_else(|| url_password.unwrap_or_default().into()),
            )),
        };
        let url = Url::parse(&url.to_bstring().to_string()).map_err(|_| "the URL is malformed")?;
        if login.is_some() && url.scheme() != "https" {
            return Err("credentials are never sent over plain http; use https");
        }
        let skips_proxy = matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        Ok(Self { url, login, trust: Trust { ca_pem: credentials.ca_pem.clone(), skips_proxy } })
    }

    pub fn connect(&self, clients: &Clients, budget: Budget) -> Result<Connection, Cause> {
        let base = self.url.as_str().trim_end_matches('/').to_owned();
        let url = gix::url::parse(base.as_str())?;
        let session = Session { client: clients.get(&self.trust)?, endpoint: self.clone(), base, budget };
        Ok(Box::new(http::Transport::new_http(session, url, Protocol::V2, false)))
    }
}

struct Session {
    client: Client,
    endpoint: Endpoint,
    /// Where the repository is, after any redirects.
    base: String,
    budget: Budget,
}

impl Session {
    fn request(&self, method: Method, url: Url, headers: &[String]) -> RequestBuilder {
        let login = self.endpoint.login.as_ref().filter(|_| url.origin() == self.endpoint.url.origin());
        let mut request = self.client.request(method, url);
        for (name, value) in headers.iter().filter_map(|header| header.split_once(": ")) {
            if name != "User-Agent" {
                request = request.header(name, value);
            }
        }
        match login {
            Some((user, password)) => request.basic_auth(user, Some(password.expose_secret())),
            None => request,
        }
    }

    /// As in git, only this first request may be redirected, and later ones go where it ended up.
    fn discover(&mut self, headers: &[String]) -> io::Result<Response> {
        let mut url = self.url(DISCOVERY)?;
        for _ in 0..=MAX_REDIRECTS {
            let response = send(self.request(Method::GET, url.clone(), headers), self.budget)?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(location) = location else {
                let base = url.as_str().strip_suffix(DISCOVERY);
                self.base = base.ok_or_else(|| io::Error::other("redirected away from git; to a login page?"))?.into();
                return check(response);
            };
            let next = location.to_str().ok().and_then(|location| url.join(location).ok());
            url = next
                .filter(|next| next.scheme() == "https" || next.scheme() == url.scheme())
                .ok_or_else(|| io::Error::other("redirected to a URL that is not https"))?;
        }
        Err(io::Error::other("redirected too many times"))
    }

    fn url(&self, tail: &str) -> io::Result<Url> {
        Url::parse(&format!("{}{tail}", self.base)).map_err(io::Error::other)
    }
}

fn send(request: RequestBuilder, budget: Budget) -> io::Result<Response> {
    request.send().map_err(|error| match error.is_timeout() {
        true => budget.silence_error(),
        false => io::Error::other(root_cause(&error.without_url())),
    })
}

/// Never quotes the body, where a server might echo the request's credentials.
fn check(response: Response) -> io::Result<Response> {
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_git = content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/x-git-upload-pack-"));
    let hint = match response.status() {
        StatusCode::OK if is_git => return Ok(response),
        StatusCode::OK => ", but not in git's smart protocol",
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => "; the credentials are missing or were refused",
        StatusCode::NOT_FOUND => "; the repository does not exist, or needs credentials",
        _ => "",
    };
    Err(io::Error::other(format!("the server answered {}{hint}", response.status())))
}

/// gix writes a request's body only after it has been handed the reply, so a reply sends on its first read.
enum Reply {
    Unsent(Box<dyn FnOnce() -> io::Result<Response>>),
    Receiving(Box<Response>),
    Failed(String),
}

impl Read for Reply {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Receiving(response) => response.read(buffer).map_err(|error| {
                let inner = error.get_ref().and_then(|inner| inner.downcast_ref::<reqwest::Error>());
                if inner.is_some_and(reqwest::Error::is_timeout) { io::ErrorKind::TimedOut.into() } else { error }
            }),
            Self::Failed(cause) => Err(io::Error::other(cause.clone())),
            Self::Unsent(_) => {
                if let Self::Unsent(send) = std::mem::replace(self, Self::Failed(String::new())) {
                    *self = send().into();
                }
                self.read(buffer)
            }
        }
    }
}

impl From<io::Result<Response>> for Reply {
    fn from(outcome: io::Result<Response>) -> Self {
        outcome.map_or_else(|error| Self::Failed(error.to_string()), |response| Self::Receiving(Box::new(response)))
    }
}

#[derive(Clone, Default)]
struct Upload(Rc<RefCell<Vec<u8>>>);

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.borrow_mut().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn owned(headers: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    headers.into_iter().map(|header| header.as_ref().to_owned()).collect()
}

/// gix reads the headers only for the content type, which [`check`] sees to. Failures surface in the body.
impl http::Http for Session {
    type Headers = Cursor<&'static str>;
    type ResponseBody = BufReader<Limited<Reply>>;
    type PostBody = Upload;

    fn get(
        &mut self,
        _url: &str,
        _base_url: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> gix::Result<GetResponse<Self::Headers, Self::ResponseBody>> {
        let reply = self.discover(&owned(headers)).into();
        Ok(GetResponse {
            headers: Cursor::new("Content-Type: application/x-git-upload-pack-advertisement"),
            body: BufReader::new(self.budget.limit(reply)),
        })
    }

    fn post(
        &mut self,
        _url: &str,
        _base_url: &str,
        headers: impl IntoIterator<Item = impl AsRef<str>>,
        _: PostBodyDataKind,
    ) -> gix::Result<PostResponse<Self::Headers, Self::ResponseBody, Upload>> {
        let request = self.url("/git-upload-pack").map(|url| self.request(Method::POST, url, &owned(headers)));
        let (upload, budget) = (Upload::default(), self.budget);
        Ok(PostResponse {
            post_body: upload.clone(),
            headers: Cursor::new("Content-Type: application/x-git-upload-pack-result"),
            body: BufReader::new(
                budget.limit(Reply::Unsent(Box::new(move || check(send(request?.body(upload.0.take()), budget)?)))),
            ),
        })
    }

    fn configure(&mut self, _: &dyn std::any::Any) -> gix::Result<()> {
        Ok(())
    }
}
