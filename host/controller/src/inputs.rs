//! The watches on Holdfast's own resources, in every namespace, and on the plugin folder.

use std::{collections::HashMap, path::PathBuf, sync::Arc, time::Duration};

use holdfast_api::{Application, Approval, Plugin, SecretStore};
use holdfast_sync::{Ledger, decode_inventory};
use kube::{
    Api, ResourceExt,
    core::{ApiResource, DynamicObject, ObjectMeta},
};
use tokio::sync::watch;

use crate::{
    actor,
    app::{App, Definition},
    plugins,
    shared::Shared,
    sharing::SharedWith,
    tenant::Tenant,
    watch::{Watches, is_not_served},
};

const PLUGIN_POLL: Duration = Duration::from_secs(2);

/// Returns once everything has been listed, which is when the Applications' tasks begin.
pub async fn start(shared: &Arc<Shared>, plugin_dir: Option<PathBuf>) -> Watches {
    let (client, mut watches) = (shared.home.client(), Watches::default());
    // In an uninstall these CRDs go at once, and a standby that takes over then must still release the finalizers.
    let approvals =
        watches.follow_unless(Api::<Approval>::all(client.clone()), of_tenant(shared, approval_changed), is_not_served);
    let stores =
        watches.follow_unless(Api::<SecretStore>::all(client.clone()), of_tenant(shared, store_changed), is_not_served);
    let plugins =
        watches.follow_unless(Api::<Plugin>::all(client.clone()), of_tenant(shared, plugins::changed), is_not_served);
    shared.operator.follow(shared);
    tokio::join!(approvals, stores, plugins, shared.operator.listed(), shared.local.follow_own(shared));

    // No task may run before all are known, or one could delete what another still renders.
    let (started, this) = (watch::Sender::new(false), shared.clone());
    let start = started.subscribe();
    let applications = Api::<DynamicObject>::all_with(client, &ApiResource::erase::<Application>(&()));
    let changed = move |metadata: &ObjectMeta, object: Option<&DynamicObject>| {
        let uid = metadata.uid.as_deref().unwrap_or_default();
        match (object, this.app(uid)) {
            (Some(object), Some(app)) => application_changed(&this, &app, object),
            (Some(object), None) => {
                let tenant = this.tenant(&object.namespace().unwrap_or_default());
                let app = App::new(uid, &object.name_any(), tenant, Definition::of(object, None));
                let secrets = this.found_inventories.lock().as_mut().and_then(|found| found.remove(uid));
                actor::spawn(&this, app, decode_inventory(uid, &secrets.unwrap_or_default()), start.clone());
            }
            (None, app) => app.into_iter().for_each(|app| actor::stop(&this, &app)),
        }
        this.status_news.send_replace(());
    };
    watches.follow(applications, changed).await;
    let of_deleted_applications = shared.found_inventories.lock().take().unwrap_or_default();
    for uid in of_deleted_applications.keys().filter(|uid| shared.app(uid).is_none()) {
        Ledger::discard(&shared.home, uid).await;
    }
    plugin_dir.into_iter().for_each(|dir| follow_plugins(shared.clone(), dir));
    started.send_replace(true);
    watches
}

/// Hands each change to the object's tenant, which lives for as long as it has such objects.
fn of_tenant<K: 'static>(
    shared: &Arc<Shared>,
    changed: fn(&Arc<Shared>, &Arc<Tenant>, &str, Option<&K>),
) -> impl FnMut(&ObjectMeta, Option<&K>) + use<K> {
    let (shared, mut kept) = (shared.clone(), HashMap::new());
    move |metadata, object| {
        let place = [&metadata.namespace, &metadata.name].map(|part| part.clone().unwrap_or_default());
        let tenant = shared.tenant(&place[0]);
        changed(&shared, &tenant, &place[1], object);
        if object.is_some() {
            kept.insert(place, tenant)
        } else {
            kept.remove(&place)
        };
    }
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

fn store_changed(shared: &Arc<Shared>, tenant: &Arc<Tenant>, name: &str, store: Option<&SecretStore>) {
    if tenant.stores.set_store(name, store.map(|store| (store.spec.clone(), SharedWith::of(store)))) {
        shared.wake_users_of(tenant);
    }
}

fn approval_changed(shared: &Arc<Shared>, tenant: &Arc<Tenant>, name: &str, object: Option<&Approval>) {
    let Some(approval) = object.filter(|approval| approval.status.is_none()) else {
        return drop(tenant.approvals.write().remove(name));
    };
    tenant.approvals.write().insert(name.to_owned(), approval.clone());
    shared.app(&approval.spec.application_uid).into_iter().for_each(|app| app.wake());
}

fn follow_plugins(shared: Arc<Shared>, dir: PathBuf) {
    let mut known = holdfast_render::folder_state(&dir);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(PLUGIN_POLL).await;
            let state = holdfast_render::folder_state(&dir);
            if state != known {
                known = state;
                shared.plugins_changed(&shared.operator);
            }
        }
    });
}
