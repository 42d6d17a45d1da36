//! The few watches that an Application keeps on other people's objects while it waits on them.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use holdfast_objects::ObjectId;
use holdfast_plan::Wanted;
use holdfast_sync::{Cluster, Report};
use kube::api::WatchParams;
use tokio::task::JoinSet;

use crate::{app::App, asked::versions, outlook::Outlook, shared::Shared};

/// Any of them wakes the Application, which then looks at all the others too.
const MAX_USERS: usize = 10;

/// Most rollouts that are going to work have not stalled by then.
const PATIENCE: Duration = Duration::from_secs(2);

/// Dropping a `JoinSet` ends its tasks.
#[derive(Default)]
pub struct Followers {
    users: (BTreeMap<ObjectId, Vec<ObjectId>>, JoinSet<()>),
    pods: Option<(ObjectId, JoinSet<()>)>,
    lookups: BTreeMap<ObjectId, JoinSet<()>>,
}

impl Followers {
    /// Wakes the Application when something stops using an object that waits to be deleted.
    pub fn follow_users(&mut self, cluster: &Cluster, app: &Arc<App>, report: &mut Report) {
        if report.users.len() > MAX_USERS {
            report.wake_by(holdfast_sync::now() + 60_000);
        }
        if self.users.0 == report.users {
            return;
        }
        self.users = (report.users.clone(), JoinSet::new());
        for (user, kept) in report.users.clone().into_iter().take(MAX_USERS) {
            let Ok(collection) = cluster.path_of(&ObjectId { name: "".into(), ..user.clone() }) else {
                continue;
            };
            let (selection, app) =
                (WatchParams::default().fields(&format!("metadata.name={}", user.name)), app.clone());
            self.users.1.spawn(cluster.clone().follow(collection, selection, move |objects| {
                let used: Vec<_> = objects
                    .iter()
                    .flat_map(|object| holdfast_live::names_in_use(&user.group, &user.kind, object))
                    .collect();
                if !kept.iter().all(|id| used.iter().any(|(kind, name)| id.kind == *kind && id.name == *name)) {
                    app.wake();
                }
            }));
        }
    }

    /// Wakes the Application when an object that its plugins read has changed. Its own objects are watched already.
    pub fn follow_lookups(&mut self, cluster: &Cluster, app: &Arc<App>, outlook: Option<&Outlook>) {
        let Some(outlook) = outlook else { return };
        let mut lookups = outlook.asked.record.lock().lookups.clone();
        lookups.retain(|id, _| !outlook.target().is_some_and(|target| target.wants(id)));
        self.lookups.retain(|id, _| lookups.contains_key(id));
        for (id, (collection, mut known)) in lookups {
            if self.lookups.contains_key(&id) {
                continue;
            }
            let named = || WatchParams::default().fields(&format!("metadata.name={}", id.name));
            let (selection, app) = (if id.name.is_empty() { WatchParams::default() } else { named() }, app.clone());
            self.lookups.entry(id.clone()).or_default().spawn(cluster.clone().follow(
                collection,
                selection,
                move |objects| {
                    if std::mem::replace(&mut known, versions(&objects)) != known && app.looked_up.note_change(&id) {
                        app.wake();
                    }
                },
            ));
        }
    }

    /// Keeps `app.pod_trouble` current for an unhealthy workload.
    pub fn follow_pods(&mut self, shared: &Arc<Shared>, cluster: &Cluster, app: &Arc<App>, workload: Option<&Wanted>) {
        if self.pods.as_ref().map(|(id, _)| id) == workload.map(|wanted| &wanted.id) {
            return;
        }
        (self.pods, *app.pod_trouble.lock()) = (None, None);
        let Some(Wanted { id, .. }) = workload else { return };
        let selector = match id.kind.as_str() {
            "Job" => Some(format!("batch.kubernetes.io/job-name={}", id.name)),
            _ => workload.and_then(|wanted| holdfast_live::pod_selector(&id.group, &id.kind, &wanted.manifest())),
        };
        let (shared, cluster, app, collection) =
            (shared.clone(), cluster.clone(), app.clone(), format!("/api/v1/namespaces/{}/pods", id.namespace));
        self.pods.insert((id.clone(), JoinSet::new())).1.spawn(async move {
            let Some(selector) = selector else { return };
            tokio::time::sleep(PATIENCE).await;
            let _turn = shared.pod_watch_turns.acquire().await;
            let note_trouble = |pods: Vec<_>| {
                let trouble = holdfast_live::pod_trouble(&pods);
                if std::mem::replace(&mut *app.pod_trouble.lock(), trouble.clone()) != trouble {
                    app.wake();
                }
            };
            cluster.follow(collection, WatchParams::default().labels(&selector), note_trouble).await;
        });
    }
}
