//! Each thing worth telling is a log line and a Kubernetes Event.

use std::time::{Duration, Instant};

use futures::StreamExt;
use holdfast_sync::{Cluster, Event, nonce};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, watch};

use crate::{app::App, metrics};

/// Two whole Applications' deletes. Past that the log line is all there is.
const MAX_QUEUED: usize = 20_000;

const MAX_MESSAGE_BYTES: usize = 2000;

/// A commit that changes a whole fleet would otherwise store one for each Application, to say what its status says.
const SYNCED_EACH_MINUTE: u32 = 200;

/// Few, so that events never crowd out a sync.
const AT_ONCE: usize = 4;

pub struct Events {
    queue: mpsc::Sender<Value>,
    unsent: watch::Sender<usize>,
    /// When the minute began, and the `Synced` events in it.
    synced: Mutex<(Instant, u32)>,
}

impl Events {
    pub fn start(cluster: Cluster) -> Self {
        let (queue, mut queued) = mpsc::channel::<Value>(MAX_QUEUED);
        let unsent = watch::Sender::new(0);
        let counter = unsent.clone();
        tokio::spawn(async move {
            let send = async |event: Value| {
                let collection = format!(
                    "/api/v1/namespaces/{}/events",
                    event["metadata"]["namespace"].as_str().unwrap_or_default()
                );
                if let Err(error) = cluster.create(&collection, &event).await {
                    tracing::debug!(%error, "cannot record an event");
                }
                counter.send_modify(|unsent| *unsent -= 1);
            };
            futures::stream::poll_fn(|context| queued.poll_recv(context)).for_each_concurrent(AT_ONCE, &send).await;
        });
        Self { queue, unsent, synced: Mutex::new((Instant::now(), 0)) }
    }

    pub fn record(&self, app: &App, Event { warning, reason, message }: Event) {
        metrics::event_recorded(reason);
        let message = app.shown(&message, MAX_MESSAGE_BYTES);
        if warning {
            tracing::warn!(app = app.name, namespace = app.tenant.name, reason, "{message}");
        } else {
            tracing::info!(app = app.name, namespace = app.tenant.name, reason, "{message}");
        }
        if reason == "Synced" && self.is_one_sync_too_many() {
            return;
        }
        let Ok(room) = self.queue.try_reserve() else { return };
        let now = Time(Timestamp::now());
        self.unsent.send_modify(|unsent| *unsent += 1);
        room.send(json!({
            "metadata": {"name": format!("{:.200}.{:x}{}", app.name, now.0.as_microsecond(), nonce()), "namespace": app.tenant.name},
            "involvedObject": {"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "namespace": app.tenant.name, "name": app.name, "uid": app.uid},
            "type": if warning { "Warning" } else { "Normal" },
            "reason": reason,
            "message": message,
            "source": {"component": "holdfast"},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }));
    }

    fn is_one_sync_too_many(&self) -> bool {
        let mut synced = self.synced.lock();
        if synced.0.elapsed() >= Duration::from_secs(60) {
            *synced = (Instant::now(), 0);
        }
        synced.1 += 1;
        synced.1 > SYNCED_EACH_MINUTE
    }

    /// Gives the queue a moment to empty.
    pub async fn flush(&self) {
        let mut unsent = self.unsent.subscribe();
        let _ = tokio::time::timeout(Duration::from_secs(2), unsent.wait_for(|unsent| *unsent == 0)).await;
    }
}
