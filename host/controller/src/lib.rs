//! The controller: watches, one task for each Application, and status.

mod actor;
mod app;
mod asked;
mod credentials;
mod events;
mod feed;
mod finalize;
mod followers;
mod hash_key;
mod inputs;
mod order;
mod outlook;
mod plugins;
mod publish;
mod reconcile;
mod requests;
mod seeds;
mod shared;
mod status;
mod stores;
mod survey;
mod vault_login;
mod world;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use axum::{Router, http::StatusCode, routing::get};
use holdfast_api::GROUP;
use holdfast_sync::{Cluster, Discovered};

pub use crate::credentials::{RepositorySecret, choose as choose_credentials};
use crate::shared::Shared;

/// Renders at once. More than there are cores, so that a few slow plugins do not hold up the rest.
pub const RENDERS_AT_ONCE: u32 = 16;

pub struct Options {
    pub kube: kube::Config,
    pub render: holdfast_render::Options,
    /// Where URLs from repositories' contents may lead.
    pub policy: holdfast_source::Policy,
    /// Where to answer `/healthz` and `/readyz`.
    pub listen: Option<SocketAddr>,
}

/// Runs until `stop` completes. Stopping is safe at any moment.
pub async fn run(options: Options, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let ready = Arc::new(AtomicBool::new(false));
    if let Some(address) = options.listen {
        serve_probes(address, ready.clone()).await?;
    }
    let plugin_dir = options.render.plugin_dir.clone();
    let shared = Shared::new(options.kube, options.render, options.policy)?;
    let work = async {
        let discovered = await_crds(&shared.cluster).await?;
        let key = hash_key::load(&shared.cluster).await?;
        shared.hash_key.get_or_init(|| key);
        inputs::start(&shared, plugin_dir).await;
        ready.store(true, Relaxed);
        tracing::info!(kubernetes = discovered.version, "controller started");
        std::future::pending().await
    };
    tokio::select! {
        failed = work => return failed,
        () = stop => tracing::info!("controller stopping"),
    }
    shared.events.flush().await;
    Ok(())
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

async fn serve_probes(address: SocketAddr, ready: Arc<AtomicBool>) -> anyhow::Result<()> {
    let listener =
        tokio::net::TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(address = %listener.local_addr()?, "serving /healthz and /readyz");
    let readiness =
        move || async move { if ready.load(Relaxed) { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE } };
    let routes = Router::new().route("/healthz", get(StatusCode::OK)).route("/readyz", get(readiness));
    tokio::spawn(axum::serve(listener, routes).into_future());
    Ok(())
}
