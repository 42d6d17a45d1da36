//! One namespace: what its Applications may use, and their share of the controller.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak, atomic::AtomicU64},
};

use holdfast_api::{Approval, HOME, Source};
use holdfast_plan::{INVENTORY_PREFIX, SEED_PREFIX};
use holdfast_render::ConfigMaps;
use holdfast_source::Sources;
use holdfast_sync::{Cluster, INVENTORY_LABEL};
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, core::ObjectMeta};
use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};

use crate::{
    RENDERS_AT_ONCE, app::App, cluster_secret::ClusterSecret, credentials::RepositorySecret, feed::Feeds,
    plugins::Loaders, seeds::SeedStore, shared::Shared, stores::Stores, survey::Censuses, watch::Watches,
};

/// A quarter of the operator's share, so that it takes many tenants to fill the sandbox.
const TENANTS_RENDERS_AT_ONCE: u32 = RENDERS_AT_ONCE / 4;

pub struct Tenant {
    pub name: String,
    /// The controller's own namespace, unless this is it.
    pub operator: Option<Arc<Tenant>>,
    pub feeds: Arc<Feeds>,
    pub stores: Arc<Stores>,
    pub plugins: Loaders,
    /// Counts changes to its Plugins, and for the operator to the plugin folder.
    pub plugin_changes: AtomicU64,
    /// By the Secret's name.
    pub clusters: RwLock<BTreeMap<String, Arc<ClusterSecret>>>,
    pub config_maps: RwLock<ConfigMaps>,
    /// Those that have not been used and have not lapsed, by name.
    pub approvals: RwLock<HashMap<String, Approval>>,
    /// Its Applications, by name.
    pub apps: RwLock<HashMap<String, Arc<App>>>,
    /// Child Applications that are rendered and not yet applied, by name.
    pub prospects: Mutex<HashMap<String, Weak<App>>>,
    pub censuses: Censuses,
    pub render_turns: Arc<Semaphore>,
    watches: Mutex<Watches>,
    is_listed: watch::Sender<bool>,
}

impl Tenant {
    pub fn new(name: &str, operator: Option<Arc<Self>>, home: &Cluster, sources: &Arc<Sources>) -> Arc<Self> {
        let turns = if operator.is_some() { TENANTS_RENDERS_AT_ONCE } else { RENDERS_AT_ONCE };
        Arc::new(Self {
            name: name.to_owned(),
            feeds: Feeds::new(name, operator.as_ref().map(|operator| &*operator.feeds), sources.clone()),
            stores: Stores::new(
                name,
                operator.as_ref().map(|operator| operator.stores.clone()),
                home.client(),
                sources.policy().clone(),
            ),
            operator,
            plugins: <_>::default(),
            plugin_changes: <_>::default(),
            clusters: <_>::default(),
            config_maps: <_>::default(),
            approvals: <_>::default(),
            apps: <_>::default(),
            prospects: <_>::default(),
            censuses: <_>::default(),
            render_turns: Arc::new(Semaphore::new(turns as usize)),
            watches: <_>::default(),
            is_listed: <_>::default(),
        })
    }

    /// Starts the watches on its Secrets and ConfigMaps. They end with it.
    pub fn follow(self: &Arc<Self>, shared: &Arc<Shared>) {
        let (client, mut watches) = (shared.home.client(), self.watches.lock());
        let secrets =
            watches.follow(Api::namespaced(client.clone(), &self.name), self.while_alive(shared, Self::secret_changed));
        let config_maps =
            watches.follow(Api::namespaced(client, &self.name), self.while_alive(shared, Self::config_map_changed));
        let is_listed = self.is_listed.clone();
        tokio::spawn(async move {
            tokio::join!(secrets, config_maps);
            is_listed.send_replace(true);
        });
    }

    /// Returns once its Secrets and ConfigMaps are known. Until then one would pass for absent.
    pub async fn listed(&self) {
        let _ = self.is_listed.subscribe().wait_for(|is_listed| *is_listed).await;
    }

    pub fn app(&self, name: &str) -> Option<Arc<App>> {
        self.apps.read().get(name).cloned()
    }

    fn while_alive<K: 'static>(
        self: &Arc<Self>,
        shared: &Arc<Shared>,
        changed: fn(&Self, &Arc<Shared>, &ObjectMeta, Option<&K>),
    ) -> impl FnMut(&ObjectMeta, Option<&K>) + use<K> {
        let (tenant, shared) = (Arc::downgrade(self), shared.clone());
        move |metadata, object| {
            tenant.upgrade().into_iter().for_each(|tenant| changed(&tenant, &shared, metadata, object))
        }
    }

    fn secret_changed(&self, shared: &Arc<Shared>, metadata: &ObjectMeta, secret: Option<&Secret>) {
        let name = metadata.name.as_deref().unwrap_or_default();
        // What looks like an inventory or a seed in any other namespace is a tenant's forgery.
        if self.name == HOME {
            if let Some(uid) = metadata.labels.as_ref().and_then(|labels| labels.get(INVENTORY_LABEL)) {
                return inventory_changed(shared, uid, metadata, secret);
            } else if let Some(owner) = name.strip_prefix(SEED_PREFIX) {
                shared.seeds.set(name, secret);
                // A name that was too long is a hash, which only a search can match.
                return match owner.split_once('.') {
                    Some((tenant, app)) => {
                        shared.known_tenant(tenant).and_then(|it| it.app(app)).iter().for_each(|app| app.wake())
                    }
                    None => shared.wake_where(|app| SeedStore::is_for(name, &app.qualified_name())),
                };
            }
        }
        if self.feeds.set_secret(name, secret.and_then(RepositorySecret::of)) {
            shared.users_of(self).iter().for_each(|tenant| tenant.feeds.retry_failed());
        }
        let cluster = secret.and_then(|secret| ClusterSecret::of(secret, self.operator.is_some()));
        let is_credential = cluster.is_some() || secret.and_then(RepositorySecret::of).is_some();
        if self.set_cluster(name, cluster) | self.stores.set_secret(name, secret.filter(|_| !is_credential)) {
            shared.wake_users_of(self);
        }
    }

    /// Returns whether anything changed.
    fn set_cluster(&self, name: &str, cluster: Option<ClusterSecret>) -> bool {
        let mut clusters = self.clusters.write();
        match cluster {
            Some(cluster) if clusters.get(name).is_some_and(|known| known.is_same_as(&cluster)) => false,
            Some(cluster) => {
                clusters.insert(name.to_owned(), cluster.into());
                true
            }
            None => clusters.remove(name).is_some(),
        }
    }

    fn config_map_changed(&self, _: &Arc<Shared>, metadata: &ObjectMeta, object: Option<&ConfigMap>) {
        let (name, data) =
            (metadata.name.clone().unwrap_or_default(), object.map(|object| object.data.clone().unwrap_or_default()));
        let earlier = match data.clone() {
            Some(data) => self.config_maps.write().insert(name.clone(), data),
            None => self.config_maps.write().remove(&name),
        };
        if earlier != data {
            let uses_it =
                |source: &Source| source.stages().iter().flatten().any(|stage| stage.config_maps().contains(&name));
            self.apps
                .read()
                .values()
                .filter(|app| app.definition().spec.all_sources().iter().any(uses_it))
                .for_each(|app| app.wake());
        }
    }
}

fn inventory_changed(shared: &Shared, uid: &str, metadata: &ObjectMeta, secret: Option<&Secret>) {
    let named_for = metadata.name.as_deref().and_then(|name| name.strip_prefix(INVENTORY_PREFIX));
    match (&mut *shared.found_inventories.lock(), secret, shared.app(uid)) {
        (Some(found), Some(secret), None) => found.entry(uid.to_owned()).or_default().push(serde_json::json!(secret)),
        // A large inventory's other Secrets count only once its first one names them.
        _ if named_for != Some(uid) => {}
        (_, None, Some(app)) => app.inventory_changed(u64::MAX),
        (_, _, Some(app)) => {
            app.inventory_changed(metadata.resource_version.as_ref().and_then(|it| it.parse().ok()).unwrap_or(0))
        }
        _ => {}
    }
}
