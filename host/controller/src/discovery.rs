//! Keeps what a cluster is known to serve in step with its CRDs and APIServices.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use holdfast_sync::Cluster;
use k8s_openapi::{
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};
use kube::{Api, Resource, core::PartialObjectMeta};
use tokio::{
    sync::{Notify, oneshot},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::watch;

/// Discovery follows a change to a CRD or APIService a moment later, so it is read after each of these pauses.
const LAGS: [u64; 3] = [20, 200, 1000];
const FAILED_GROUP_RETRY: Duration = Duration::from_secs(30);

/// A cluster that takes longer over its discovery counts as unreachable.
const PATIENCE: Duration = Duration::from_secs(20);

/// A credential may lack the right to watch these kinds. Each failure then has the APIs read, which amounts to polling.
const FIRST_LIST: Duration = Duration::from_secs(5);

pub struct ApiWatch {
    cluster: Cluster,
    changed: Arc<Notify>,
    _watches: JoinSet<()>,
}

pub async fn read(cluster: &Cluster) -> Result<(), String> {
    let read =
        timeout(PATIENCE, cluster.rediscover()).await.map_err(|_| format!("it did not answer within {PATIENCE:?}"))?;
    read.map(drop).map_err(|why| why.to_string())
}

impl ApiWatch {
    pub async fn start(cluster: &Cluster, changed: Arc<Notify>) -> Self {
        let mut watches = JoinSet::new();
        let lists = [
            follow::<CustomResourceDefinition>(cluster, &changed, &mut watches),
            follow::<APIService>(cluster, &changed, &mut watches),
        ];
        let _ = timeout(FIRST_LIST, futures::future::join_all(lists)).await;
        // One more reading covers the lists, which came after the first.
        changed.notified().now_or_never();
        if read(cluster).await.is_err() {
            changed.notify_one();
        }
        Self { cluster: cluster.clone(), changed, _watches: watches }
    }

    /// Calls `announce` whenever the APIs have changed. Returns why they could not be read.
    pub async fn until_failure(&mut self, announce: impl Fn()) -> String {
        let mut changes = self.cluster.discovery_changes();
        let announce = async {
            // The first is for what changed before anyone listened.
            loop {
                announce();
                let _ = changes.changed().await;
            }
        };
        tokio::select! {
            Err(why) = self.keep_reading() => why,
            never = announce => never,
        }
    }

    async fn keep_reading(&self) -> Result<std::convert::Infallible, String> {
        let mut found_by_others = self.cluster.discovery_changes();
        loop {
            let has_failed_group = !self.cluster.discovered().apis.failed.is_empty();
            let lags = tokio::select! {
                () = self.changed.notified() => &LAGS[..],
                () = sleep(FAILED_GROUP_RETRY), if has_failed_group => &[0],
                _ = found_by_others.changed() => &[],
            };
            for &lag in lags {
                sleep(Duration::from_millis(lag)).await;
                read(&self.cluster).await?;
            }
        }
    }
}

fn follow<K: Resource<DynamicType = ()> + Clone + std::fmt::Debug + Send + 'static>(
    cluster: &Cluster,
    changed: &Arc<Notify>,
    watches: &mut JoinSet<()>,
) -> oneshot::Receiver<()> {
    let ((listed, first_list), on_change, on_failure) = (oneshot::channel(), changed.clone(), changed.clone());
    let api = Api::<PartialObjectMeta<K>>::all(cluster.client());
    let failed = move |_| {
        on_failure.notify_one();
        false
    };
    watches.spawn(watch::run(api, move |_, _| on_change.notify_one(), failed, listed));
    first_list
}
