//! An https server in front of `git http-backend`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use super::http::{Reply, Request, serve};
use super::origin::Origin;
use super::tool;

#[derive(Clone, Default)]
pub struct Behaviour {
    pub needs_login: bool,
    pub old_protocol: bool,
    pub cuts_packs_short: bool,
    /// Sends whatever is asked of `/moved` to this URL.
    pub moved_to: Option<String>,
}

#[derive(Default)]
pub struct Seen {
    pub requests: usize,
    pub logins: usize,
    pub pack_sizes: Vec<usize>,
}

#[derive(Clone)]
pub struct Web {
    pub url: String,
    pub behaviour: Arc<Mutex<Behaviour>>,
    pub seen: Arc<Mutex<Seen>>,
    root: PathBuf,
}

impl Web {
    pub fn serve(origin: &Origin, behaviour: Behaviour) -> Self {
        Self::start(origin, behaviour, "https")
    }

    pub fn serve_in_the_clear(origin: &Origin) -> Self {
        Self::start(origin, Behaviour::default(), "http")
    }

    fn start(origin: &Origin, behaviour: Behaviour, scheme: &'static str) -> Self {
        let (behaviour, root) = (Arc::new(Mutex::new(behaviour)), origin.parent.path().to_owned());
        let web = Self { url: String::new(), behaviour, seen: Arc::default(), root };
        let server = web.clone();
        Self { url: format!("{}/repo", serve(scheme, move |request| server.answer(request))), ..web }
    }

    fn answer(&self, request: &Request) -> Reply {
        let behaviour = self.behaviour.lock().unwrap().clone();
        let mut seen = self.seen.lock().unwrap();
        seen.requests += 1;
        seen.logins += usize::from(!request.header("authorization").is_empty());
        if let (Some(url), Some(tail)) = (behaviour.moved_to, request.target.strip_prefix("/moved")) {
            return ("302 Found", format!("Location: {url}{tail}"), Vec::new());
        }
        if behaviour.needs_login && !request.is_logged_in() {
            return ("401 Unauthorized", "WWW-Authenticate: Basic".into(), Vec::new());
        }
        let (headers, mut body) = http_backend(&self.root, request, behaviour.old_protocol);
        if let Some(start) = body.windows(4).position(|bytes| bytes == b"PACK") {
            seen.pack_sizes.push(body.len() - start);
            if behaviour.cuts_packs_short {
                body.truncate(start.midpoint(body.len()));
            }
        }
        (if headers.contains("Status: 404") { "404 Not Found" } else { "200 OK" }, headers, body)
    }
}

fn http_backend(root: &Path, request: &Request, old_protocol: bool) -> (String, Vec<u8>) {
    let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
    let mut git = tool("git", root);
    git.arg("http-backend").env("GIT_PROJECT_ROOT", root).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("GIT_PROTOCOL", if old_protocol { "" } else { request.header("git-protocol") }),
        ("REQUEST_METHOD", &request.method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", request.header("content-type")),
    ]);
    let mut git = git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    git.stdin.take().unwrap().write_all(&request.body).unwrap();
    let output = git.wait_with_output().unwrap().stdout;
    let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
    (String::from_utf8(output[..end].to_vec()).unwrap(), output[end + 4..].to_vec())
}
