//! An https server in front of `git http-backend`.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, LazyLock, Mutex};

use base64::Engine;
use holdfast_source::Credentials;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::origin::Origin;
use super::{listen, run, tool};

pub const PASSWORD: &str = "s3cret/p@ss";

/// The authority's certificate, and a server configuration that it vouches for.
static TLS: LazyLock<(String, Arc<rustls::ServerConfig>)> = LazyLock::new(|| {
    let dir = tempfile::tempdir().unwrap();
    let certify = |arguments: &str| {
        let common = "req -x509 -config /dev/null -days 2 -noenc -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        run(tool("openssl", dir.path()).args(common.split(' ')).args(arguments.split(' ')), b"")
    };
    certify("-subj /CN=authority -keyout ca.key -out ca.crt -addext basicConstraints=critical,CA:TRUE");
    certify("-subj /CN=server -keyout key -out crt -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1");
    let certificate = CertificateDer::from_pem_file(dir.path().join("crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(dir.path().join("key")).unwrap();
    #[allow(deprecated, reason = "ring is the one provider we build")]
    let builder = rustls::ServerConfig::builder();
    let config = builder.with_no_client_auth().with_single_cert(vec![certificate], key);
    (std::fs::read_to_string(dir.path().join("ca.crt")).unwrap(), Arc::new(config.unwrap()))
});

pub fn trusting() -> Credentials {
    Credentials { ca_pem: Some(TLS.0.clone()), ..Credentials::default() }
}

pub fn login(password: &str) -> Credentials {
    Credentials { username: Some("deploy".into()), password: Some(password.into()), ..trusting() }
}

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
        let port = listen(move |socket| {
            // A client that hangs up is the end of the connection, not a failure.
            let _ = if scheme == "https" {
                server.converse(rustls::StreamOwned::new(rustls::ServerConnection::new(TLS.1.clone()).unwrap(), socket))
            } else {
                server.converse(socket)
            };
        });
        Self { url: format!("{scheme}://127.0.0.1:{port}/repo"), ..web }
    }

    fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let request = Request::read(&mut stream)?;
            let (status, headers, body) = self.answer(&request);
            let head = format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
            stream.get_mut().flush()?;
        }
    }

    fn answer(&self, request: &Request) -> (&'static str, String, Vec<u8>) {
        let behaviour = self.behaviour.lock().unwrap().clone();
        let mut seen = self.seen.lock().unwrap();
        seen.requests += 1;
        seen.logins += usize::from(!request.header("authorization").is_empty());
        if let (Some(url), Some(tail)) = (behaviour.moved_to, request.target.strip_prefix("/moved")) {
            return ("302 Found", format!("Location: {url}{tail}"), Vec::new());
        }
        let login = base64::engine::general_purpose::STANDARD.encode(format!("deploy:{PASSWORD}"));
        if behaviour.needs_login && request.header("authorization") != format!("Basic {login}") {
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

struct Request {
    method: String,
    target: String,
    headers: HashMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut words = first.split(' ').map(String::from);
        let headers = lines.filter_map(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())));
        let (method, target) = (words.next().unwrap(), words.next().unwrap());
        let mut request = Self { method, target, headers: headers.collect(), body: Vec::new() };
        request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
        stream.read_exact(&mut request.body)?;
        Ok(request)
    }

    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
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
