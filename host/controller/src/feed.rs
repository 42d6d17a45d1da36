//! Follows revisions in git. However many Applications use one, there is one task, and they share its polls.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use holdfast_api::Source;
use holdfast_objects::{Reason, Refusal};
use holdfast_source::{Remote, Repositories, Snapshot};
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use crate::credentials::{self, RepositorySecret};

/// A remote that fails is asked again at least this often.
const RETRY: Duration = Duration::from_secs(15);

/// How often repositories that nothing uses are dropped.
const SWEEP: Duration = Duration::from_secs(6 * 3600);

pub struct Feeds {
    repositories: Repositories,
    /// By the Secret's name.
    secrets: RwLock<BTreeMap<String, RepositorySecret>>,
    feeds: Mutex<HashMap<(String, String, Duration), Weak<Feed>>>,
}

pub struct Feed {
    feeds: Arc<Feeds>,
    url: String,
    revision: String,
    polling: tokio::sync::Mutex<()>,
    /// Notifies only of a new commit or a new error.
    latest: watch::Sender<Option<Head>>,
}

#[derive(Clone)]
pub struct Head {
    pub snapshot: Result<Snapshot, Refusal>,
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
    pub fn new(dir: PathBuf) -> Arc<Self> {
        let feeds =
            Arc::new(Self { repositories: Repositories::new(dir), secrets: <_>::default(), feeds: <_>::default() });
        let this = feeds.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP).await;
                this.repositories.forget_unused();
                this.feeds.lock().retain(|_, feed| feed.strong_count() > 0);
            }
        });
        feeds
    }

    /// The feed runs for as long as someone holds it.
    pub fn follow(self: &Arc<Self>, source: &Source, interval: Duration) -> Arc<Feed> {
        let (url, revision) = (source.repo_url.clone(), source.target_revision.clone());
        let mut feeds = self.feeds.lock();
        let slot = feeds.entry((url.clone(), revision.clone(), interval)).or_default();
        slot.upgrade().unwrap_or_else(|| {
            let feed =
                Arc::new(Feed { feeds: self.clone(), url, revision, polling: <_>::default(), latest: <_>::default() });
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

    pub async fn snapshot(
        self: &Arc<Self>,
        url: &str,
        revision: &str,
        not_before: Instant,
    ) -> Result<Snapshot, Refusal> {
        let remote =
            Remote { url: url.to_owned(), credentials: credentials::choose(self.secrets.read().values(), url) };
        let (this, revision) = (self.clone(), revision.to_owned());
        let fetch =
            tokio::task::spawn_blocking(move || this.repositories.get(&remote)?.snapshot(&revision, not_before));
        fetch
            .await
            .map_err(|why| Reason::SourceUnavailable.because(why))?
            .map_err(|why| Reason::SourceUnavailable.because(why))
    }
}

impl Feed {
    pub fn changes(&self) -> watch::Receiver<Option<Head>> {
        self.latest.subscribe()
    }

    /// What the revision pointed to at some time after `not_before`; without one, whenever it was last looked at.
    pub async fn head(&self, not_before: Option<Instant>) -> Head {
        if let Some(head) = self.known(not_before) {
            return head;
        }
        let _alone = self.polling.lock().await;
        if self.known(not_before).is_none() {
            let asked = not_before.unwrap_or_else(Instant::now);
            let snapshot = self.feeds.snapshot(&self.url, &self.revision, asked).await;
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
