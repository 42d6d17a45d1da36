//! What it costs to call a plugin at all, beside the least that a plugin in a process of its own could cost.

use std::{
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use holdfast_api::ApplicationSpec;
use holdfast_render::{Context, Job, Lifetime, Options, Pipeline, Renderer, Stage, UseCache};
use holdfast_source::{Remote, Repositories};
use holdfast_test_support::{Repo, config_map};
use tempfile::TempDir;

use crate::timing::{Table, interleave, time, time_process};

const RUNS: usize = 51;

/// In each turn. A process leaves the processor's caches cold, so turns of one would time the refill.
const CALLS: u32 = 20;

/// The plugin is `directory`, on one small file. Each call is a whole uncached render in a fresh instance.
pub fn run(table: &mut Table) {
    let (repo, scratch) = (Repo::default(), TempDir::new().unwrap());
    let commit = repo.write("app/a.yaml", config_map("a", "1")).commit();
    let remote = Remote { url: repo.url(), credentials: <_>::default() };
    let repository = Repositories::new(scratch.path().to_owned()).get(&remote).unwrap();
    let job = Job {
        tree: repository.snapshot(&commit, Instant::now()).unwrap().tree,
        pipeline: Arc::new(Pipeline { path: "app".to_owned(), stages: vec![Stage::named("directory")] }),
        context: Context::new("app", &ApplicationSpec::default(), &<_>::default()).into(),
        allow_empty: false,
    };
    let renderer = Renderer::new(Options::new(holdfast_bundled::PLUGINS, Lifetime::Service { concurrency: 4 }));
    let call = || time(|| renderer.render(&job, UseCache::No).result.unwrap());
    let spawn = || time_process(&mut Command::new("true"));
    let mean = |once: &dyn Fn() -> Duration| (0..CALLS).map(|_| once()).sum::<Duration>() / CALLS;
    let medians = interleave(RUNS, || mean(&call), || mean(&spawn));
    table.faster("a trivial plugin, fresh instance included", "spawning true", medians, Some(10.0));
}
