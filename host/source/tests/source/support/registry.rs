//! The real `docker-registry`, with each of its ways to log in.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;
use tempfile::TempDir;

use super::charts::{helm, package};
use super::http::{PASSWORD, Reply, Request, empty, ok, serve, trusting};
use super::{run, tool};

/// `deploy`, and the bcrypt hash of [`PASSWORD`].
const HTPASSWD: &str = "deploy:$2a$04$abcdefghijklmnopqrstuunZk8bZm1gQWC/pTHCuimvmx4Uz0DIS.\n";

pub struct Registry {
    /// With the port.
    pub host: String,
    /// Empty, unless it uses tokens.
    pub realm: String,
    pub dir: TempDir,
    process: Child,
}

impl Registry {
    pub fn open() -> Self {
        Self::start(TempDir::new().unwrap(), json!({}), String::new())
    }

    pub fn with_passwords() -> Self {
        let dir = TempDir::new().unwrap();
        fs::write(dir.path().join("htpasswd"), HTPASSWD).unwrap();
        Self::start(dir, json!({"htpasswd": {"realm": "test", "path": "htpasswd"}}), String::new())
    }

    /// Anyone may pull below `public/`.
    pub fn with_tokens() -> Self {
        let dir = TempDir::new().unwrap();
        let home = dir.path().to_owned();
        let certify = "req -x509 -config /dev/null -days 2 -noenc -newkey rsa:2048 -subj /CN=issuer -keyout key -out crt \
                       -addext basicConstraints=critical,CA:TRUE";
        run(tool("openssl", &home).args(certify.split_whitespace()), b"");
        let realm = serve("https", move |request| grant(&home, request));
        let token =
            json!({"realm": format!("{realm}/token"), "service": "test", "issuer": "test", "rootcertbundle": "crt"});
        Self::start(dir, json!({"token": token}), realm)
    }

    fn start(dir: TempDir, auth: serde_json::Value, realm: String) -> Self {
        let config = json!({
            "version": "0.1",
            "log": {"accesslog": {"disabled": true}},
            "storage": {"inmemory": {}},
            "http": {"addr": "127.0.0.1:0"},
            "auth": auth,
        });
        fs::write(dir.path().join("config.yaml"), config.to_string()).unwrap();
        fs::write(dir.path().join("ca.crt"), trusting().ca_pem.unwrap()).unwrap();
        let mut command = tool("docker-registry", dir.path());
        let mut process =
            command.args(["serve", "config.yaml"]).stderr(Stdio::piped()).spawn().expect("docker-registry");
        let mut log = BufReader::new(process.stderr.take().unwrap()).lines().map_while(Result::ok);
        let host = log.find_map(|line| Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned()));
        std::thread::spawn(move || log.for_each(drop));
        Self { host: host.expect("the registry did not start"), realm, dir, process }
    }

    pub fn helm_push(&self, folder: &str, version: &str) {
        let mut helm = helm(self.dir.path());
        helm.arg("push").arg(package(self.dir.path(), version)).arg(format!("oci://{}/{folder}", self.host));
        self.run(helm);
    }

    pub fn oras(&self, arguments: &str) -> String {
        let mut oras = tool("oras", self.dir.path());
        oras.env("HOME", self.dir.path()).args(arguments.split(' '));
        self.run(oras)
    }

    fn run(&self, mut peer: Command) -> String {
        peer.env("SSL_CERT_FILE", self.dir.path().join("ca.crt"));
        run(peer.args(["--plain-http", "--username", "deploy", "--password", PASSWORD]), b"")
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A signed token for exactly the scopes that were asked for.
fn grant(home: &Path, request: &Request) -> Reply {
    let url = reqwest::Url::parse(&format!("https://realm.test{}", request.target)).unwrap();
    let scopes: Vec<_> = url.query_pairs().filter(|(name, _)| name == "scope").map(|(_, scope)| scope).collect();
    let is_public = scopes.iter().all(|scope| scope.starts_with("repository:public/") && scope.ends_with(":pull"));
    if request.method != "GET" {
        return empty("404 Not Found");
    } else if !is_public && !request.is_logged_in() {
        return empty("401 Unauthorized");
    }
    let access = scopes.iter().map(|scope| {
        let parts: Vec<_> = scope.split(':').collect();
        json!({"type": parts[0], "name": parts[1], "actions": parts[2].split(',').collect::<Vec<_>>()})
    });
    let claims = json!({"iss": "test", "aud": "test", "exp": 1u64 << 34, "access": access.collect::<Vec<_>>()});
    let certificate = fs::read_to_string(home.join("crt")).unwrap();
    let certificate: String = certificate.lines().filter(|line| !line.starts_with('-')).collect();
    let head = json!({"typ": "JWT", "alg": "RS256", "x5c": [certificate]});
    let signed = [head, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    let signature =
        run(tool("sh", home).args(["-c", "openssl dgst -sha256 -sign key | openssl base64 -A"]), signed.as_bytes());
    let signature = URL_SAFE_NO_PAD.encode(STANDARD.decode(signature).unwrap());
    ok(json!({"token": format!("{signed}.{signature}")}).to_string())
}
