//! Which replica works on which Applications. Each shard has a Lease, and a replica holds at most one.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use holdfast_api::HOME;
use holdfast_plan::short_digest;
use holdfast_sync::Fence;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
    jiff::Timestamp,
};
use kube::{Api, core::ObjectMeta};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use crate::watch::Watches;

/// A Lease that a standby has seen unchanged for this long is free. Only that standby's own clock is used.
const DURATION: Duration = Duration::from_secs(15);

/// How long after it asked for a renewal the holder may write. The rest of the duration is for writes on their way.
const WRITING: Duration = Duration::from_secs(10);

const RENEWAL: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub number: u32,
    pub of: u32,
}

impl Shard {
    pub fn has(self, namespace: &str, name: &str) -> bool {
        short_digest(&(namespace, name)) % u64::from(self.of) == u64::from(self.number)
    }

    pub fn lease_name(self) -> String {
        format!("holdfast-{}-of-{}", self.number, self.of)
    }

    fn named(lease: &str) -> Option<Self> {
        let (number, of) = lease.strip_prefix("holdfast-")?.split_once("-of-")?;
        Some(Self { number: number.parse().ok()?, of: of.parse().ok()? })
    }
}

/// Each shard's Lease, with when it was seen to change.
type Leases = HashMap<String, (Lease, Instant)>;

pub struct Election {
    api: Api<Lease>,
    identity: String,
    shards: u32,
    fence: Arc<Fence>,
    leases: watch::Receiver<Leases>,
    held: Option<Lease>,
    _watch: Watches,
}

impl Election {
    pub async fn join(client: kube::Client, identity: String, shards: u32, fence: Arc<Fence>) -> Self {
        let (api, (sender, leases), mut watches) =
            (Api::namespaced(client, HOME), watch::channel(Leases::new()), Watches::default());
        let changed = move |metadata: &ObjectMeta, lease: Option<&Lease>| {
            let Some(name) = metadata.name.clone().filter(|name| Shard::named(name).is_some()) else { return };
            sender.send_modify(|leases| match lease {
                Some(lease) if leases.get(&name).is_some_and(|(known, _)| known == lease) => {}
                Some(lease) => drop(leases.insert(name, (lease.clone(), Instant::now()))),
                // Its holder may not know yet, so it runs out as if it were still there.
                None => leases.get_mut(&name).into_iter().for_each(|(lease, _)| lease.metadata.resource_version = None),
            });
        };
        watches.follow(api.clone(), changed).await;
        Self { api, identity, shards, fence, leases, held: None, _watch: watches }
    }

    /// Returns once this replica holds a shard.
    pub async fn win(&mut self) -> anyhow::Result<Shard> {
        let mut has_said = false;
        loop {
            if let Some((shard, free)) = self.vacancy() {
                let (before, now) = (free.spec.clone().unwrap_or_default(), Some(MicroTime(Timestamp::now())));
                let spec = LeaseSpec {
                    holder_identity: Some(self.identity.clone()),
                    lease_duration_seconds: Some(DURATION.as_secs() as i32),
                    acquire_time: now,
                    lease_transitions: Some(before.lease_transitions.map_or(0, |count| count + 1)),
                    ..LeaseSpec::default()
                };
                let metadata = ObjectMeta {
                    name: Some(shard.lease_name()),
                    resource_version: free.metadata.resource_version,
                    ..<_>::default()
                };
                match self.write(Lease { metadata, spec: Some(spec) }).await {
                    Ok(()) => return Ok(shard),
                    Err(Some(404)) => anyhow::bail!(
                        "the controller's namespace is missing; run `holdfast install`, or `kubectl create namespace {HOME}`"
                    ),
                    Err(Some(403)) => anyhow::bail!("the controller may not write Leases in {HOME}"),
                    Err(_) => {}
                }
            } else if !std::mem::replace(&mut has_said, true) {
                tracing::info!(identity = self.identity, "standing by");
            }
            let _ = timeout(Duration::from_millis(500), self.leases.changed()).await;
        }
    }

    /// Renews the Lease, and returns once it is another replica's.
    ///
    /// While the API server is away, the fence closes and nothing is written. If nobody took the Lease, work goes on.
    pub async fn hold(&mut self) {
        let mut pause = RENEWAL;
        while let Some(held) = self.held.clone() {
            sleep(pause).await;
            let renewed = self.write(held.clone()).await;
            pause = if renewed.is_ok() { RENEWAL } else { RENEWAL / 6 };
            if let Err(Some(404 | 409)) = renewed
                && let Ok(Ok(current)) =
                    timeout(RENEWAL, self.api.get_opt(held.metadata.name.as_deref().unwrap_or_default())).await
            {
                // A renewal that got no answer may have been written.
                let term = |lease: &Lease| lease.spec.clone().map(|spec| (spec.holder_identity, spec.acquire_time));
                self.held = current.filter(|current| term(current) == term(&held));
            }
            // Two counts of shards would give some Applications to two replicas.
            self.held.take_if(|_| has_other_count(&self.leases.borrow(), self.shards, &self.identity));
        }
        self.fence.close();
    }

    /// Lets a standby take over at once.
    pub async fn release(&mut self) {
        self.fence.close();
        let Some(held) = self.held.take() else { return };
        let name = held.metadata.name.unwrap_or_default();
        let release = async {
            // A renewal may have been cut short after it was written.
            let mut lease = self.api.get(&name).await.ok()?;
            lease.spec.as_mut()?.holder_identity.take_if(|holder| *holder == self.identity)?;
            self.api.replace(&name, &<_>::default(), &lease).await.ok()
        };
        let _ = timeout(RENEWAL, release).await;
    }

    fn vacancy(&self) -> Option<(Shard, Lease)> {
        let leases = self.leases.borrow();
        let free = (0..self.shards).map(|number| Shard { number, of: self.shards }).filter_map(|shard| {
            match leases.get(&shard.lease_name()) {
                Some(known) => (!is_taken(known, &self.identity)).then(|| (shard, known.0.clone())),
                None => Some((shard, Lease::default())),
            }
        });
        // A replica that has restarted goes back to its own.
        free.min_by_key(|(_, lease)| holder(lease) != Some(&self.identity))
            .filter(|_| !has_other_count(&leases, self.shards, &self.identity))
    }

    /// The error is the status code, if there was an answer.
    async fn write(&mut self, mut lease: Lease) -> Result<(), Option<u16>> {
        let (asked, name) = (Instant::now(), lease.metadata.name.clone().unwrap_or_default());
        lease.spec.get_or_insert_default().renew_time = Some(MicroTime(Timestamp::now()));
        let write = async {
            match lease.metadata.resource_version {
                Some(_) => self.api.replace(&name, &<_>::default(), &lease).await,
                None => self.api.create(&<_>::default(), &lease).await,
            }
        };
        let written = timeout(WRITING / 2, write).await.map_err(|_| None)?;
        self.held =
            Some(written.map_err(|error| if let kube::Error::Api(status) = error { Some(status.code) } else { None })?);
        self.fence.open_until(asked + WRITING);
        Ok(())
    }
}

fn holder(lease: &Lease) -> Option<&String> {
    lease.spec.as_ref()?.holder_identity.as_ref().filter(|holder| !holder.is_empty())
}

/// A holder with our own identity was an earlier process in this pod.
fn is_taken((lease, seen): &(Lease, Instant), identity: &str) -> bool {
    holder(lease).is_some_and(|holder| holder != identity) && seen.elapsed() < DURATION
}

fn has_other_count(leases: &Leases, shards: u32, identity: &str) -> bool {
    leases
        .iter()
        .any(|(name, lease)| Shard::named(name).is_some_and(|shard| shard.of != shards) && is_taken(lease, identity))
}
