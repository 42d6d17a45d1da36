//! The render side: in-process as the controller runs it, then as a whole process.

use std::{
    env,
    fs::{self, File},
    io::Read,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    time::{Duration, Instant},
};

use holdfast_api::ApplicationSpec;
use holdfast_render::{Context, Job, Lifetime, Options, Pipeline, Renderer, Stage, UseCache, Variable};
use holdfast_source::{Remote, Repositories};
use holdfast_test_support::Repo;
use tempfile::TempDir;

use crate::timing::{Table, interleave, median, show, time, time_process};

/// Ten objects.
const APP: &str = include_str!("shop.yaml");

const VARIABLES: [(&str, &str); 5] =
    [("APP", "shop"), ("CLUSTER", "prod-1"), ("DOMAIN", "example.com"), ("REPLICAS", "3"), ("TAG", "v1.42.0")];

const RUNS: usize = 101;

pub fn run(table: &mut Table) {
    let (repo, cache) = (Repo::default(), TempDir::new().unwrap());
    // A file for each object, in a repository of 40 apps.
    for (at, object) in APP.split("---\n").enumerate() {
        repo.write(&format!("apps/shop/{at}.yaml"), object);
    }
    for app in 1..40 {
        repo.write(&format!("apps/other-{app}/all.yaml"), APP);
    }
    let resources: String = (0..10).map(|at| format!("- {at}.yaml\n")).collect();
    repo.write("apps/shop/kustomization.yaml", format!("resources:\n{resources}")).write("all.txt", APP).commit();
    in_process(table, &repo, cache.path());
    whole_process(table, &repo, cache.path());
    growth(table, cache.path());
    if let Some(corpus) = env::var_os("HOLDFAST_CORPUS") {
        largest_real_file(table, Path::new(&corpus), cache.path());
    }
}

fn gnu_envsubst(text: &Path) -> Duration {
    time_process(Command::new("envsubst").envs(VARIABLES).stdin(File::open(text).unwrap()))
}

fn kustomize(repo: &Repo) -> Duration {
    time_process(Command::new("kustomize").arg("build").arg(repo.path().join("apps/shop")))
}

fn in_process(table: &mut Table, repo: &Repo, cache: &Path) {
    let options = Options::new(holdfast_bundled::PLUGINS, Lifetime::Service { concurrency: 4 });
    let renderer = Renderer::new(Options { cache_dir: Some(cache.to_owned()), ..options });
    let remote = Remote { url: repo.url(), credentials: <_>::default() };
    let repository = Repositories::new(cache.join("git")).get(&remote).unwrap();
    let stage = Stage {
        params: r#"{"exclude":"kustomization.yaml"}"#.to_owned(),
        variables: VARIABLES.map(|(name, value)| (name.to_owned(), Variable::Literal(value.to_owned()))).into(),
        ..Stage::named("envsubst")
    };
    let pipeline = Arc::new(Pipeline { path: "apps/shop".to_owned(), stages: vec![stage] });
    let render = |not_before, use_cache| {
        let snapshot = repository.snapshot("main", not_before).unwrap();
        let context = Context::new("shop", &ApplicationSpec::default(), &<_>::default()).at(|| Some(snapshot.commit));
        let job = Job { tree: snapshot.tree, pipeline: pipeline.clone(), context: context.into(), allow_empty: false };
        let rendered = renderer.render(&job, use_cache).result.unwrap();
        assert_eq!(rendered.objects().len(), 10);
        rendered
    };

    let (start, text) = (Instant::now(), repo.path().join("all.txt"));
    let uncached = interleave(RUNS, || time(|| render(start, UseCache::No)), || gnu_envsubst(&text));
    table.faster("uncached envsubst render, 10 objects", "GNU envsubst", uncached, Some(2.0));

    render(start, UseCache::Yes);
    let (before, mut commits) = (renderer.counts().stages_run, 0);
    let mut polls = Vec::new();
    let hit = || {
        commits += 1;
        repo.write("apps/other-1/notes.txt", commits.to_string()).commit();
        // The poll is made once for the repository. Reading the folders that changed falls to the first app.
        polls.push(time(|| repository.snapshot("main", Instant::now())));
        time(|| render(start, UseCache::Yes))
    };
    let [hit, peer] = interleave(RUNS, hit, || kustomize(repo));
    assert_eq!(renderer.counts().stages_run, before, "every one was a hit");
    assert_eq!(repository.counts().fetches, commits + 1, "every one was at a new commit");
    table.faster("cache hit at a new commit", "kustomize build", [hit, peer], Some(100.0));
    table.faster("  with the poll that finds the commit", "kustomize build", [hit + median(polls), peer], None);
    let hit = interleave(RUNS, || time(|| render(start, UseCache::Yes)), || kustomize(repo));
    table.faster("cache hit at a commit that another app has opened", "kustomize build", hit, None);
}

fn holdfast(folder: &Path, cache: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    command.env("HOLDFAST_CACHE_DIR", cache).arg("render").arg(folder);
    command.args(["--plugin=envsubst", "--param=envsubst.exclude=kustomization.yaml"]);
    command.args(VARIABLES.map(|(name, value)| format!("--env={name}={value}")));
    command
}

fn whole_process(table: &mut Table, repo: &Repo, cache: &Path) {
    let folder = repo.path().join("apps/shop");
    for (case, flags) in [("holdfast render --no-cache, 10 objects", &["--no-cache"][..]), ("the same, cached", &[])] {
        let times = interleave(RUNS, || time_process(holdfast(&folder, cache).args(flags)), || kustomize(repo));
        table.faster(case, "kustomize build", times, None);
    }
}

/// Ten times the input may cost ten times as much, and a quarter more for noise and the processor's caches.
fn growth(table: &mut Table, cache: &Path) {
    let folder_of = |copies: usize| {
        let folder = TempDir::new().unwrap();
        let text: Vec<_> = (0..copies).map(|copy| APP.replace("${APP}", &format!("${{APP}}-{copy}"))).collect();
        fs::write(folder.path().join("all.yaml"), text.join("---\n")).unwrap();
        folder
    };
    let command = |folder: &TempDir| {
        let mut command = holdfast(folder.path(), cache);
        command.arg("--no-cache");
        command
    };
    let mut report = |case: String, ours: String, smaller: String, ratio: f64| {
        let verdict = ("<= 12.5x".to_owned(), ratio <= 12.5);
        table.row(&case, &ours, &format!("{smaller} for a tenth"), Some(ratio), Some(verdict));
    };
    for copies in [400, 4000] {
        let (large, small) = (folder_of(copies), folder_of(copies / 10));
        let case = format!("holdfast render --no-cache, {} objects", copies * 10);
        let [ours, tenth] = interleave(5, || time_process(&mut command(&large)), || time_process(&mut command(&small)));
        report(case, show(ours), show(tenth), ours.div_duration_f64(tenth));
        let [ours, tenth] = [&large, &small].map(|folder| peak_mebibytes(command(folder)));
        report("  peak memory".to_owned(), format!("{ours:.1} MiB"), format!("{tenth:.1} MiB"), ours / tenth);
    }
}

/// The largest manifest under the corpus's kustomizations.
fn largest_real_file(table: &mut Table, corpus: &Path, cache: &Path) {
    let (mut folders, mut files) = (vec![corpus.join("kustomize")], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let metadata = entry.metadata().unwrap();
            if metadata.is_dir() {
                folders.push(entry.path());
            } else if entry.path().extension().is_some_and(|extension| extension == "yaml") {
                files.push((metadata.len(), entry.path()));
            }
        }
    }
    let ((bytes, largest), folder) = (files.into_iter().max().expect("the corpus has YAML"), TempDir::new().unwrap());
    fs::copy(largest, folder.path().join("all.yaml")).unwrap();
    fs::write(folder.path().join("kustomization.yaml"), "resources: [all.yaml]").unwrap();
    let mut ours = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    ours.env("HOLDFAST_CACHE_DIR", cache).arg("render").arg(folder.path());
    ours.args(["--no-cache", "--plugin=directory", "--param=directory.include=all.yaml"]);
    let peer = || time_process(Command::new("kustomize").arg("build").arg(folder.path()));
    let case = format!("holdfast render --no-cache, a real file of {:.1} MB", bytes as f64 / 1e6);
    table.faster(&case, "kustomize build", interleave(5, || time_process(&mut ours), peer), None);
}

/// Linux's high-water mark, read for the last time while the full pipe still keeps the process alive.
pub fn peak_mebibytes(mut command: Command) -> f64 {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let (mut output, mut peak) = (child.stdout.take().unwrap(), None);
    while output.read(&mut [0; 4096]).unwrap() > 0 {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let mark = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")?.trim().parse().ok());
        peak = mark.or(peak);
    }
    assert!(child.wait().unwrap().success());
    peak.map(|kibibytes: f64| kibibytes / 1024.0).expect("the output is larger than a pipe")
}
