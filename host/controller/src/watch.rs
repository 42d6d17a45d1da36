//! Follows a collection of objects that configure the controller.

use std::{collections::HashMap, fmt::Debug};

use futures::StreamExt;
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

impl Watches {
    /// Calls `changed` for each object, with `None` once it is deleted. The future is ready after the first list.
    pub fn follow<K, F>(&mut self, api: Api<K>, changed: F) -> impl Future<Output = ()> + use<K, F>
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
        F: FnMut(&ObjectMeta, Option<&K>) + Send + 'static,
    {
        let (listed, first_list) = oneshot::channel();
        let resource = api.resource_url().to_owned();
        let warn = move |error: watcher::Error| tracing::warn!(resource, %error, "watch failed; trying again");
        self.0.spawn(run(api, changed, warn, Some(listed)));
        async { drop(first_list.await) }
    }
}

/// Never returns.
pub async fn run<K>(
    api: Api<K>,
    mut changed: impl FnMut(&ObjectMeta, Option<&K>),
    failed: impl Fn(watcher::Error),
    mut listed: Option<oneshot::Sender<()>>,
) where
    K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
{
    let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
    let (mut known, mut unlisted) = (HashMap::new(), HashMap::new());
    let place = |object: &K| (object.namespace(), object.name_any());
    while let Some(event) = events.next().await {
        match event {
            Ok(watcher::Event::Init) => unlisted.extend(known.drain()),
            Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                let ObjectMeta { namespace, name, uid, labels, .. } = object.meta().clone();
                // While the watch was down, it may have been deleted and made again.
                if let Some(replaced) =
                    unlisted.remove(&place(&object)).filter(|earlier: &ObjectMeta| earlier.uid != uid)
                {
                    changed(&replaced, None);
                }
                known.insert(place(&object), ObjectMeta { namespace, name, uid, labels, ..ObjectMeta::default() });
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
            Err(error) => failed(error),
        }
    }
}
