//! The metrics that are read off the controller at each scrape.

use std::{sync::Arc, time::Duration};

use holdfast_api::{HealthState, SyncState};
use k8s_openapi::jiff::Timestamp;
use prometheus_client::{
    metrics::{
        counter::ConstCounter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};

use crate::{app::Definition, memory, shared::Shared};

/// Longer than Kubernetes gives a rollout.
const STUCK_AFTER: Duration = Duration::from_secs(15 * 60);

pub fn register_process(registry: &mut Registry) {
    if let Some(bytes) = memory::resident_bytes() {
        registry.register("process_resident_memory_bytes", "Resident memory", ConstGauge::new(bytes as i64));
    }
}

pub fn register(registry: &mut Registry, shared: Option<&Shared>, shards: u32) {
    let counts = shared.map(|shared| shared.renderer.counts()).unwrap_or_default();
    registry.register("cache_hits", "Render stages taken from the cache", ConstCounter::new(counts.cache_hits));
    registry.register("plugin_runs", "Render stages that ran their plugin", ConstCounter::new(counts.stages_run));

    let leading = shared.filter(|shared| shared.fence.is_open());
    let apps = leading.map(own_applications).unwrap_or_default();
    let by_state = Family::<_, Gauge>::default();
    let series =
        |sync: SyncState, health: HealthState| [("sync", format!("{sync:?}")), ("health", format!("{health:?}"))];
    for app in &apps {
        by_state.get_or_create(&series(app.status.sync.status, app.status.health.status)).inc();
    }
    registry.register("applications", "This replica's Applications", by_state);

    let count = |test: fn(&Definition) -> bool| apps.iter().filter(|app| test(app)).count() as i64;
    for (name, help, value) in [
        ("applications_held", "Applications with a hold", count(|app| app.status.hold.is_some())),
        ("applications_stuck", "Applications that have long failed to become Ready", count(is_stuck)),
        ("leader", "Whether this replica holds a shard's Lease", leading.is_some().into()),
        ("shards", "How many replicas should hold one", shards.into()),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
}

/// Each is counted by one replica, so that sums over replicas are right.
fn own_applications(shared: &Shared) -> Vec<Arc<Definition>> {
    let apps = shared.apps.read();
    apps.values().filter(|app| shared.shard.has(&app.tenant.name, &app.name)).map(|app| app.definition()).collect()
}

/// One that waits for a person is not stuck.
fn is_stuck(app: &Definition) -> bool {
    if app.status.observed_generation != app.generation && app.spec_seen.elapsed() > STUCK_AFTER {
        return true;
    }
    let Some(ready) = app.status.condition("Ready").filter(|_| !app.status.is_ready()) else { return false };
    let waits_for_person = match ready.reason.as_str() {
        "Suspended" | "RolledBack" | "DeletionHeld" => true,
        "OutOfSync" => !app.spec.automation().is_some_and(|automated| automated.prune && automated.self_heal),
        _ => false,
    };
    !waits_for_person && ready.last_transition_time.0 < Timestamp::now() - STUCK_AFTER
}
