//! Follows a collection of objects that configure the controller.

use std::{collections::HashMap, fmt::Debug, sync::Arc};

use futures::StreamExt;
use kube::{
    Api, Resource, ResourceExt,
    core::ObjectMeta,
    runtime::{WatchStreamExt, watcher},
};
use serde::de::DeserializeOwned;
use tokio::{
    sync::{Notify, oneshot},
    task::JoinSet,
};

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
        self.follow_or_miss(api, changed, false)
    }

    /// With `may_be_gone`, the future is also ready if the kind is not served.
    pub fn follow_or_miss<K, F>(
        &mut self,
        api: Api<K>,
        changed: F,
        may_be_gone: bool,
    ) -> impl Future<Output = ()> + use<K, F>
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
        F: FnMut(&ObjectMeta, Option<&K>) + Send + 'static,
    {
        let ((listed, first_list), gone) = (oneshot::channel(), Arc::new(Notify::new()));
        let (resource, is_gone) = (api.resource_url().to_owned(), gone.clone());
        let failed = move |error: watcher::Error| {
            if matches!(&error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 404) {
                gone.notify_one();
            }
            tracing::warn!(resource, %error, "watch failed; trying again");
        };
        self.0.spawn(run(api, changed, failed, Some(listed)));
        async move {
            tokio::select! {
                _ = first_list => {}
                () = is_gone.notified(), if may_be_gone => {}
            }
        }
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
