//! Turns revisions into snapshots, with one poll and one fetch for all who ask.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use gix::ObjectId;
use parking_lot::Mutex;

use super::GitError;
use super::cache::Cached;
use super::commit_tree::CommitTree;
use super::origin::Origin;
use super::refs::{self, Refs, Target};
use super::snapshot_tree::SnapshotTree;
use super::submodules::Submodules;
use crate::SharedTree;
use crate::error::root_cause;
use crate::sharing::{Polled, one_at_a_time};

/// How many of the latest fetches are kept whether or not anything still points at them.
const RECENT_FETCHES: u64 = 32;

/// How long an older commit is kept after it was last asked for.
const KEEP_UNUSED: Duration = Duration::from_secs(3600);

/// One that is dropped costs a poll of its own when it is next wanted.
const MAX_UNUSUAL_PREFIXES: usize = 1024;

/// The files at one commit. It stays readable whatever is fetched or forgotten later.
#[derive(Clone)]
pub struct Snapshot {
    pub commit: String,
    /// Whether a later poll may give another commit for the same revision.
    pub floats: bool,
    pub tree: SharedTree,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Failed ones included.
    pub polls: u64,
    /// Successful ones. For a local repository, the commits that were opened.
    pub fetches: u64,
}

pub struct Repository {
    url: String,
    origin: Box<dyn Origin>,
    cached: Cached,
    /// Never held during I/O, so that a slow server delays only those who need it.
    state: Mutex<State>,
    refs: Polled<Result<Arc<Refs>, GitError>>,
    fetching: Mutex<()>,
    polls: AtomicU64,
    fetches: AtomicU64,
}

#[derive(Default)]
struct State {
    /// With the time since which polls have listed each.
    unusual_prefixes: HashMap<String, Instant>,
    fetches: HashMap<ObjectId, Fetch>,
}

/// A commit's id and its objects.
type Outcome = Result<(ObjectId, Arc<CommitTree>), GitError>;

#[derive(Clone)]
struct Fetch {
    began: Instant,
    last_used: Instant,
    number: u64,
    asked_by_id: bool,
    outcome: Outcome,
}

impl Repository {
    pub(super) fn new(url: String, origin: Box<dyn Origin>, cached: Cached) -> Self {
        let (state, refs, fetching, polls, fetches) = Default::default();
        Self { url, origin, cached, state, refs, fetching, polls, fetches }
    }

    /// The files at `revision`: `HEAD` or nothing, a branch, a tag, a range of tags, a full ref or a full commit id.
    /// Entering a submodule is an error; [`Fetcher::git`](crate::Fetcher::git) fetches them.
    ///
    /// A poll or a failed fetch that began at or after `not_before` is not repeated. A commit id needs no poll.
    pub fn snapshot(&self, revision: &str, not_before: Instant) -> Result<Snapshot, GitError> {
        self.snapshot_with(None, revision, not_before)
    }

    pub(super) fn snapshot_with(
        &self,
        submodules: Option<Submodules>,
        revision: &str,
        not_before: Instant,
    ) -> Result<Snapshot, GitError> {
        let id = ObjectId::from_hex(revision.as_bytes()).ok();
        let (commit, tree) = match id {
            Some(id) => self.commit(id, not_before),
            None => self.follow(revision, not_before),
        }?;
        let tree = Arc::new(SnapshotTree::new(tree, submodules));
        Ok(Snapshot { commit: commit.to_string(), floats: id.is_none(), tree })
    }

    pub(super) fn commit(&self, id: ObjectId, not_before: Instant) -> Outcome {
        self.fetch(id.into(), true, not_before).outcome
    }

    fn follow(&self, revision: &str, not_before: Instant) -> Outcome {
        let target = self.resolve(revision, not_before)?;
        let fetch = self.fetch(target, false, not_before);
        // A force-push since the poll can have taken the commit away.
        if fetch.outcome.is_err()
            && let Ok(moved) = self.resolve(revision, fetch.began)
            && moved.peeled != target.peeled
        {
            return self.fetch(moved, false, not_before).outcome;
        }
        fetch.outcome
    }

    pub fn counts(&self) -> Counts {
        Counts { polls: self.polls.load(Relaxed), fetches: self.fetches.load(Relaxed) }
    }

    fn resolve(&self, revision: &str, mut not_before: Instant) -> Result<Target, GitError> {
        if let Some(prefix) = refs::unusual_prefix(revision) {
            let mut state = self.state.lock();
            if state.unusual_prefixes.len() >= MAX_UNUSUAL_PREFIXES && !state.unusual_prefixes.contains_key(prefix) {
                let oldest = state.unusual_prefixes.values().min().copied();
                state.unusual_prefixes.retain(|_, since| Some(*since) != oldest);
            }
            not_before = not_before.max(*state.unusual_prefixes.entry(prefix.to_owned()).or_insert_with(Instant::now));
        }
        refs::resolve(&*self.poll(not_before)?, revision, &self.url)
    }

    fn poll(&self, not_before: Instant) -> Result<Arc<Refs>, GitError> {
        self.refs.since(not_before, || {
            let mut prefixes = refs::USUAL_PREFIXES.map(String::from).to_vec();
            prefixes.extend(self.state.lock().unusual_prefixes.keys().cloned());
            let outcome = self.origin.poll(&prefixes).map(Arc::new);
            let outcome = outcome.map_err(|cause| GitError::Poll { url: self.url.clone(), cause: root_cause(&*cause) });
            self.polls.fetch_add(1, Relaxed);
            tracing::debug!(url = %self.url, ok = outcome.is_ok(), "polled");
            outcome
        })
    }

    fn fetch(&self, target: Target, asked_by_id: bool, not_before: Instant) -> Fetch {
        let reusable = || {
            let mut state = self.state.lock();
            let fetch = state.fetches.get_mut(&target.peeled)?;
            fetch.last_used = Instant::now();
            fetch.asked_by_id |= asked_by_id;
            let is_sound = fetch.outcome.is_ok() && !fetch.is_damaged();
            (is_sound || fetch.began >= not_before).then(|| fetch.clone())
        };
        one_at_a_time(&self.fetching, reusable, || {
            if self.state.lock().fetches.get(&target.peeled).is_some_and(Fetch::is_damaged) {
                self.origin.start_afresh();
            }
            let began = Instant::now();
            let outcome = self.fetch_from_origin(target);
            let number = self.fetches.load(Relaxed);
            let fetch = Fetch { began, last_used: Instant::now(), number, asked_by_id, outcome };
            let mut state = self.state.lock();
            state.fetches.insert(target.peeled, fetch.clone());
            if number.is_multiple_of(RECENT_FETCHES) || fetch.outcome.is_err() {
                state.forget_old_fetches(number, self.refs.last().and_then(Result::ok));
            }
            fetch
        })
    }

    fn fetch_from_origin(&self, target: Target) -> Outcome {
        let (commit, objects) = self.origin.fetch(target).map_err(|cause| GitError::Fetch {
            url: self.url.clone(),
            commit: target.peeled.to_string(),
            cause: root_cause(&*cause),
        })?;
        self.fetches.fetch_add(1, Relaxed);
        tracing::info!(url = %self.url, commit = %commit.id, "fetched");
        Ok((commit.id, Arc::new(CommitTree::new(commit.tree, objects, self.cached.clone()))))
    }
}

impl State {
    /// A pack's space is freed when the last commit and snapshot that use it are gone.
    fn forget_old_fetches(&mut self, latest: u64, refs: Option<Arc<Refs>>) {
        let tips: HashSet<_> = refs.iter().flat_map(|refs| refs.values()).map(|target| target.peeled).collect();
        self.fetches.retain(|id, fetch| {
            let is_recent = fetch.outcome.is_ok() && latest - fetch.number < RECENT_FETCHES;
            let is_wanted = (fetch.asked_by_id || tips.contains(id)) && fetch.last_used.elapsed() < KEEP_UNUSED;
            is_recent || is_wanted
        });
    }
}

impl Fetch {
    fn is_damaged(&self) -> bool {
        self.outcome.as_ref().is_ok_and(|(_, tree)| tree.is_damaged())
    }
}

impl fmt::Debug for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Repository").field("url", &self.url).finish_non_exhaustive()
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("commit", &self.commit).finish_non_exhaustive()
    }
}
