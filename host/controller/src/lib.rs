//! The controller: watches, one task for each Application, and status.

mod actor;
mod app;
mod asked;
mod backlog;
mod cluster_secret;
mod credentials;
mod destination;
mod discovery;
mod events;
mod feed;
mod finalize;
mod followers;
mod hash_key;
mod inputs;
mod lease;
mod memory;
mod metrics;
mod order;
mod other_shard;
mod outlook;
mod plugins;
mod publish;
mod reconcile;
mod requests;
mod seeds;
mod shared;
mod sharing;
mod status;
mod stores;
mod survey;
mod tenant;
mod vault_login;
mod watch;
mod webhook;
mod world;

use std::{
    net::SocketAddr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, ensure};
use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use holdfast_api::GROUP;
use holdfast_render::Renderer;
use holdfast_source::{Policy, Sources};
use holdfast_sync::{Cluster, Discovered};

pub use crate::{
    credentials::{RepositorySecret, choose as choose_credentials, repository_name},
    order::cluster_facts,
    seeds::stored_seed,
};
use crate::{
    lease::Election,
    shared::{Home, Shared},
};

/// Renders at once in the controller's own namespace. More than there are cores, so that a few slow plugins do not
/// hold up the rest.
const RENDERS_AT_ONCE: u32 = 16;

/// Plugins that run at once, of all tenants together.
pub const SANDBOX_SLOTS: u32 = 64;

/// In each namespace, the Secret that webhooks are checked against.
const WEBHOOK_SECRET: &str = "holdfast-webhook";

/// How often repositories that nothing uses are dropped.
const SWEEP: Duration = Duration::from_secs(6 * 3600);

/// For the writes that are on their way when the controller is told to stop.
const DRAIN: Duration = Duration::from_millis(300);

pub struct Options {
    pub kube: kube::Config,
    pub render: holdfast_render::Options,
    /// Where URLs that the operator did not write may lead.
    pub policy: Policy,
    /// Where to answer `/healthz`, `/readyz` and `/metrics`.
    pub listen: Option<SocketAddr>,
    pub listen_webhooks: Option<SocketAddr>,
    /// This replica's name in its Lease. No two that run at once may have the same.
    pub identity: String,
    pub shards: u32,
}

/// Runs until `stop` completes, or another replica takes the lease. Stopping is safe at any moment.
pub async fn run(options: Options, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let (ready, mut stop) = (Arc::new(AtomicBool::new(false)), std::pin::pin!(stop));
    #[cfg(target_env = "gnu")]
    memory::keep_giving_back();
    let running = Arc::new(OnceLock::<Arc<Shared>>::new());
    if let Some(address) = options.listen {
        let running = running.clone();
        let scrape = move || metrics::scrape(running.get().map(Arc::as_ref), options.shards);
        serve_probes(address, ready.clone(), scrape).await?;
    }
    let home = Home::connect(options.kube)?;
    if let Some(address) = options.listen_webhooks {
        webhook::serve(address, home.cluster.client()).await?;
    }
    let elect = async {
        let discovered = await_crds(&home.cluster).await?;
        let mut election =
            Election::join(home.cluster.client(), options.identity, options.shards, home.fence.clone()).await;
        // A standby is ready too, or a rolling update would wait for ever.
        ready.store(true, Relaxed);
        anyhow::Ok((election.win().await?, election, discovered))
    };
    let (shard, mut election, discovered) = tokio::select! {
        elected = elect => elected?,
        () = &mut stop => return Ok(()),
    };

    let fence = home.fence.clone();
    let work = async {
        let (key, plugin_dir) = (hash_key::load(&home.cluster).await?, options.render.plugin_dir.clone());
        let sources = Sources::new(
            options.render.cache_dir.clone().unwrap_or_else(std::env::temp_dir).join("sources"),
            options.policy,
        );
        let shared = running.get_or_init(|| Shared::new(home, shard, key, Renderer::new(options.render), sources));
        let _pushes = webhook::hear(shared).await;
        let _watches = inputs::start(shared, plugin_dir).await;
        tracing::info!(kubernetes = discovered.version, lease = shard.lease_name(), "controller started");
        loop {
            tokio::time::sleep(SWEEP).await;
            shared.sources.forget_unused();
        }
    };
    let result = tokio::select! {
        failed = work => failed,
        () = election.hold() => Err(anyhow!("the Lease {} is no longer this replica's, so it stops", shard.lease_name())),
        () = stop => Ok(()),
    };
    tracing::info!("controller stopping");
    if let Some(shared) = running.get().filter(|_| result.is_ok()) {
        shared.apps.read().values().filter_map(|app| app.task.lock().take()).for_each(|task| task.abort());
        tokio::join!(shared.events.flush(), tokio::time::sleep(DRAIN));
    }
    fence.close();
    election.release().await;
    result
}

/// CRDs that were applied a moment ago are not served yet.
async fn await_crds(cluster: &Cluster) -> anyhow::Result<Arc<Discovered>> {
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        let discovered = cluster.rediscover().await?;
        let missing = ["Application", "Approval", "Plugin", "SecretStore"]
            .into_iter()
            .find(|kind| discovered.apis.kind((GROUP, kind)).is_none());
        let Some(kind) = missing else { return Ok(discovered) };
        ensure!(
            Instant::now() < deadline,
            "the cluster has no {kind} CRD; run `holdfast crds | kubectl apply --server-side -f -`"
        );
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}

async fn serve_probes(
    address: SocketAddr,
    ready: Arc<AtomicBool>,
    scrape: impl Fn() -> String + Clone + Send + Sync + 'static,
) -> anyhow::Result<()> {
    let listener =
        tokio::net::TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "serving /healthz, /readyz and /metrics");
    let readiness =
        move || async move { if ready.load(Relaxed) { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE } };
    let metrics = move || async move { ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], scrape()) };
    let routes = Router::new()
        .route("/healthz", get(StatusCode::OK))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
