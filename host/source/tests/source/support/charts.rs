//! A folder served over https, which the real `helm` makes a chart repository of.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use flate2::{Compression, write::GzEncoder};
use holdfast_source::{ChartPin, Digest, Fetcher, Provenance, TransferError};
use tempfile::TempDir;

use super::http::{Reply, Request, empty, serve};
use super::{run, tool};

pub struct Shop {
    pub url: String,
    pub dir: TempDir,
    log: Arc<Mutex<Vec<String>>>,
}

impl Shop {
    pub fn public() -> Self {
        Self::start(false)
    }

    pub fn private() -> Self {
        Self::start(true)
    }

    fn start(needs_login: bool) -> Self {
        let (dir, log) = (TempDir::new().unwrap(), Arc::<Mutex<Vec<String>>>::default());
        let (root, seen) = (dir.path().to_owned(), log.clone());
        let url = serve("https", move |request| {
            let reply =
                if needs_login && !request.is_logged_in() { empty("401 Unauthorized") } else { file(&root, request) };
            let stray = if !needs_login && request.is_logged_in() { " with a login" } else { "" };
            seen.lock().unwrap().push(format!("{} {}{stray}", &reply.0[..3], request.target));
            reply
        });
        Self { url: format!("{url}/charts"), dir, log }
    }

    /// Since the last call, as `200 /charts/index.yaml`.
    pub fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock().unwrap())
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.dir.path().join(name), bytes).unwrap();
    }

    pub fn publish(&self, version: &str) -> PathBuf {
        let archive = package(self.dir.path(), version);
        self.index(&[]);
        archive
    }

    pub fn index(&self, options: &[&str]) {
        run(helm(self.dir.path()).args(["repo", "index", "."]).args(options), b"");
    }

    /// An index in which `app` 1.0.0 has no digest.
    pub fn list_by_hand(&self, url: &str) {
        self.write("index.yaml", format!("entries:\n  app:\n  - {{version: 1.0.0, urls: ['{url}']}}\n"));
    }
}

fn file(root: &Path, request: &Request) -> Reply {
    let name = request.target.split('?').next().unwrap().trim_start_matches("/charts/");
    let Ok(bytes) = fs::read(root.join(name)) else { return empty("404 Not Found") };
    let tag = format!("\"{}\"", Digest::of(&bytes));
    if request.header("if-none-match") == tag {
        empty("304 Not Modified")
    } else if request.header("accept-encoding") == "gzip" {
        ("200 OK", format!("ETag: {tag}\r\nContent-Encoding: gzip"), gzip(&bytes))
    } else {
        ("200 OK", format!("ETag: {tag}"), bytes)
    }
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn helm(dir: &Path) -> Command {
    let mut helm = tool("helm", dir);
    helm.env("HOME", dir.join("home"));
    helm
}

/// A chart named `app`, whose `values.yaml` holds its version.
pub fn package(dir: &Path, version: &str) -> PathBuf {
    fs::create_dir_all(dir.join("app/templates")).unwrap();
    let description = "description: |\n  version: 9.9.9\ndependencies: []\nannotations: {version: 8.8.8}";
    fs::write(dir.join("app/Chart.yaml"), format!("apiVersion: v2\nname: app\nversion: {version}\n{description}"))
        .unwrap();
    fs::write(dir.join("app/values.yaml"), format!("is: {version}")).unwrap();
    fs::write(dir.join("app/templates/map.yaml"), "kind: ConfigMap").unwrap();
    run(helm(dir).args(["package", "app"]), b"");
    dir.join(format!("app-{version}.tgz"))
}

pub fn pin(fetcher: &Fetcher, repository: &str, version: &str) -> Result<ChartPin, TransferError> {
    fetcher.chart(repository, "app", version, Provenance::Operator, Instant::now())
}

/// The `values.yaml` of `app`.
pub fn values(fetcher: &Fetcher, repository: &str, version: &str) -> Result<String, TransferError> {
    let tree = pin(fetcher, repository, version)?.tree(Instant::now())?;
    Ok(String::from_utf8(tree.read("values.yaml").unwrap().unwrap().bytes).unwrap())
}
