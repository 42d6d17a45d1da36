use std::{
    fs,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command},
};

use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{stdout_of, until};

/// A real `vault server -dev` on loopback, with TLS. KV version 2 is at `secret/`, and version 1 at `old/`.
pub struct VaultServer {
    pub address: String,
    process: Child,
    client: Client,
    dir: TempDir,
}

impl VaultServer {
    pub const ROOT_TOKEN: &str = "root-token-for-tests";

    pub fn start() -> Self {
        let dir = TempDir::new().expect("a temporary folder");
        // It takes the next port too. Both are below the range that outgoing connections use.
        let is_free = |port: &u16| [*port, port + 1].iter().all(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok());
        let port =
            std::iter::repeat_with(|| fastrand::u16(5000..10_000) * 2).find(is_free).expect("it goes on until one is");
        let log = fs::File::create(dir.path().join("log")).expect("a log file");
        let mut server = Command::new("vault");
        server.args([
            "server",
            "-dev",
            "-dev-tls",
            "-dev-no-store-token",
            &format!("-dev-listen-address=127.0.0.1:{port}"),
        ]);
        server
            .arg(format!("-dev-root-token-id={}", Self::ROOT_TOKEN))
            .arg(format!("-dev-tls-cert-dir={}", dir.path().display()));
        let process = server
            .env("HOME", dir.path())
            .stderr(log.try_clone().expect("a handle"))
            .stdout(log)
            .spawn()
            .expect("vault runs; use ./dev");
        until("Vault to start", || {
            fs::read_to_string(dir.path().join("log")).ok().filter(|log| log.contains("Root Token"))
        });

        let client =
            crate::client_trusting(&fs::read_to_string(dir.path().join("vault-ca.pem")).expect("Vault wrote it"));
        let vault = Self { address: format!("https://127.0.0.1:{port}"), process, client, dir };
        vault.post("sys/mounts/old", json!({"type": "kv", "options": {"version": "1"}}));
        // The version 2 engine takes a moment to come up.
        until("the KV engine", || {
            (vault.call(Method::POST, "secret/data/ready", json!({"data": {}})).0 == 200).then_some(())
        });
        vault
    }

    pub fn ca_file(&self) -> PathBuf {
        self.dir.path().join("vault-ca.pem")
    }

    /// The `vault` block of a SecretStore.
    pub fn store(&self, auth: Value) -> Value {
        json!({"server": self.address, "caBundle": fs::read_to_string(self.ca_file()).expect("Vault wrote it"), "auth": auth})
    }

    /// As root.
    pub fn call(&self, method: Method, path: &str, body: Value) -> (u16, Value) {
        let mut request = self
            .client
            .request(method, format!("{}/v1/{path}", self.address))
            .header("X-Vault-Token", Self::ROOT_TOKEN);
        if !body.is_null() {
            request = request.body(body.to_string());
        }
        let response = request.send().expect("Vault answers");
        (
            response.status().as_u16(),
            serde_json::from_slice(&response.bytes().expect("it is whole")).unwrap_or_default(),
        )
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> Value {
        let (status, answer) = self.call(Method::POST, path, body);
        assert!(status < 300, "{path}: {answer}");
        answer
    }

    /// Writes a secret under `secret/data/`.
    pub fn put(&self, path: &str, data: Value) {
        self.post(&format!("secret/data/{path}"), json!({"data": data}));
    }

    /// A policy, named for the folder under `secret/data/` that it may read.
    pub fn policy(&self, name: &str) {
        self.post(
            &format!("sys/policies/acl/{name}"),
            json!({"policy": format!(r#"path "secret/data/{name}/*" {{ capabilities = ["read"] }}"#)}),
        );
    }

    pub fn start_auditing(&self) {
        self.post("sys/audit/file", json!({"type": "file", "options": {"file_path": self.dir.path().join("audit")}}));
    }

    /// The requests since auditing began, each as its path and the policies of its token.
    pub fn requests(&self) -> Vec<(String, String)> {
        let audit = fs::read_to_string(self.dir.path().join("audit")).unwrap_or_default();
        let lines = audit
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|line| line["type"] == "request");
        lines
            .map(|line| {
                (line["request"]["path"].as_str().unwrap_or_default().to_owned(), line["auth"]["policies"].to_string())
            })
            .collect()
    }

    pub fn unseal(&self) {
        let log = fs::read_to_string(self.dir.path().join("log")).expect("there is a log");
        self.post("sys/unseal", json!({"key": log.split("Unseal Key: ").nth(1).and_then(|rest| rest.lines().next())}));
    }

    /// `STOP` makes it hang, and `CONT` ends that.
    pub fn signal(&self, name: &str) {
        stdout_of(Command::new("bash").args(["-c", &format!("kill -{name} {}", self.process.id())]));
    }
}

impl Drop for VaultServer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
