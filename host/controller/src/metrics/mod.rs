//! Prometheus metrics. Every label's value is a word from the code, so the number of series is bounded.

mod state;

use std::{
    fmt::Debug,
    sync::LazyLock,
    time::{Duration, Instant},
};

use holdfast_api::ApplicationStatus;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::{app::Definition, shared::Shared, status::Outcome};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Label = [(&'static str, String); 1];

/// What has happened since the process began.
struct Totals {
    render_duration: Histogram,
    renders: Counter,
    refusals: Family<Label, Counter>,
    syncs: Counter,
    sync_failures: Counter,
    holds: Counter,
    deletes: Counter,
    queue_delay: Family<Label, Histogram, fn() -> Histogram>,
    commit_to_apply: Histogram,
    webhooks: Family<Label, Counter>,
}

static TOTALS: LazyLock<Totals> = LazyLock::new(|| Totals {
    render_duration: seconds(),
    renders: <_>::default(),
    refusals: <_>::default(),
    syncs: <_>::default(),
    sync_failures: <_>::default(),
    holds: <_>::default(),
    deletes: <_>::default(),
    queue_delay: Family::new_with_constructor(seconds),
    commit_to_apply: seconds(),
    webhooks: <_>::default(),
});

/// From a millisecond to nine minutes.
fn seconds() -> Histogram {
    Histogram::new(exponential_buckets(0.001, 3.0, 13))
}

fn label(name: &'static str, variant: impl Debug) -> Label {
    [(name, format!("{variant:?}"))]
}

/// What a turn is waited for.
#[derive(Clone, Copy, Debug)]
pub enum Queue {
    Fetch,
    Render,
    Sync,
}

pub async fn queued<T>(queue: Queue, turn: impl Future<Output = T>) -> T {
    let (began, turn) = (Instant::now(), turn.await);
    TOTALS.queue_delay.get_or_create(&label("queue", queue)).observe(began.elapsed().as_secs_f64());
    turn
}

pub fn rendered(took: Duration) {
    TOTALS.renders.inc();
    TOTALS.render_duration.observe(took.as_secs_f64());
}

pub fn webhook_answered(answer: impl Debug) {
    TOTALS.webhooks.get_or_create(&label("result", answer)).inc();
}

pub fn event_recorded(reason: &str) {
    let total = match reason {
        "Synced" => &TOTALS.syncs,
        "SyncFailed" => &TOTALS.sync_failures,
        "DeletionHeld" => &TOTALS.holds,
        "Deleted" => &TOTALS.deletes,
        _ => return,
    };
    total.inc();
}

pub fn status_written(definition: &Definition, outcome: &Outcome, before: &ApplicationStatus, now: &ApplicationStatus) {
    let verdict =
        |it: &ApplicationStatus| (it.sync.revision.clone(), it.condition("Rendered").map(|it| it.reason.clone()));
    if let Some(refusal) = outcome.refusal.as_ref().filter(|_| verdict(before) != verdict(now)) {
        TOTALS.refusals.get_or_create(&label("reason", refusal.reason)).inc();
    }
    // A first sync, a rollback and a sync on request did not set out when their commit was found.
    if let (Some(earlier), Some(latest), Some(outlook)) = (before.history.last(), now.history.last(), &outcome.outlook)
        && earlier.revision != latest.revision
        && outlook.head.commit() == Ok(&latest.revision)
        && outlook.head.found > definition.spec_seen
        && definition.spec.automation().is_some()
    {
        TOTALS.commit_to_apply.observe(outlook.head.found.elapsed().as_secs_f64());
    }
}

/// `shared` is `None` on a standby.
pub fn scrape(shared: Option<&Shared>, shards: u32) -> String {
    let (mut all, totals) = (Registry::default(), &*TOTALS);
    state::register_process(&mut all);
    let ours = all.sub_registry_with_prefix("holdfast");
    ours.register("renders", "Renders, whether from the cache or not", totals.renders.clone());
    ours.register("render_duration_seconds", "How long renders took", totals.render_duration.clone());
    ours.register("refusals", "Refusals, once for each Application, commit and reason", totals.refusals.clone());
    ours.register("syncs", "Syncs that finished", totals.syncs.clone());
    ours.register("sync_failures", "Attempts to sync that failed", totals.sync_failures.clone());
    ours.register("holds", "Holds that began", totals.holds.clone());
    ours.register("deletes", "Objects deleted", totals.deletes.clone());
    ours.register("queue_delay_seconds", "How long work waited for its turn", totals.queue_delay.clone());
    ours.register(
        "commit_to_apply_seconds",
        "From fetching a commit to the end of its sync",
        totals.commit_to_apply.clone(),
    );
    ours.register("webhooks", "Requests to the webhook port", totals.webhooks.clone());
    state::register(ours, shared, shards);
    let mut text = String::new();
    encode(&mut text, &all).expect("a String takes any text");
    text
}
