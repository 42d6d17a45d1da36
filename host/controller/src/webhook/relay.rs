//! Any replica may get a delivery, and every shard must hear of it. An annotation on a Lease carries it.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use holdfast_api::HOME;
use k8s_openapi::api::coordination::v1::Lease;
use kube::{Api, ResourceExt, core::ObjectMeta};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::push::{self, Push};
use crate::{shared::Shared, watch::Watches};

const LEASE: &str = "holdfast-pushes";
const ANNOTATION: &str = "holdfast.dev/pushes";

/// Between one replica's writes. What arrives meanwhile goes in the next.
const PAUSE: Duration = Duration::from_millis(250);
const RETRY: Duration = Duration::from_secs(2);
const WRITE_PATIENCE: Duration = Duration::from_secs(5);

/// Past either, a push stands for all of its namespace's repositories, so that the annotation stays small.
const MAX_PUSHES: usize = 1000;
const MAX_NAMESPACES_PUSHES: usize = 100;

/// Each replaces the one before it on the Lease, and has the next number.
#[derive(Default, Serialize, Deserialize)]
struct Batch {
    number: u64,
    pushes: Vec<Push>,
}

impl Batch {
    fn on(metadata: &ObjectMeta) -> Self {
        let read = || serde_json::from_str(metadata.annotations.as_ref()?.get(ANNOTATION)?).ok();
        read().unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Outbox {
    /// With the count of deliveries so far.
    waiting: watch::Sender<(BTreeSet<Push>, u64)>,
    /// How many of those are on the Lease, or have been.
    relayed: watch::Sender<u64>,
}

impl Outbox {
    pub fn start(client: kube::Client) -> Arc<Self> {
        let outbox = Arc::<Self>::default();
        tokio::spawn(outbox.clone().keep_writing(Api::namespaced(client, HOME)));
        outbox
    }

    /// Returns once they are on the Lease. They get there even if nobody waits.
    pub async fn send(&self, pushes: Vec<Push>) {
        let mut ours = 0;
        self.waiting.send_modify(|(waiting, deliveries)| {
            for push in pushes {
                let has_room = waiting.len() < MAX_PUSHES
                    && waiting.iter().filter(|it| it.namespace == push.namespace).count() < MAX_NAMESPACES_PUSHES;
                waiting.insert(Push { repository: push.repository.filter(|_| has_room), ..push });
            }
            *deliveries += 1;
            ours = *deliveries;
        });
        let _ = self.relayed.subscribe().wait_for(|relayed| *relayed >= ours).await;
    }

    async fn keep_writing(self: Arc<Self>, leases: Api<Lease>) {
        while self.waiting.subscribe().wait_for(|(waiting, _)| !waiting.is_empty()).await.is_ok() {
            let (mut pushes, mut last) = (Vec::new(), 0);
            self.waiting.send_modify(|(waiting, deliveries)| {
                (pushes, last) = (std::mem::take(waiting).into_iter().collect(), *deliveries);
            });
            while let Err(error) = write(&leases, &pushes).await {
                tracing::warn!(%error, "cannot relay a webhook; trying again");
                sleep(RETRY).await;
            }
            self.relayed.send_replace(last);
            sleep(PAUSE).await;
        }
    }
}

async fn write(leases: &Api<Lease>, pushes: &[Push]) -> anyhow::Result<()> {
    let attempts = async {
        loop {
            let mut lease = leases.get_opt(LEASE).await?.unwrap_or_default();
            let batch = Batch { number: Batch::on(&lease.metadata).number.wrapping_add(1), pushes: pushes.to_vec() };
            lease.annotations_mut().insert(ANNOTATION.to_owned(), json!(batch).to_string());
            let written = match lease.metadata.name.replace(LEASE.to_owned()) {
                Some(_) => leases.replace(LEASE, &<_>::default(), &lease).await,
                None => leases.create(&<_>::default(), &lease).await,
            };
            // A conflict means that another replica was quicker.
            if !matches!(&written, Err(kube::Error::Api(status)) if status.code == 409) {
                return written.map(drop);
            }
        }
    };
    Ok(timeout(WRITE_PATIENCE, attempts).await??)
}

/// Polls what any replica is told of, until the result is dropped.
pub async fn hear(shared: &Arc<Shared>) -> Watches {
    let (mut watches, mut heard) = (Watches::default(), 0);
    let (leases, shared) = (Api::<Lease>::namespaced(shared.home.client(), HOME), shared.clone());
    let changed = move |metadata: &ObjectMeta, lease: Option<&Lease>| {
        if metadata.name.as_deref() != Some(LEASE) {
            return;
        }
        let batch = lease.map(|_| Batch::on(metadata)).unwrap_or_default();
        match batch.number.wrapping_sub(std::mem::replace(&mut heard, batch.number)) {
            0 => {}
            1 => push::poll(&shared, &batch.pushes),
            // The watch was down, and what it missed may have been about anything.
            _ => push::poll(&shared, &push::pushes(HOME, None)),
        }
    };
    watches.follow(leases, changed).await;
    watches
}
