//! A host with a folder for its repository. The real `git` and `helm` stand in for fetching and for the helm plugin.

use std::{
    cell::RefCell,
    fs,
    path::{Path, PathBuf},
};

use holdfast_sdk::{DirEntry, EntryKind, Host, Level, Metadata, Node, Remote, SecretData, SeedAge, path, yaml};
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::{
    compare::{run, write},
    web,
};

pub const CANNOT_FETCH: &str = "cannot fetch";

pub struct Disk {
    root: PathBuf,
    /// Holds the paths that start with `/`.
    scratch: TempDir,
    fetched: RefCell<Vec<String>>,
    pub log: RefCell<String>,
    /// The first of those that would have ended the render.
    pub failure: RefCell<Option<String>>,
}

impl Disk {
    pub fn new(root: &Path) -> Self {
        let (fetched, log, failure) = Default::default();
        Self { root: fs::canonicalize(root).unwrap(), scratch: TempDir::new().unwrap(), fetched, log, failure }
    }

    fn locate(&self, path: &str) -> PathBuf {
        path.strip_prefix('/').map_or_else(|| self.root.join(path), |fetched| self.scratch.path().join(fetched))
    }

    fn download(&self, remote: Remote<'_>, path: &str) -> Result<(), String> {
        let to = self.locate(path).to_str().unwrap().to_owned();
        let on_loopback = |url: &str| {
            let target = url.strip_prefix("http://127.0.0.1:").map(|rest| rest.trim_start_matches(char::is_numeric));
            target.map(String::from).ok_or("only loopback is asked")
        };
        match remote {
            Remote::Git { url, revision } => {
                run("git", &self.root, &["clone", "--", url, &to])?;
                run("git", &self.root, &["-C", &to, "checkout", if revision.is_empty() { "HEAD" } else { revision }])?;
            }
            Remote::Chart { repository, name, version } => {
                on_loopback(repository)?;
                let (pulled, cache) = (format!("{to}-pulled"), format!("--repository-cache={to}-cache"));
                let pull = [
                    "pull",
                    name,
                    "--repo",
                    repository,
                    "--version",
                    version,
                    "--untar",
                    "--untardir",
                    &pulled,
                    &cache,
                ];
                run("helm", &self.root, &pull)?;
                fs::rename(format!("{pulled}/{name}"), to).unwrap();
            }
            Remote::File { url } => fs::write(to, web::file(&self.root, &on_loopback(url)?).ok_or("404")?).unwrap(),
        }
        Ok(())
    }

    fn helm_template(&self, path: &str, params: &Json) -> Result<String, String> {
        let text = |value: &Json| value.as_str().unwrap().to_owned();
        let mut arguments =
            vec!["template".into(), text(&params["releaseName"]), self.locate(path).to_str().unwrap().into()];
        for (name, value) in params.as_object().unwrap() {
            let items = value.as_array().into_iter().flatten();
            match name.as_str() {
                "releaseName" => {}
                "namespace" => arguments.push(format!("--namespace={}", text(value))),
                "kubeVersion" => arguments.push(format!("--kube-version={}", text(value))),
                "apiVersions" => arguments.extend(items.map(|item| format!("--api-versions={}", text(item)))),
                "skipCrds" => arguments.push(format!("--include-crds={}", value == false)),
                "skipHooks" => arguments.push(format!("--no-hooks={value}")),
                "skipTests" => arguments.push(format!("--skip-tests={value}")),
                "extraValues" => arguments.extend(items.enumerate().map(|(at, layer)| {
                    assert!(layer["name"].is_string());
                    write(self.scratch.path(), &format!("values-{at}"), text(&layer["text"]));
                    format!("--values=values-{at}")
                })),
                other => panic!("the helm plugin has no parameter {other}"),
            }
        }
        run("helm", self.scratch.path(), &arguments.iter().map(String::as_str).collect::<Vec<_>>())
    }

    fn unless_failed<T: Default>(&self, outcome: Result<T, String>) -> T {
        outcome.unwrap_or_else(|why| {
            self.failure.borrow_mut().get_or_insert(why);
            T::default()
        })
    }
}

impl Host for Disk {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        fs::read(self.locate(path)).ok()
    }

    fn list(&self, path: &str) -> Option<Vec<DirEntry>> {
        let entries = fs::read_dir(self.locate(path)).ok()?.map(Result::unwrap);
        Some(
            entries
                .map(|entry| DirEntry { name: entry.file_name().into_string().unwrap(), kind: kind(&entry.path()) })
                .collect(),
        )
    }

    fn stat(&self, path: &str) -> Option<Metadata> {
        let (root, real) = (path::root_of(path), fs::canonicalize(self.locate(path)).ok()?);
        let inside = real.strip_prefix(fs::canonicalize(self.locate(root)).ok()?).ok()?;
        Some(Metadata { kind: kind(&real), real_path: path::join(root, inside.to_str()?)? })
    }

    fn fetch(&self, remote: Remote<'_>) -> String {
        let (name, mut fetched) = (format!("{remote:?}"), self.fetched.borrow_mut());
        let known = fetched.iter().position(|other| *other == name);
        let path = format!("/{}", known.unwrap_or(fetched.len()));
        if known.is_none() {
            self.unless_failed(self.download(remote, &path).map_err(|why| format!("{CANNOT_FETCH} {name}: {why}")));
            fetched.push(name);
        }
        path
    }

    fn render_with(&self, plugin: &str, path: &str, params: &Json) -> Vec<Node> {
        assert_eq!(plugin, "helm");
        yaml::parse("chart", &self.unless_failed(self.helm_template(path, params))).unwrap()
    }

    fn log(&self, _: Level, message: &str) {
        self.log.borrow_mut().extend([message, "\n"]);
    }

    fn variable(&self, _: &str) -> Option<String> {
        None
    }

    fn variable_names(&self) -> Vec<String> {
        Vec::new()
    }

    fn app_name(&self) -> String {
        "test".to_owned()
    }

    fn namespace(&self) -> Option<String> {
        None
    }

    fn revision(&self) -> Option<String> {
        None
    }

    fn kube_version(&self) -> Option<String> {
        None
    }

    fn api_versions(&self) -> Option<Vec<String>> {
        None
    }

    fn seed(&self) -> [u8; 32] {
        [0; 32]
    }

    fn seed_age(&self) -> SeedAge {
        SeedAge::default()
    }

    fn expires(&self, _: u64) {}

    fn live_object(&self, _: &str, _: &str, _: &str, _: &str) -> Option<Json> {
        None
    }

    fn live_objects(&self, _: &str, _: &str, _: &str) -> Vec<Json> {
        Vec::new()
    }

    fn prepare(&self, _: &[String]) {}

    fn secret(&self, _: &str, _: &str, _: Option<&str>) -> Option<SecretData> {
        None
    }

    fn decrypt(&self, _: &str, _: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

fn kind(path: &Path) -> EntryKind {
    if path.is_dir() { EntryKind::Directory } else { EntryKind::File }
}
