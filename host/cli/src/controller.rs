//! `holdfast controller`.

use std::{io::IsTerminal, net::SocketAddr, path::PathBuf, time::Duration};

use holdfast_controller::SANDBOX_SLOTS;
use holdfast_render::{Lifetime, Limits};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::{
    filter::{LevelFilter, filter_fn},
    prelude::*,
};

use crate::{access::Access, connection::Connection, traces};

#[derive(clap::Args)]
pub struct Args {
    /// Answer /healthz, /readyz and /metrics here, such as 0.0.0.0:8080.
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Take webhooks here, such as 0.0.0.0:8081. Nothing else is served on this port.
    #[arg(long, value_name = "ADDR")]
    listen_webhooks: Option<SocketAddr>,
    /// Send traces to this OTLP/HTTP collector, such as http://collector:4318 [default: from OTEL_EXPORTER_OTLP_*].
    #[arg(long, value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// Split the Applications among this many replicas. Any more replicas stand by.
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=64))]
    shards: u32,
    /// This replica's name. One that restarts with the same name need not wait for its Lease [default: a random one].
    #[arg(long, value_name = "NAME", env = "HOLDFAST_IDENTITY")]
    identity: Option<String>,
    /// Look for NAME.wasm here before the bundled plugins. Changes take effect within seconds.
    #[arg(long, value_name = "DIR")]
    plugin_dir: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
    /// How long one plugin may run.
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = crate::duration)]
    plugin_timeout: Duration,
    /// How much memory one plugin may use, in MiB.
    #[arg(long, value_name = "MIB", default_value_t = Limits::default().memory_bytes >> 20, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(16..=4096))]
    plugin_memory: usize,
    /// [default: text on a terminal, otherwise json]
    #[arg(long, value_enum)]
    log_format: Option<LogFormat>,
    /// One of error, warn, info and debug.
    #[arg(long, default_value = "info")]
    log_level: LevelFilter,
    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let identity = args.identity.clone().unwrap_or_else(holdfast_sync::nonce);
    let (recorder, exporter) = traces::start(args.otlp_endpoint.as_deref(), &identity)?.unzip();
    start_logging(&args, recorder);
    let limits = Limits { time: args.plugin_timeout, memory_bytes: args.plugin_memory << 20, ..Limits::default() };
    let render = holdfast_render::Options {
        plugin_dir: args.plugin_dir,
        cache_dir: holdfast_render::default_cache_dir(),
        limits,
        grants: args.access.grants.clone(),
        ..holdfast_render::Options::new(holdfast_bundled::PLUGINS, Lifetime::Service { concurrency: SANDBOX_SLOTS })
    };
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let stop = async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    };
    let options = holdfast_controller::Options {
        kube: args.connection.config().await?,
        render,
        policy: args.access.policy(),
        listen: args.listen,
        listen_webhooks: args.listen_webhooks,
        identity,
        shards: args.shards,
    };
    let result = holdfast_controller::run(options, stop).await;
    if let Some(exporter) = exporter {
        exporter.flush().await;
    }
    result
}

fn start_logging(args: &Args, recorder: Option<traces::Recorder>) {
    let is_terminal = std::io::stderr().is_terminal();
    // Libraries stay silent: at their verbose levels, and when they cannot parse one, they log whole objects.
    let (level, is_ours) = (args.log_level, |it: &tracing::Metadata<'_>| it.target().starts_with("holdfast"));
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    let lines = match args.log_format.unwrap_or(if is_terminal { LogFormat::Text } else { LogFormat::Json }) {
        LogFormat::Text => lines.with_ansi(is_terminal).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    // Without a recorder nothing wants spans, so none is made.
    let mut layers =
        vec![lines.with_filter(filter_fn(move |it| is_ours(it) && !it.is_span() && *it.level() <= level)).boxed()];
    layers.extend(
        recorder.map(|recorder| recorder.with_filter(filter_fn(move |it| is_ours(it) && it.is_span())).boxed()),
    );
    tracing_subscriber::registry().with(layers).init();
}
