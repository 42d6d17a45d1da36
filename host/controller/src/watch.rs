//! Follows a collection of objects that configure the controller.

use std::{collections::HashMap, fmt::Debug};

use futures::{FutureExt, StreamExt};
use kube::{
    Api, Resource, ResourceExt,
    core::ObjectMeta,
    runtime::{WatchStreamExt, watcher},
};
use serde::de::DeserializeOwned;
use tokio::{sync::oneshot, task::JoinSet};

/// Dropping it ends them.
#[derive(Default)]
pub struct Watches(JoinSet<()>);

pub trait Watched: Resource + Clone + Debug + DeserializeOwned + Send + 'static {}

impl<K: Resource + Clone + Debug + DeserializeOwned + Send + 'static> Watched for K {}

impl Watches {
    /// Calls `changed` for each object, with `None` once it is deleted. The future is ready after the first list.
    pub fn follow<K: Watched, F>(&mut self, api: Api<K>, changed: F) -> impl Future<Output = ()> + use<K, F>
    where
        F: FnMut(&ObjectMeta, Option<&K>) + Send + 'static,
    {
        self.follow_unless(api, changed, |_| false)
    }

    /// The same, but the future is also ready after an error that `ends_wait`.
    pub fn follow_unless<K: Watched, F>(
        &mut self,
        api: Api<K>,
        changed: F,
        ends_wait: fn(&watcher::Error) -> bool,
    ) -> impl Future<Output = ()> + use<K, F>
    where
        F: FnMut(&ObjectMeta, Option<&K>) + Send + 'static,
    {
        let ((listed, first_list), resource) = (oneshot::channel(), api.resource_url().to_owned());
        let failed = move |error: watcher::Error| {
            tracing::warn!(resource, %error, "watch failed; trying again");
            ends_wait(&error)
        };
        self.0.spawn(run(api, changed, failed, listed));
        first_list.map(drop)
    }
}

pub fn is_not_served(error: &watcher::Error) -> bool {
    matches!(error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404)
}

/// An object's namespace and name.
type Place = (Option<String>, String);

/// All that is told of an object that went while the watch was down: its UID and labels.
type Remains = (Option<String>, Vec<(String, String)>);

fn metadata((namespace, name): Place, (uid, labels): Remains) -> ObjectMeta {
    ObjectMeta { namespace, name: Some(name), uid, labels: Some(labels.into_iter().collect()), ..ObjectMeta::default() }
}

/// Never returns. `listed` hears of the first list, or of a failure for which `failed` returns true.
pub async fn run<K: Watched>(
    api: Api<K>,
    mut changed: impl FnMut(&ObjectMeta, Option<&K>),
    failed: impl Fn(watcher::Error) -> bool,
    listed: oneshot::Sender<()>,
) {
    let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
    let (mut known, mut unlisted, mut listed) = (HashMap::new(), HashMap::<Place, Remains>::new(), Some(listed));
    let place = |object: &K| (object.namespace(), object.name_any());
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Init) => unlisted.extend(known.drain()),
            Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                // While the watch was down, it may have been deleted and made again.
                if let Some(replaced) = unlisted.remove(&place(&object)).filter(|(uid, _)| *uid != object.uid()) {
                    changed(&metadata(place(&object), replaced), None);
                }
                known.insert(place(&object), (object.uid(), object.labels().clone().into_iter().collect()));
                changed(object.meta(), Some(&object));
            }
            Ok(watcher::Event::Delete(object)) => {
                known.remove(&place(&object));
                changed(object.meta(), None);
            }
            Ok(watcher::Event::InitDone) => {
                std::mem::take(&mut unlisted).into_iter().for_each(|(place, it)| changed(&metadata(place, it), None));
                listed.take().map(|listed| listed.send(()));
            }
            Err(error) => {
                let ends_wait = failed(error);
                listed.take_if(|_| ends_wait).map(|listed| listed.send(()));
            }
        }
    }
}
