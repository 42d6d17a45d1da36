//! A repository, a plugin folder and a cache, rendered in-process or by the binary.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
    time::Instant,
};

use holdfast_api::ApplicationSpec;
use holdfast_manifest::yaml;
use holdfast_objects::{Reason, Rendered};
use holdfast_render::{ConfigMaps, Context, Job, Lifetime, Options, Pipeline, Renderer, Rendering, UseCache};
use holdfast_source::{Folder, Remote, Repositories};
use holdfast_test_support::{Repo, misbehaving};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

pub struct Project {
    pub repo: Repo,
    pub renderer: Renderer,
    pub config_maps: ConfigMaps,
    repositories: Repositories,
    scratch: TempDir,
}

impl Project {
    /// The misbehaving plugin is installed. The cache holds no render, but shares compiled plugins with other tests.
    pub fn new() -> Self {
        let scratch = TempDir::new().unwrap();
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled");
        for dir in [&shared, &scratch.path().join("cache"), &scratch.path().join("plugins")] {
            fs::create_dir_all(dir).unwrap();
        }
        symlink(shared, scratch.path().join("cache/compiled")).unwrap();
        let project = Self {
            repo: Repo::default(),
            renderer: Renderer::new(options(scratch.path())),
            config_maps: ConfigMaps::new(),
            repositories: Repositories::new(scratch.path().join("git")),
            scratch,
        };
        project.install("misbehaving", misbehaving());
        project
    }

    /// With the ConfigMaps `a` and `b` in the folder `app`.
    pub fn with_two_objects() -> Self {
        let project = Self::new();
        project.repo.write("app/a.yaml", config_map("a", "1")).write("app/b.yaml", config_map("b", "2"));
        project
    }

    /// A new renderer, which has only the disk to go by.
    pub fn restart(&mut self, adjust: impl FnOnce(&mut Options)) {
        let mut options = options(self.scratch.path());
        adjust(&mut options);
        self.renderer = Renderer::new(options);
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.scratch.path().join("cache")
    }

    pub fn cached_files(&self) -> Vec<PathBuf> {
        files_in(&self.cache_dir().join("renders"))
    }

    /// By renaming, as a mounted volume is updated.
    pub fn install(&self, name: &str, wasm: &[u8]) -> PathBuf {
        let (staged, path) =
            (self.scratch.path().join("staged"), self.scratch.path().join(format!("plugins/{name}.wasm")));
        fs::write(&staged, wasm).unwrap();
        fs::rename(staged, &path).unwrap();
        path
    }

    pub fn link(&self, path: &str, target: &str) {
        let path = self.repo.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(target, path).unwrap();
    }

    /// `source` is an Application's `spec.source` in YAML, with the path `app` unless it gives one.
    pub fn job_in_folder(&self, source: &str) -> Job {
        let mut source = yaml::parse("source", source).unwrap().pop().map_or(json!({}), |node| json!(node));
        source["repoURL"] = json!("https://user:hunter2@git.example.com/platform.git");
        source.as_object_mut().unwrap().entry("path").or_insert(json!("app"));
        let spec: ApplicationSpec =
            serde_json::from_value(json!({"source": source, "destination": {"namespace": "shop"}})).unwrap();
        Job {
            tree: Arc::new(Folder::open(self.repo.path()).unwrap()),
            pipeline: Pipeline::of(&spec.all_sources()[0], &self.config_maps).unwrap().into(),
            context: Context::new("web", &spec, &spec.all_sources()[0]).into(),
            allow_empty: false,
        }
    }

    /// The same, at a new commit of the work tree.
    pub fn job_at_new_commit(&self, source: &str) -> Job {
        let commit = self.repo.commit();
        let repository = self.repositories.get(&Remote { url: self.repo.url(), credentials: <_>::default() }).unwrap();
        let tree = repository.snapshot(&commit, Instant::now()).unwrap().tree;
        let job = self.job_in_folder(source);
        Job { tree, context: Arc::into_inner(job.context).unwrap().at(|| Some(commit)).into(), ..job }
    }

    pub fn render(&self, source: &str) -> Rendering {
        self.renderer.render(&self.job_in_folder(source), UseCache::Yes)
    }

    #[track_caller]
    pub fn objects(&self, source: &str) -> Json {
        to_json(&self.render(source).result.unwrap())
    }

    #[track_caller]
    pub fn names(&self, source: &str) -> Vec<String> {
        self.render(source).result.unwrap().objects().iter().map(|object| object.id.name.to_string()).collect()
    }

    /// The message of a render that must be refused for this reason.
    #[track_caller]
    pub fn refusal(&self, source: &str, reason: Reason) -> String {
        let refusal = self.render(source).result.expect_err(source);
        assert_eq!(refusal.reason, reason, "{source}: {refusal}");
        refusal.message
    }

    /// `holdfast render ARGS`, in the repository. The arguments are split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
        command.current_dir(self.repo.path()).env("HOLDFAST_CACHE_DIR", self.cache_dir());
        command.arg("render").args(args.split_whitespace());
        command
    }
}

fn options(scratch: &Path) -> Options {
    Options {
        plugin_dir: Some(scratch.join("plugins")),
        cache_dir: Some(scratch.join("cache")),
        ..Options::new(holdfast_bundled::PLUGINS, Lifetime::Service { concurrency: 2 })
    }
}

pub fn mode(mode: &str) -> String {
    format!("plugins: [{{name: misbehaving, params: {{mode: {mode}}}}}]")
}

/// Five lines.
pub fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  value: \"{value}\"\n")
}

pub fn to_json(rendered: &Rendered) -> Json {
    rendered.objects().iter().map(|object| json!(object.node())).collect()
}

pub fn files_in(dir: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[track_caller]
pub fn assert_mentions(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in: {message}");
    }
}
