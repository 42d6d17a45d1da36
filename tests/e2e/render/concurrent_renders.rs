//! Renders that overlap share their work, and not their failures.

use std::{
    io,
    sync::{
        Arc, Barrier,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use holdfast_objects::{Reason, Refusal, Rendered};
use holdfast_render::{Job, Lifetime, UseCache};
use holdfast_source::{ContentId, Entry, File, SharedTree, Stat, Tree, TreeError};

use super::project::Project;

const THREADS: usize = 8;

/// Lets no render past its first question, the folder's `stat`, until all of them have asked it.
struct Together {
    tree: SharedTree,
    start: Barrier,
    fail_next_read: AtomicBool,
}

impl Tree for Together {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        if self.fail_next_read.swap(false, SeqCst) {
            return Err(TreeError::Io { path: path.to_owned(), cause: io::ErrorKind::TimedOut.into() });
        }
        self.tree.read(path)
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        self.tree.content_id(path)
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        self.tree.list(path)
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError> {
        self.start.wait();
        self.tree.stat(path)
    }
}

fn render_together(project: &Project, use_cache: UseCache, fail_once: bool) -> Vec<Result<Rendered, Refusal>> {
    let job = project.job_in_folder("directory: {}");
    let tree = Together { tree: job.tree, start: Barrier::new(THREADS), fail_next_read: fail_once.into() };
    let job = Job { tree: Arc::new(tree), ..job };
    thread::scope(|scope| {
        let threads = [(); THREADS].map(|()| scope.spawn(|| project.renderer.render(&job, use_cache).result));
        threads.map(|thread| thread.join().unwrap()).into()
    })
}

#[test]
fn identical_renders_run_once() {
    let project = Project::with_two_objects();
    let results = render_together(&project, UseCache::Yes, false);
    assert!(results.iter().all(|result| result.as_ref().unwrap().objects().len() == 2));
    assert_eq!(project.renderer.counts().stages_run, 1);
}

#[test]
fn a_failed_render_fails_nobody_who_waited_for_it() {
    let project = Project::with_two_objects();
    let results = render_together(&project, UseCache::Yes, true);
    let refused: Vec<_> = results.iter().filter_map(|result| Some(result.as_ref().err()?.reason)).collect();
    assert_eq!(refused, [Reason::HostCallFailed]);
    assert_eq!(project.renderer.counts().stages_run, 2);
}

#[test]
fn more_renders_than_the_pool_holds_wait_their_turn() {
    let mut project = Project::with_two_objects();
    project.restart(|options| options.lifetime = Lifetime::Service { concurrency: 1 });
    for result in render_together(&project, UseCache::No, false) {
        assert_eq!(result.unwrap().objects().len(), 2);
    }
}
