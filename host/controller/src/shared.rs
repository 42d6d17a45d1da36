//! What all Applications' tasks share.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Weak, atomic::Ordering::Relaxed},
};

use holdfast_api::HOME;
use holdfast_objects::ObjectId;
use holdfast_plan::{Fleet, HashKey};
use holdfast_render::Renderer;
use holdfast_source::Sources;
use holdfast_sync::{Change, Cluster, Fence};
use parking_lot::{Mutex, RwLock};
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc, watch};

use crate::{
    app::App, backlog::Backlog, destination::Destination, events::Events, lease::Shard, seeds::SeedStore,
    tenant::Tenant,
};

/// Watches on the pods of unhealthy workloads. Each is a connection.
const POD_WATCHES: usize = 100;

/// The server of a cluster, one of our objects there, and what happened to it.
pub type ObjectChange = (Arc<str>, ObjectId, Change);

pub struct Shared {
    /// The cluster that the controller runs in, with the controller's own rights.
    pub home: Cluster,
    /// The same, as a place to deploy to.
    pub local: Arc<Destination>,
    pub fence: Arc<Fence>,
    pub shard: Shard,
    pub renderer: Renderer,
    pub sources: Arc<Sources>,
    pub seeds: Arc<SeedStore>,
    pub hash_key: HashKey,
    pub events: Events,
    /// The controller's own namespace.
    pub operator: Arc<Tenant>,
    tenants: Mutex<HashMap<String, Weak<Tenant>>>,
    /// Who holds what in each cluster, by its server.
    fleets: Mutex<HashMap<Arc<str>, Fleet>>,
    /// By UID, those of other shards too.
    pub apps: RwLock<HashMap<Arc<str>, Arc<App>>>,
    /// The inventories' Secrets that exist at start, by UID. After that, each Application's task keeps its own.
    pub found_inventories: Mutex<Option<HashMap<String, Vec<Value>>>>,
    pub object_changes: mpsc::UnboundedSender<ObjectChange>,
    /// Fires when something happens that another Application's guard may be waiting for.
    pub fleet_news: watch::Sender<()>,
    /// Fires when an Application's status changes, for `dependsOn`.
    pub status_news: watch::Sender<()>,
    pub pod_watch_turns: Semaphore,
    pub backlog: Backlog,
}

/// The connection to the controller's own cluster, which is needed before there is a lease.
pub struct Home {
    pub cluster: Cluster,
    pub fence: Arc<Fence>,
    changes: (mpsc::UnboundedSender<ObjectChange>, mpsc::UnboundedReceiver<ObjectChange>),
}

impl Home {
    pub fn connect(config: kube::Config) -> anyhow::Result<Self> {
        let (fence, changes) = (Arc::<Fence>::default(), mpsc::unbounded_channel());
        Ok(Self { cluster: Cluster::new(config, fence.clone(), report_to(&changes.0, ""))?, fence, changes })
    }
}

pub fn report_to(changes: &mpsc::UnboundedSender<ObjectChange>, server: &str) -> impl Fn(&ObjectId, Change) + use<> {
    let (changes, server) = (changes.clone(), Arc::<str>::from(server));
    move |id, change| drop(changes.send((server.clone(), id.clone(), change)))
}

impl Shared {
    pub fn new(home: Home, shard: Shard, hash_key: HashKey, renderer: Renderer, sources: Arc<Sources>) -> Arc<Self> {
        let Home { cluster: home, fence, changes: (object_changes, mut changes) } = home;
        let operator = Tenant::new(HOME, None, &home, &sources);
        let shared = Arc::new(Self {
            local: Destination::own(&home),
            seeds: SeedStore::new(&home),
            events: Events::start(home.clone()),
            tenants: HashMap::from([(HOME.to_owned(), Arc::downgrade(&operator))]).into(),
            found_inventories: Some(HashMap::new()).into(),
            pod_watch_turns: Semaphore::new(POD_WATCHES),
            backlog: <_>::default(),
            fleets: <_>::default(),
            apps: <_>::default(),
            fleet_news: <_>::default(),
            status_news: <_>::default(),
            home,
            fence,
            shard,
            renderer,
            sources,
            hash_key,
            operator,
            object_changes,
        });
        let this = shared.clone();
        tokio::spawn(async move {
            while let Some((server, id, change)) = changes.recv().await {
                this.object_changed(&server, &id, change);
            }
        });
        shared
    }

    pub fn app(&self, uid: &str) -> Option<Arc<App>> {
        self.apps.read().get(uid).cloned()
    }

    pub fn known_tenant(&self, name: &str) -> Option<Arc<Tenant>> {
        self.tenants.lock().get(name)?.upgrade()
    }

    /// It lives, and its namespace is watched, for as long as someone holds it.
    pub fn tenant(self: &Arc<Self>, name: &str) -> Arc<Tenant> {
        let mut tenants = self.tenants.lock();
        tenants.get(name).and_then(Weak::upgrade).unwrap_or_else(|| {
            let tenant = Tenant::new(name, Some(self.operator.clone()), &self.home, &self.sources);
            tenant.follow(self);
            tenants.retain(|_, tenant| tenant.strong_count() > 0);
            tenants.insert(name.to_owned(), Arc::downgrade(&tenant));
            tenant
        })
    }

    /// The tenants that may use something of this one's: itself, or for the operator everyone.
    pub fn users_of(&self, owner: &Tenant) -> Vec<Arc<Tenant>> {
        let tenants = self.tenants.lock();
        tenants
            .iter()
            .filter(|(name, _)| owner.operator.is_none() || **name == owner.name)
            .filter_map(|(_, tenant)| tenant.upgrade())
            .collect()
    }

    pub fn wake_users_of(&self, owner: &Tenant) {
        self.users_of(owner).iter().for_each(|tenant| tenant.apps.read().values().for_each(|app| app.wake()));
    }

    pub fn wake_where(&self, test: impl Fn(&App) -> bool) {
        self.apps.read().values().filter(|app| test(app)).for_each(|app| app.wake());
    }

    pub fn plugins_changed(&self, owner: &Tenant) {
        owner.plugin_changes.fetch_add(1, Relaxed);
        self.wake_users_of(owner);
    }

    /// Reads the table of who holds what in the cluster that an Application's objects are in.
    pub fn fleet<T>(&self, app: &App, read: impl FnOnce(&mut Fleet) -> T) -> T {
        let (server, mut fleets) = (app.server(), self.fleets.lock());
        let fleet = fleets.entry(server.clone()).or_default();
        let result = read(fleet);
        if fleet.is_empty() {
            fleets.remove(&server);
        }
        result
    }

    /// Changes that table, and wakes those whom that concerns.
    pub fn change_fleet(&self, app: &App, change: impl FnOnce(&mut Fleet) -> BTreeSet<Arc<str>>) {
        self.fleet(app, change).iter().filter_map(|uid| self.app(uid)).for_each(|app| app.wake());
    }

    pub fn inventory(&self, app: &App) -> Arc<holdfast_plan::Inventory> {
        self.fleet(app, |fleet| fleet.inventory(&app.uid).cloned().unwrap_or_default())
    }

    /// Shows an Application's inventory to the others in the cluster that it names.
    pub fn set_inventory(&self, app: &App, inventory: &Arc<holdfast_plan::Inventory>) {
        if *app.server() != *inventory.server {
            self.change_fleet(app, |fleet| fleet.remove(&app.uid));
            app.move_to(&inventory.server);
        }
        self.change_fleet(app, |fleet| {
            fleet.join(&app.uid, &app.tenant.name);
            fleet.set_inventory(&app.uid, inventory.clone())
        });
    }

    fn object_changed(&self, server: &str, id: &ObjectId, change: Change) {
        let concerned = self.fleets.lock().get(server).map(|fleet| [fleet.holders(id), fleet.claimants(id)].concat());
        for app in concerned.iter().flatten().filter_map(|uid| self.app(uid)) {
            if app.looked_up.note_change(id)
                || change == Change::Relevant
                || !app.definition().spec.health_checks.is_empty()
            {
                app.wake();
            }
        }
    }
}
