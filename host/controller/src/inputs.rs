//! The watches on what configures the controller: its own resources, ConfigMaps, Secrets, APIs and plugins.

use std::{collections::HashMap, fmt::Debug, path::PathBuf, sync::Arc, time::Duration};

use futures::StreamExt;
use holdfast_api::{Application, Approval, HOME, Plugin, SecretStore, Source};
use holdfast_sync::{INVENTORY_LABEL, Ledger, decode_inventory};
use k8s_openapi::{
    api::core::v1::{ConfigMap, Secret},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use kube::{
    Api, Resource, ResourceExt,
    core::{ApiResource, DynamicObject, ObjectMeta, PartialObjectMeta},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, oneshot, watch};

use crate::{
    actor,
    app::{App, Definition},
    credentials::RepositorySecret,
    plugins,
    seeds::SeedStore,
    shared::Shared,
};

const PLUGIN_POLL: Duration = Duration::from_secs(2);

/// Discovery follows a change to a CRD or APIService a moment later, so it is read after each of these pauses.
const DISCOVERY_LAGS: [u64; 3] = [20, 200, 1000];
const FAILED_DISCOVERY_RETRY: Duration = Duration::from_secs(30);

/// Returns once everything has been listed, which is when the Applications' tasks begin.
pub async fn start(shared: &Arc<Shared>, plugin_dir: Option<PathBuf>) {
    let client = shared.cluster.client();
    // The inventories that exist at start. After that, each Application's task keeps its own.
    let found = Arc::new(Mutex::new(Some(HashMap::<String, Vec<_>>::new())));
    let (this, inventories) = (shared.clone(), found.clone());
    let secrets = follow(Api::<Secret>::namespaced(client.clone(), HOME), move |metadata, secret| {
        let Some(uid) = metadata.labels.as_ref().and_then(|labels| labels.get(INVENTORY_LABEL)) else {
            return secret_changed(&this, metadata.name.as_deref().unwrap_or_default(), secret);
        };
        let named_for = metadata.name.as_deref().and_then(|name| name.strip_prefix(holdfast_plan::INVENTORY_PREFIX));
        match (&mut *inventories.lock(), secret, this.app(uid)) {
            (Some(found), Some(secret), None) => found.entry(uid.clone()).or_default().push(serde_json::json!(secret)),
            // A large inventory's other Secrets count only once its first one names them.
            _ if named_for != Some(uid) => {}
            (_, None, Some(app)) => app.inventory_changed(u64::MAX),
            (_, _, Some(app)) => {
                app.inventory_changed(metadata.resource_version.as_ref().and_then(|it| it.parse().ok()).unwrap_or(0))
            }
            _ => {}
        }
    });
    let this = shared.clone();
    let config_maps = follow(Api::<ConfigMap>::namespaced(client.clone(), HOME), move |metadata, object| {
        config_map_changed(&this, metadata, object)
    });
    let this = shared.clone();
    let approvals = follow(Api::<Approval>::namespaced(client.clone(), HOME), move |metadata, object| {
        approval_changed(&this, metadata, object)
    });
    let this = shared.clone();
    let stores = follow(Api::<SecretStore>::namespaced(client.clone(), HOME), move |metadata, store| {
        if this.stores.set_store(metadata.name.as_deref().unwrap_or_default(), store.map(|store| &store.spec)) {
            this.wake_where(|_| true);
        }
    });
    let this = shared.clone();
    let plugins = follow(Api::<Plugin>::namespaced(client.clone(), HOME), move |metadata, plugin| {
        plugins::changed(&this, metadata.name.as_deref().unwrap_or_default(), plugin)
    });
    tokio::join!(secrets, config_maps, approvals, stores, plugins, follow_apis(shared));

    // No task may run before all are known, or one could delete what another still renders.
    let (started, this, inventories) = (watch::Sender::new(false), shared.clone(), found.clone());
    let start = started.subscribe();
    let applications = Api::<DynamicObject>::all_with(client, &ApiResource::erase::<Application>(&()));
    follow(applications, move |metadata, object| {
        let uid = metadata.uid.as_deref().unwrap_or_default();
        match (object, this.app(uid)) {
            (Some(object), Some(app)) => application_changed(&this, &app, object),
            (Some(object), None) => {
                let app = App::new(
                    uid,
                    &object.name_any(),
                    &object.namespace().unwrap_or_default(),
                    Definition::of(object, None),
                );
                let secrets = inventories.lock().as_mut().and_then(|found| found.remove(uid));
                actor::spawn(&this, app, decode_inventory(uid, &secrets.unwrap_or_default()), start.clone());
            }
            (None, app) => app.into_iter().for_each(|app| actor::stop(&this, &app)),
        }
        this.status_news.send_replace(());
    })
    .await;
    let of_deleted_applications = found.lock().take().unwrap_or_default();
    for uid in of_deleted_applications.keys().filter(|uid| shared.app(uid).is_none()) {
        Ledger::discard(&shared.cluster, uid).await;
    }
    plugin_dir.into_iter().for_each(|dir| follow_plugins(shared.clone(), dir));
    started.send_replace(true);
}

fn application_changed(shared: &Shared, app: &App, object: &DynamicObject) {
    let earlier = app.definition();
    let definition = Definition::of(object, Some(&earlier));
    let is_news = definition.asks_other_than(&earlier);
    app.redefine(definition);
    if is_news {
        app.wake();
        shared.fleet_news.send_replace(());
    }
}

fn secret_changed(shared: &Shared, name: &str, secret: Option<&Secret>) {
    if name.starts_with(holdfast_plan::SEED_PREFIX) {
        shared.seeds.set(name, secret);
        return shared.wake_where(|app| SeedStore::is_for(name, &app.name));
    }
    shared.feeds.set_secret(name, secret.and_then(RepositorySecret::of));
    if shared.stores.set_secret(name, secret) {
        shared.wake_where(|_| true);
    }
}

fn config_map_changed(shared: &Shared, metadata: &ObjectMeta, object: Option<&ConfigMap>) {
    let (name, data) =
        (metadata.name.clone().unwrap_or_default(), object.map(|object| object.data.clone().unwrap_or_default()));
    let earlier = match data.clone() {
        Some(data) => shared.config_maps.write().insert(name.clone(), data),
        None => shared.config_maps.write().remove(&name),
    };
    if earlier != data {
        let uses_it =
            |source: &Source| source.stages().iter().flatten().any(|stage| stage.config_maps().contains(&name));
        shared.wake_where(|app| app.definition().spec.all_sources().iter().any(uses_it));
    }
}

fn approval_changed(shared: &Shared, metadata: &ObjectMeta, object: Option<&Approval>) {
    let name = metadata.name.clone().unwrap_or_default();
    let Some(approval) = object.filter(|approval| approval.status.is_none()) else {
        return drop(shared.approvals.write().remove(&name));
    };
    shared.approvals.write().insert(name, approval.clone());
    shared.app(&approval.spec.application_uid).into_iter().for_each(|app| app.wake());
}

async fn follow_apis(shared: &Arc<Shared>) {
    let changed = Arc::new(Notify::new());
    let (client, crds, services) = (shared.cluster.client(), changed.clone(), changed.clone());
    tokio::join!(
        follow(Api::<PartialObjectMeta<CustomResourceDefinition>>::all(client.clone()), move |_, _| crds.notify_one()),
        follow(Api::<PartialObjectMeta<APIService>>::all(client), move |_, _| services.notify_one()),
    );
    // One more reading covers the lists, which came after the first.
    futures::FutureExt::now_or_never(changed.notified());
    let mut is_whole = shared.cluster.rediscover().await.is_ok();
    let shared = shared.clone();
    tokio::spawn(async move {
        loop {
            if is_whole && shared.cluster.discovered().apis.failed.is_empty() {
                let mut found_by_others = shared.cluster.discovery_changes();
                tokio::select! {
                    () = changed.notified() => {}
                    _ = found_by_others.changed() => continue,
                }
            } else if tokio::time::timeout(FAILED_DISCOVERY_RETRY, changed.notified()).await.is_err() {
                is_whole = shared.cluster.rediscover().await.is_ok();
                continue;
            }
            for lag in DISCOVERY_LAGS {
                tokio::time::sleep(Duration::from_millis(lag)).await;
                is_whole = shared.cluster.rediscover().await.is_ok();
            }
        }
    });
}

fn follow_plugins(shared: Arc<Shared>, dir: PathBuf) {
    let mut known = holdfast_render::folder_state(&dir);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(PLUGIN_POLL).await;
            let state = holdfast_render::folder_state(&dir);
            if state != known {
                known = state;
                shared.plugins_changed();
            }
        }
    });
}

/// Calls `changed` for each object, with `None` once it is deleted. Returns after the first list and goes on watching.
async fn follow<K>(api: Api<K>, mut changed: impl FnMut(&ObjectMeta, Option<&K>) + Send + 'static)
where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let (listed, first_list) = oneshot::channel();
    let resource = api.resource_url().to_owned();
    tokio::spawn(async move {
        let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
        let (mut known, mut unlisted, mut listed) = (HashMap::new(), HashMap::new(), Some(listed));
        let place = |object: &K| (object.namespace(), object.name_any());
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => unlisted.extend(known.drain()),
                Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                    let ObjectMeta { name, uid, labels, .. } = object.meta().clone();
                    // While the watch was down, it may have been deleted and made again.
                    if let Some(replaced) =
                        unlisted.remove(&place(&object)).filter(|earlier: &ObjectMeta| earlier.uid != uid)
                    {
                        changed(&replaced, None);
                    }
                    known.insert(place(&object), ObjectMeta { name, uid, labels, ..ObjectMeta::default() });
                    changed(object.meta(), Some(&object));
                }
                Ok(watcher::Event::Delete(object)) => {
                    known.remove(&place(&object));
                    changed(object.meta(), None);
                }
                Ok(watcher::Event::InitDone) => {
                    unlisted.drain().for_each(|(_, deleted)| changed(&deleted, None));
                    listed.take().map(|listed| listed.send(()));
                }
                Err(error) => tracing::warn!(resource, %error, "watch failed; trying again"),
            }
        }
    });
    let _ = first_list.await;
}
