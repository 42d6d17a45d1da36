//! `holdfast ui`.

use std::{io::Write, sync::Arc};

use anyhow::Context;
use clap_complete::ArgValueCandidates;
use futures::FutureExt;
use holdfast_api::HOME;
use holdfast_view::ErrorKind;
use holdfast_web::{About, Dashboard, Fleet};
use kube::{Client, Config};

use crate::{connection::Connection, style::safe};

#[derive(clap::Args)]
pub struct Args {
    /// Show one namespace [default: all that you may list, or else your context's, or else holdfast-system].
    #[arg(short, long, add = ArgValueCandidates::new(crate::completion::namespaces))]
    namespace: Option<String>,
    /// The port on 127.0.0.1 [default: any that is free].
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { namespace, port, connection }: Args) -> anyhow::Result<()> {
    let config = connection.config().await?;
    let client = connection.client().await?;
    let (namespace, fleet) = follow_widest(&client, &config, namespace).await?;
    let server = config.cluster_url.host().unwrap_or_default().to_owned();
    let context = connection.context.clone().or_else(|| connection.read_kubeconfig().ok()?.current_context);
    let about = About { context: context.unwrap_or_else(|| server.clone()), server, namespace };
    eprintln!(
        "Showing {} of {}, with your own rights. Ctrl-C stops it.\nEach link signs in one browser, and is followed by another:",
        about.namespace.as_ref().map_or("all namespaces".to_owned(), |name| format!("the namespace {}", safe(name))),
        safe(&about.context),
    );

    let differ = Box::new(move |application| diff(config.clone(), application).boxed());
    // Whoever read the first link may have stopped reading.
    let announce = |link: &str| drop(writeln!(std::io::stdout(), "{link}"));
    let port = port.unwrap_or(0);
    let served = Dashboard { client, about, fleet, differ }.serve(port, announce).await;
    served.with_context(|| format!("cannot listen on 127.0.0.1:{port}; choose another --port, or leave it out"))
}

async fn diff(config: Config, application: holdfast_api::Application) -> anyhow::Result<serde_json::Value> {
    Ok(serde_json::to_value(crate::diff::of_application(config, application).await?)?)
}

/// The namespace that was asked for, or else the most that the user may list.
async fn follow_widest(
    client: &Client,
    config: &Config,
    asked: Option<String>,
) -> anyhow::Result<(Option<String>, Arc<Fleet>)> {
    let refusal = match Fleet::follow(client, asked.clone()).await {
        Err(error) if error.kind == ErrorKind::Forbidden && asked.is_none() => error,
        outcome => return Ok((asked, outcome?)),
    };
    for namespace in [&config.default_namespace, HOME].map(|name| Some(name.to_owned())) {
        if let Ok(fleet) = Fleet::follow(client, namespace.clone()).await {
            return Ok((namespace, fleet));
        }
    }
    Err(refusal.into())
}
