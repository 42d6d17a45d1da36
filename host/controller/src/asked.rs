//! The controller's answers to what a render asks beyond its sources, and a record of what must then be followed.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use holdfast_manifest::split_api_version;
use holdfast_objects::ObjectId;
use holdfast_plan::short_digest;
use holdfast_render::{Live, Lookup, Remote, Remotes, Seed, Seeds};
use holdfast_source::Snapshot;
use holdfast_sync::{Cluster, Discovered};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Handle;

use crate::{
    app::LookedUp,
    feed::{Feed, Feeds, Head, Subject},
    seeds::SeedStore,
    shared::Shared,
};

/// One render's.
pub struct Asked {
    runtime: Handle,
    cluster: Cluster,
    pub discovered: Arc<Discovered>,
    feeds: Arc<Feeds>,
    seeds: Arc<SeedStore>,
    app_name: String,
    interval: Duration,
    /// How recent the look at a remote must be.
    not_before: Option<Instant>,
    looked_up: Arc<LookedUp>,
    /// How often the objects that the Application looks up had changed when the render began.
    lookup_changes: u64,
    pub record: Mutex<Record>,
}

#[derive(Default)]
pub struct Record {
    pub remotes: Vec<(Arc<Feed>, Head)>,
    /// With an empty name for a list. Each has its collection's path, and the [`versions`] that were read.
    pub lookups: BTreeMap<ObjectId, (String, u64)>,
    pub seed: Option<Seed>,
}

/// Changes when any of the objects does.
pub fn versions(objects: &[Value]) -> u64 {
    let mut versions: Vec<_> = objects.iter().map(|object| object["metadata"]["resourceVersion"].as_str()).collect();
    versions.sort_unstable();
    short_digest(&versions)
}

impl Asked {
    pub fn new(shared: &Shared, app: &crate::app::App, cluster: &Cluster, not_before: Option<Instant>) -> Arc<Self> {
        Arc::new(Self {
            runtime: Handle::current(),
            cluster: cluster.clone(),
            discovered: cluster.discovered(),
            feeds: app.tenant.feeds.clone(),
            seeds: shared.seeds.clone(),
            app_name: app.qualified_name(),
            interval: app.definition().spec.interval(),
            not_before,
            lookup_changes: app.looked_up.changes.load(Relaxed),
            looked_up: app.looked_up.clone(),
            record: Mutex::default(),
        })
    }

    /// Whether any answer is known to be another by now.
    pub fn is_stale(&self) -> bool {
        let record = self.record.lock();
        record.remotes.iter().any(|(feed, head)| feed.has_moved_from(head))
            || (!record.lookups.is_empty() && self.looked_up.changes.load(Relaxed) != self.lookup_changes)
            || record.seed.is_some_and(|seed| self.seeds.known(&self.app_name) != Some(seed))
    }

    /// Whether any answer could be another with nobody knowing yet.
    pub fn may_be_stale(&self) -> bool {
        let record = self.record.lock();
        !record.remotes.is_empty() || !record.lookups.is_empty()
    }
}

/// For the plugins of one source.
pub struct RemotesOf(pub Arc<Asked>, pub String);

impl Remotes for RemotesOf {
    fn fetch(&self, remote: &Remote) -> Result<Snapshot, String> {
        let Self(asked, repository) = self;
        let feed = asked.feeds.follow(Subject::found_in(repository, remote), asked.interval);
        let mut record = asked.record.lock();
        // The guard's second render must see what the first did.
        let known = record.remotes.iter().find(|(known, _)| Arc::ptr_eq(known, &feed)).map(|(_, head)| head.clone());
        let head = known.unwrap_or_else(|| {
            let head =
                parking_lot::MutexGuard::unlocked(&mut record, || asked.runtime.block_on(feed.head(asked.not_before)));
            record.remotes.push((feed, head.clone()));
            head
        });
        let checkout = head.snapshot.map_err(|refusal| refusal.message)?;
        Ok(Snapshot { commit: checkout.commit, floats: true, tree: checkout.trees[0].clone() })
    }
}

impl Live for Asked {
    fn is_namespaced(&self, api_version: &str, kind: &str) -> Result<Option<bool>, String> {
        self.discovered.is_namespaced(split_api_version(api_version), kind)
    }

    fn read(&self, lookup: &Lookup) -> Result<Vec<Value>, String> {
        let id = lookup.id();
        self.looked_up.ids.lock().insert(id.clone());
        let objects = self.runtime.block_on(self.cluster.look_up(&lookup.api_version, &id))?;
        let collection = self.cluster.path_in(&lookup.api_version, &ObjectId { name: "".into(), ..id.clone() });
        let collection = collection.map_err(|why| why.to_string())?;
        self.record.lock().lookups.entry(id).or_insert((collection, versions(&objects)));
        Ok(objects)
    }
}

impl Seeds for Asked {
    fn seed(&self) -> Result<Seed, String> {
        let known = self.record.lock().seed;
        let seed = known.map_or_else(|| self.runtime.block_on(self.seeds.get(&self.app_name)), Ok)?;
        Ok(*self.record.lock().seed.get_or_insert(seed))
    }
}
