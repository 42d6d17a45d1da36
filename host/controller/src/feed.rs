//! Follows git revisions, charts and files. However many Applications use one, there is one task, and they share its polls.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use holdfast_api::Source;
use holdfast_objects::{Reason, Refusal};
use holdfast_render::{Remote, Touched, with_refs};
use holdfast_source::{Fetcher, Provenance, SharedTree, Sources, changed_paths};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};
use tracing::Instrument;

use crate::{
    credentials::{self, RepositorySecret},
    metrics::{self, Queue},
};

/// A remote that fails is asked again at least this often.
const RETRY: Duration = Duration::from_secs(15);

/// Between one feed's polls for webhooks. A push that arrives meanwhile is seen by the next.
const PUSH_PAUSE: Duration = Duration::from_secs(1);

/// Polls and fetches at once. Each takes a thread, which a dead remote keeps for a while.
const OPERATORS_FETCHES: usize = 128;
const TENANTS_FETCHES: usize = 16;

/// By the Secret's name.
type Logins = Arc<RwLock<BTreeMap<String, RepositorySecret>>>;

/// One tenant's.
pub struct Feeds {
    tenant: String,
    sources: Arc<Sources>,
    logins: Logins,
    /// The operator's, unless these are.
    operators_logins: Option<Logins>,
    turns: Arc<Semaphore>,
    feeds: Mutex<HashMap<(Subject, Duration), Weak<Feed>>>,
}

/// What a feed follows: an Application's sources, or one remote that a plugin asked for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Subject {
    /// Each with its `ref`.
    parts: Vec<(Remote, Option<String>)>,
    /// The repository whose contents named it.
    found_in: Option<String>,
}

/// A subject at one time.
#[derive(Clone)]
pub struct Checkout {
    /// One for each part, joined by commas.
    pub commit: String,
    pub trees: Arc<[SharedTree]>,
    /// The same without each other's files.
    parts: Arc<[SharedTree]>,
}

impl Subject {
    pub fn latest(sources: &[Source]) -> Self {
        Self::of(sources.iter().map(|source| (source, source.target_revision.as_str())))
    }

    /// `commit` is a [`Checkout`]'s.
    pub fn at(sources: &[Source], commit: &str) -> Self {
        Self::of(sources.iter().zip(commit.split(',')))
    }

    pub fn found_in(url: &str, remote: &Remote) -> Self {
        Self { parts: vec![(remote.clone(), None)], found_in: Some(url.to_owned()) }
    }

    fn of<'a>(sources: impl Iterator<Item = (&'a Source, &'a str)>) -> Self {
        Self {
            parts: sources.map(|(source, revision)| (Remote::of(source, revision), source.r#ref.clone())).collect(),
            found_in: None,
        }
    }
}

pub struct Feed {
    feeds: Arc<Feeds>,
    subject: Subject,
    polling: tokio::sync::Mutex<()>,
    /// Notifies only of a new commit or a new error.
    latest: watch::Sender<Option<Head>>,
    /// When a webhook last said that the subject has changed.
    pushed: watch::Sender<Instant>,
}

#[derive(Clone)]
pub struct Head {
    pub snapshot: Result<Checkout, Refusal>,
    /// The latest poll that saw it began at this time or later.
    pub since: Instant,
    /// A poll that begins after this time sees this commit or a newer one.
    pub found: Instant,
    /// How it differs from the head before it, if that is known.
    pub step: Option<Arc<Step>>,
}

pub struct Step {
    pub from: String,
    pub touched: Touched,
}

impl Step {
    async fn between(before: Checkout, now: Checkout) -> Option<Arc<Self>> {
        let compare = move || {
            let commits = before.commit.split(',').zip(now.commit.split(','));
            let moved = before.parts.iter().zip(&*now.parts).zip(commits).filter(|(_, (was, is))| was != is);
            let paths: Vec<_> = moved.map(|((was, is), _)| changed_paths(&**was, &**is)).collect::<Option<_>>()?;
            Some(Arc::new(Self { touched: paths.into_iter().flatten().collect(), from: before.commit }))
        };
        tokio::task::spawn_blocking(compare).await.ok()?
    }
}

impl Head {
    pub fn commit(&self) -> Result<&str, &Refusal> {
        self.snapshot.as_ref().map(|snapshot| snapshot.commit.as_str())
    }
}

impl Feeds {
    pub fn new(tenant: &str, operator: Option<&Self>, sources: Arc<Sources>) -> Arc<Self> {
        Arc::new(Self {
            tenant: tenant.to_owned(),
            sources,
            logins: <_>::default(),
            operators_logins: operator.map(|operator| operator.logins.clone()),
            turns: Semaphore::new(if operator.is_some() { TENANTS_FETCHES } else { OPERATORS_FETCHES }).into(),
            feeds: <_>::default(),
        })
    }

    /// The feed runs for as long as someone holds it.
    pub fn follow(self: &Arc<Self>, subject: Subject, interval: Duration) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        if feeds.len() == feeds.capacity() {
            feeds.retain(|_, feed| feed.strong_count() > 0);
        }
        let slot = feeds.entry((subject.clone(), interval)).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let (pushed, pushes) = watch::channel(Instant::now());
            let feed = Arc::new(Feed {
                feeds: self.clone(),
                subject,
                polling: <_>::default(),
                latest: <_>::default(),
                pushed,
            });
            *slot = Arc::downgrade(&feed);
            tokio::spawn(keep_polling(slot.clone(), interval, pushes));
            feed
        })
    }

    /// Sets or removes a Secret's credentials. Returns whether there are new ones to try.
    pub fn set_secret(&self, name: &str, secret: Option<RepositorySecret>) -> bool {
        let mut logins = self.logins.write();
        logins.remove(name);
        secret.map(|secret| logins.insert(name.to_owned(), secret)).is_some()
    }

    pub fn retry_failed(&self) {
        for feed in self.feeds.lock().values().filter_map(Weak::upgrade).filter(|feed| feed.has_failed()) {
            tokio::spawn(async move { drop(feed.head(Some(Instant::now())).await) });
        }
    }

    pub fn poll_where(&self, is_pushed: impl Fn(&Remote) -> bool, heard: Instant) {
        for feed in self.feeds.lock().values().filter_map(Weak::upgrade) {
            if feed.subject.parts.iter().any(|(remote, _)| is_pushed(remote)) {
                feed.pushed.send_replace(heard);
            }
        }
    }

    /// Runs blocking work with the tenant's credentials, on one of its turns. `found_in` is the repository whose
    /// contents named the URL, if one did. Only the operator's URLs are beyond the outbound policy.
    pub async fn fetch<T: Send + 'static>(
        &self,
        found_in: Option<String>,
        work: impl FnOnce(&Fetcher, Provenance<'_>) -> Result<T, String> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (tenant, own, operators) = (self.tenant.clone(), self.logins.clone(), self.operators_logins.clone());
        let is_operators = operators.is_none();
        let fetcher = self.sources.fetcher(move |url| {
            let own = credentials::choose(own.read().values(), url);
            let shared = |logins: &Logins| {
                credentials::choose(logins.read().values().filter(|it| it.shared_with.includes(&tenant)), url)
            };
            operators.as_ref().filter(|_| own.is_empty()).map_or(own, shared)
        });
        let turn = metrics::queued(Queue::Fetch, self.turns.clone().acquire_owned()).await;
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(
                &fetcher,
                if is_operators {
                    found_in.as_deref().map_or(Provenance::Operator, Provenance::ContentOf)
                } else {
                    Provenance::Content
                },
            )
        });
        done.await.map_err(|why| why.to_string()).flatten().map_err(|why| Reason::SourceUnavailable.because(why))
    }

    pub async fn snapshot(&self, subject: &Subject, not_before: Instant) -> Result<Checkout, Refusal> {
        let fetch = |(remote, _): (Remote, _)| {
            self.fetch(subject.found_in.clone(), move |fetcher, provenance| {
                remote.fetch(fetcher, provenance, not_before)
            })
        };
        let parts =
            try_join_all(subject.parts.iter().cloned().map(fetch)).instrument(tracing::info_span!("fetch")).await?;
        let named: Vec<_> =
            subject.parts.iter().zip(&parts).map(|((_, name), part)| (name.as_deref(), part.tree.clone())).collect();
        let commit = parts.iter().map(|part| part.commit.as_str()).collect::<Vec<_>>().join(",");
        Ok(Checkout {
            commit,
            trees: with_refs(&named).into(),
            parts: parts.into_iter().map(|part| part.tree).collect(),
        })
    }
}

impl Feed {
    /// Returns once the latest poll has given something other than this commit or error.
    pub async fn moved_from(&self, seen: Result<&str, &Refusal>) -> Head {
        let mut heads = self.latest.subscribe();
        let head = heads.wait_for(|head| head.as_ref().is_some_and(|head| head.commit() != seen)).await;
        head.ok().and_then(|head| head.clone()).expect("we hold the sender, and waited for a head")
    }

    pub fn has_moved_from(&self, seen: &Head) -> bool {
        self.known(None).is_some_and(|head| head.commit() != seen.commit())
    }

    /// What the revision pointed to at some time after `not_before`; without one, whenever it was last looked at.
    pub async fn head(&self, not_before: Option<Instant>) -> Head {
        if let Some(head) = self.known(not_before) {
            return head;
        }
        let _alone = self.polling.lock().await;
        if self.known(not_before).is_none() {
            let asked = not_before.unwrap_or_else(Instant::now);
            let snapshot = self.feeds.snapshot(&self.subject, asked).await;
            let step = match (self.known(None).map(|head| head.snapshot), &snapshot) {
                (Some(Ok(before)), Ok(now)) if before.commit != now.commit => Step::between(before, now.clone()).await,
                _ => None,
            };
            let head = Head { snapshot, since: asked, found: Instant::now(), step };
            self.latest.send_if_modified(|latest| {
                let known = latest.as_mut().filter(|known| known.commit() == head.commit());
                let is_news = known.map(|known| known.since = asked).is_none();
                is_news.then(|| *latest = Some(head)).is_some()
            });
        }
        self.latest.borrow().clone().expect("there has been a poll")
    }

    fn known(&self, not_before: Option<Instant>) -> Option<Head> {
        self.latest.borrow().clone().filter(|head| not_before.is_none_or(|time| time <= head.since))
    }

    fn has_failed(&self) -> bool {
        self.latest.borrow().as_ref().is_some_and(|head| head.snapshot.is_err())
    }
}

async fn keep_polling(feed: Weak<Feed>, interval: Duration, mut pushes: watch::Receiver<Instant>) {
    let mut last = Instant::now();
    loop {
        let pushed = tokio::time::timeout(interval.saturating_sub(last.elapsed()).min(RETRY), pushes.changed()).await;
        let Some(feed) = feed.upgrade() else { return };
        if pushed.is_ok() {
            let heard = *pushes.borrow_and_update();
            feed.head(Some(heard)).await;
            tokio::time::sleep(PUSH_PAUSE).await;
            continue;
        } else if feed.has_failed() {
            feed.head(Some(Instant::now())).await;
        } else if last.elapsed() >= interval {
            // A poll that another revision of the repository made since our last one will do.
            feed.head(Some(last)).await;
        } else {
            continue;
        }
        last = Instant::now();
    }
}
