pub mod charts;
pub mod http;
pub mod origin;
pub mod registry;
pub mod sshd;
pub mod web;

use std::fmt::Debug;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use holdfast_source::{Credentials, Fetcher, GitError, Policy, Remote, Repository, Snapshot, Sources, Timeouts};
use tempfile::TempDir;

/// The product, with a folder of its own.
pub struct Client {
    pub sources: Arc<Sources>,
    pub dir: TempDir,
}

impl Client {
    pub fn new() -> Self {
        Self::with_timeouts(Timeouts::default())
    }

    pub fn impatient() -> Self {
        Self::with_timeouts(Timeouts { silence: Duration::from_millis(200), ..Timeouts::default() })
    }

    pub fn with_timeouts(timeouts: Timeouts) -> Self {
        let dir = tempfile::Builder::new().prefix("100% odd ").tempdir().unwrap();
        Self { sources: Sources::with_timeouts(dir.path().to_owned(), Policy::default(), timeouts), dir }
    }

    /// A new process with the same folder, which allows these addresses. Of a URL, its host and port count.
    pub fn restart(self, allowed: &[&str]) -> Self {
        let policy = Policy::new(allowed.iter().map(|url| authority(url).parse().unwrap()));
        Self { sources: Sources::new(self.dir.path().to_owned(), policy), ..self }
    }

    /// With the same credentials for every URL.
    pub fn holding(&self, credentials: Credentials) -> Fetcher {
        self.sources.fetcher(move |_| credentials.clone())
    }

    pub fn get(&self, url: &str, credentials: &Credentials) -> Arc<Repository> {
        self.sources.repositories().get(&Remote { url: url.to_owned(), credentials: credentials.clone() }).unwrap()
    }

    pub fn head(&self, url: &str, credentials: &Credentials) -> Result<Snapshot, GitError> {
        self.get(url, credentials).snapshot("HEAD", Instant::now())
    }

    pub fn left_on_disk(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.dir.path()).unwrap().map(|entry| entry.unwrap().path()).collect()
    }
}

pub fn authority(url: &str) -> &str {
    url.split_once("://").map_or(url, |(_, rest)| rest.split('/').next().unwrap())
}

pub fn latest(repository: &Repository, revision: &str) -> Snapshot {
    repository.snapshot(revision, Instant::now()).unwrap()
}

pub fn text(snapshot: &Snapshot, path: &str) -> String {
    String::from_utf8(snapshot.tree.read(path).unwrap().unwrap().bytes).unwrap()
}

#[track_caller]
pub fn assert_fails<T: Debug>(outcome: Result<T, impl ToString>, expected: &str) {
    let message = outcome.expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

/// A tool that sees none of the user's git configuration, nor the repository that the tests are run from.
pub fn tool(program: &str, dir: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(dir).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.env("GIT_CONFIG_NOSYSTEM", "1");
    command
}

#[track_caller]
pub fn run(command: &mut Command, input: &[u8]) -> String {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// Gives each connection to a new loopback port a thread, for as long as the tests run.
pub fn listen(serve: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let serve = Arc::new(serve);
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            let serve = serve.clone();
            std::thread::spawn(move || serve(stream));
        }
    });
    port
}

/// Accepts connections and never answers.
pub fn silent_port() -> u16 {
    listen(|mut stream| drop(std::io::copy(&mut stream, &mut std::io::sink())))
}
