//! Git's smart HTTP.

use std::cell::RefCell;
use std::io::{self, BufReader, Cursor, Read, Write};
use std::rc::Rc;
use std::sync::Arc;

use gix::protocol::transport::Protocol;
use gix::protocol::transport::client::blocking_io::http::{self, GetResponse, PostBodyDataKind, PostResponse};
use reqwest::blocking::Response;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, Url};

use super::Connection;
use super::protocol::AGENT;
use crate::error::Cause;
use crate::net::{self, Budget, Limited, Request, Site};

const DISCOVERY: &str = "/info/refs?service=git-upload-pack";

pub(super) fn connect(site: &Arc<Site>, budget: Budget) -> Result<Connection, Cause> {
    let base = site.url.as_str().trim_end_matches('/').to_owned();
    let url = gix::url::parse(base.as_str())?;
    let session = Session { site: site.clone(), base, budget };
    Ok(Box::new(http::Transport::new_http(session, url, Protocol::V2, false)))
}

struct Session {
    site: Arc<Site>,
    /// Where the repository is, after any redirects.
    base: String,
    budget: Budget,
}

impl Session {
    fn request(&self, method: Method, tail: &str, headers: &[String]) -> Result<Request, Cause> {
        let request = self.site.request(method, Url::parse(&format!("{}{tail}", self.base))?);
        let headers = headers.iter().filter_map(|header| header.split_once(": "));
        let headers = headers.filter(|(name, _)| *name != "User-Agent").chain([("User-Agent", AGENT)]);
        Ok(headers.fold(request, |request, (name, value)| request.header(name, value)))
    }

    /// As in git, only this first request may be redirected, and later ones go where it ended up.
    fn discover(&mut self, headers: &[String]) -> Result<Response, Cause> {
        let response = self.site.send(&self.request(Method::GET, DISCOVERY, headers)?)?;
        let base = response.url().as_str().strip_suffix(DISCOVERY);
        self.base = base.ok_or("redirected away from git; to a login page?")?.into();
        check(response)
    }
}

fn check(response: Response) -> Result<Response, Cause> {
    let response = net::successful(response)?;
    if !net::header(&response, CONTENT_TYPE).is_some_and(|value| value.starts_with("application/x-git-upload-pack-")) {
        return Err(format!("the server answered {}, but not in git's smart protocol", response.status()).into());
    }
    Ok(response)
}

/// gix writes a request's body only after it has been handed the reply, so a reply sends on its first read.
enum Reply {
    Unsent(Box<dyn FnOnce() -> Result<Response, Cause>>),
    Receiving(Box<Response>),
    Failed(String),
}

impl Read for Reply {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Receiving(response) => response.read(buffer),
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

impl From<Result<Response, Cause>> for Reply {
    fn from(outcome: Result<Response, Cause>) -> Self {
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
        let request = self.request(Method::POST, "/git-upload-pack", &owned(headers));
        let (upload, budget, site) = (Upload::default(), self.budget, self.site.clone());
        Ok(PostResponse {
            post_body: upload.clone(),
            headers: Cursor::new("Content-Type: application/x-git-upload-pack-result"),
            body: BufReader::new(
                budget.limit(Reply::Unsent(Box::new(move || check(site.send(&request?.body(upload.0.take()))?)))),
            ),
        })
    }

    fn configure(&mut self, _: &dyn std::any::Any) -> gix::Result<()> {
        Ok(())
    }
}
