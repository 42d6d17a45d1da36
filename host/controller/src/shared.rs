//! What all Applications' tasks share.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use holdfast_api::Approval;
use holdfast_objects::ObjectId;
use holdfast_plan::{Fleet, HashKey};
use holdfast_render::{ConfigMaps, Renderer};
use holdfast_source::{Policy, Sources};
use holdfast_sync::{Change, Cluster};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};

use crate::{
    RENDERS_AT_ONCE, app::App, events::Events, feed::Feeds, plugins::Loaders, seeds::SeedStore, stores::Stores,
};

/// Passes at once. They share the same few connections, so more would only take memory.
const PASSES_AT_ONCE: usize = 64;

/// Watches on the pods of unhealthy workloads. Each is a connection.
const POD_WATCHES: usize = 100;

pub struct Shared {
    pub cluster: Arc<Cluster>,
    pub renderer: Renderer,
    pub feeds: Arc<Feeds>,
    pub stores: Arc<Stores>,
    pub seeds: Arc<SeedStore>,
    pub plugin_loaders: Loaders,
    /// Set before any Application's task begins.
    pub hash_key: OnceLock<HashKey>,
    pub events: Events,
    pub fleet: Mutex<Fleet>,
    /// By UID.
    pub apps: RwLock<HashMap<Arc<str>, Arc<App>>>,
    /// Those in the controller's namespace, by name.
    pub names: RwLock<HashMap<String, Arc<App>>>,
    /// Child Applications that are rendered and not yet applied, by name.
    pub prospects: Mutex<HashMap<String, Weak<App>>>,
    pub config_maps: RwLock<ConfigMaps>,
    /// Those that have not been used and have not lapsed, by name.
    pub approvals: RwLock<HashMap<String, Approval>>,
    /// Counts changes to Plugins and to the plugin folder.
    pub plugin_changes: AtomicU64,
    /// Fires when something happens that another Application's guard may be waiting for.
    pub fleet_news: watch::Sender<()>,
    /// Fires when an Application's status changes, for `dependsOn`.
    pub status_news: watch::Sender<()>,
    pub render_turns: Arc<Semaphore>,
    pub pass_turns: Semaphore,
    pub pod_watch_turns: Semaphore,
}

impl Shared {
    pub fn new(kube: kube::Config, render: holdfast_render::Options, policy: Policy) -> anyhow::Result<Arc<Self>> {
        let (sender, mut changes) = tokio::sync::mpsc::unbounded_channel();
        let cluster = Arc::new(Cluster::new(kube, move |id, change| drop(sender.send((id.clone(), change))))?);
        let sources = Sources::new(render.cache_dir.clone().unwrap_or_else(std::env::temp_dir).join("sources"), policy);
        let shared = Arc::new(Self {
            events: Events::start(cluster.clone()),
            stores: Stores::new(cluster.client()),
            seeds: SeedStore::new(&cluster),
            plugin_loaders: <_>::default(),
            hash_key: OnceLock::new(),
            cluster,
            renderer: Renderer::new(render),
            feeds: Feeds::new(sources),
            fleet: <_>::default(),
            apps: <_>::default(),
            names: <_>::default(),
            prospects: <_>::default(),
            config_maps: <_>::default(),
            approvals: <_>::default(),
            plugin_changes: <_>::default(),
            fleet_news: <_>::default(),
            status_news: <_>::default(),
            render_turns: Arc::new(Semaphore::new(RENDERS_AT_ONCE as usize)),
            pass_turns: Semaphore::new(PASSES_AT_ONCE),
            pod_watch_turns: Semaphore::new(POD_WATCHES),
        });
        let this = shared.clone();
        tokio::spawn(async move {
            while let Some((id, change)) = changes.recv().await {
                this.object_changed(&id, change);
            }
        });
        Ok(shared)
    }

    pub fn app(&self, uid: &str) -> Option<Arc<App>> {
        self.apps.read().get(uid).cloned()
    }

    pub fn named(&self, name: &str) -> Option<Arc<App>> {
        self.names.read().get(name).cloned()
    }

    /// Changes the table of who holds what, and wakes those whom that concerns.
    pub fn change_fleet(&self, change: impl FnOnce(&mut Fleet) -> BTreeSet<Arc<str>>) {
        let affected = change(&mut self.fleet.lock());
        affected.iter().filter_map(|uid| self.app(uid)).for_each(|app| app.wake());
    }

    pub fn wake_where(&self, test: impl Fn(&App) -> bool) {
        self.apps.read().values().filter(|app| test(app)).for_each(|app| app.wake());
    }

    pub fn plugins_changed(&self) {
        self.plugin_changes.fetch_add(1, Relaxed);
        self.wake_where(|_| true);
    }

    fn object_changed(&self, id: &ObjectId, change: Change) {
        let concerned = {
            let fleet = self.fleet.lock();
            [fleet.holders(id), fleet.claimants(id)].concat()
        };
        for app in concerned.iter().filter_map(|uid| self.app(uid)) {
            if app.looked_up.note_change(id)
                || change == Change::Relevant
                || !app.definition().spec.health_checks.is_empty()
            {
                app.wake();
            }
        }
    }
}
