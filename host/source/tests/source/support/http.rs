//! An http or https server on loopback.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use holdfast_source::Credentials;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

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

/// The status, at least one line of headers, and the body.
pub type Reply = (&'static str, String, Vec<u8>);

pub fn ok(body: impl Into<Vec<u8>>) -> Reply {
    ("200 OK", "Server: test".into(), body.into())
}

pub fn empty(status: &'static str) -> Reply {
    (status, "Server: test".into(), Vec::new())
}

/// Gives the server's URL, with no path.
pub fn serve(scheme: &'static str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
    let port = listen(move |socket| {
        // A client that hangs up is the end of the connection, not a failure.
        let _ = if scheme == "https" {
            converse(rustls::StreamOwned::new(rustls::ServerConnection::new(TLS.1.clone()).unwrap(), socket), &answer)
        } else {
            converse(socket, &answer)
        };
    });
    format!("{scheme}://127.0.0.1:{port}")
}

fn converse(stream: impl Read + Write, answer: impl Fn(&Request) -> Reply) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let (status, headers, body) = answer(&Request::read(&mut stream)?);
        let head = format!("HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len());
        stream.get_mut().write_all(&[head.as_bytes(), &body].concat())?;
        stream.get_mut().flush()?;
    }
}

pub struct Request {
    pub method: String,
    pub target: String,
    headers: HashMap<String, String>,
    pub body: Vec<u8>,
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

    pub fn is_logged_in(&self) -> bool {
        self.header("authorization") == format!("Basic {}", STANDARD.encode(format!("deploy:{PASSWORD}")))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}
