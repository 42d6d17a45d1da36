//! Follows git revisions, charts and files. However many Applications use one, there is one task, and they share its polls.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use futures::future::try_join_all;
use holdfast_api::Source;
use holdfast_objects::{Reason, Refusal};
use holdfast_render::{Remote, with_refs};
use holdfast_source::{Fetcher, Provenance, SharedTree, Sources};
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use crate::credentials::{self, RepositorySecret};

/// A remote that fails is asked again at least this often.
const RETRY: Duration = Duration::from_secs(15);

/// How often repositories that nothing uses are dropped.
const SWEEP: Duration = Duration::from_secs(6 * 3600);

pub struct Feeds {
    sources: Arc<Sources>,
    /// By the Secret's name.
    secrets: Arc<RwLock<BTreeMap<String, RepositorySecret>>>,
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
}

#[derive(Clone)]
pub struct Head {
    pub snapshot: Result<Checkout, Refusal>,
    /// The latest poll that saw it began at this time or later.
    pub since: Instant,
    /// A poll that begins after this time sees this commit or a newer one.
    pub found: Instant,
}

impl Head {
    pub fn commit(&self) -> Result<&str, &Refusal> {
        self.snapshot.as_ref().map(|snapshot| snapshot.commit.as_str())
    }
}

impl Feeds {
    pub fn new(sources: Arc<Sources>) -> Arc<Self> {
        let feeds = Arc::new(Self { sources, secrets: <_>::default(), feeds: <_>::default() });
        let this = feeds.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP).await;
                this.sources.forget_unused();
                this.feeds.lock().retain(|_, feed| feed.strong_count() > 0);
            }
        });
        feeds
    }

    /// The feed runs for as long as someone holds it.
    pub fn follow(self: &Arc<Self>, subject: Subject, interval: Duration) -> Arc<Feed> {
        let mut feeds = self.feeds.lock();
        let slot = feeds.entry((subject.clone(), interval)).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let feed = Arc::new(Feed { feeds: self.clone(), subject, polling: <_>::default(), latest: <_>::default() });
            *slot = Arc::downgrade(&feed);
            tokio::spawn(keep_polling(slot.clone(), interval));
            feed
        })
    }

    /// Sets or removes a Secret's credentials, and tries them at once where a poll has failed.
    pub fn set_secret(&self, name: &str, secret: Option<RepositorySecret>) {
        let Some(secret) = secret else { return drop(self.secrets.write().remove(name)) };
        self.secrets.write().insert(name.to_owned(), secret);
        for feed in self.feeds.lock().values().filter_map(Weak::upgrade).filter(|feed| feed.has_failed()) {
            tokio::spawn(async move { drop(feed.head(Some(Instant::now())).await) });
        }
    }

    /// Its calls block.
    pub fn fetcher(&self) -> Fetcher {
        let secrets = self.secrets.clone();
        self.sources.fetcher(move |url| credentials::choose(secrets.read().values(), url))
    }

    pub async fn snapshot(&self, subject: &Subject, not_before: Instant) -> Result<Checkout, Refusal> {
        let fetch = |(remote, _): &(Remote, _)| {
            let (fetcher, remote, found_in) = (self.fetcher(), remote.clone(), subject.found_in.clone());
            let work = move |found_in: &Option<String>| {
                remote.fetch(
                    &fetcher,
                    found_in.as_deref().map_or(Provenance::Operator, Provenance::ContentOf),
                    not_before,
                )
            };
            async move { tokio::task::spawn_blocking(move || work(&found_in)).await.map_err(|why| why.to_string())? }
        };
        let parts = try_join_all(subject.parts.iter().map(fetch))
            .await
            .map_err(|why| Reason::SourceUnavailable.because(why))?;
        let named: Vec<_> =
            subject.parts.iter().zip(&parts).map(|((_, name), part)| (name.as_deref(), part.tree.clone())).collect();
        let commit = parts.iter().map(|part| part.commit.as_str()).collect::<Vec<_>>().join(",");
        Ok(Checkout { commit, trees: with_refs(&named).into() })
    }
}

impl Feed {
    /// Returns once the latest poll has given something other than this commit or error.
    pub async fn moved_from(&self, seen: Result<&str, &Refusal>) {
        let _ = self.latest.subscribe().wait_for(|head| head.as_ref().is_some_and(|head| head.commit() != seen)).await;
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
            let head = Head { snapshot, since: asked, found: Instant::now() };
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

async fn keep_polling(feed: Weak<Feed>, interval: Duration) {
    let mut last = Instant::now();
    loop {
        tokio::time::sleep(interval.saturating_sub(last.elapsed()).min(RETRY)).await;
        let Some(feed) = feed.upgrade() else { return };
        if feed.has_failed() {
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
