//! `holdfast uninstall`. It needs no running controller.

use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use holdfast_api::{Application, HOME, is_cascade_finalizer};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch},
    core::PartialObjectMeta,
};
use serde_json::json;

use super::manifests::{self, Manifest};
use crate::{
    connection::{Connection, plain},
    output::say,
};

const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    /// Go on although there are Applications. They are deleted; what they deployed stays.
    #[arg(long)]
    yes: bool,
    /// How long to wait for it all to be gone.
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = crate::duration)]
    timeout: Duration,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client().await?;
    let count = applications(&client).await?.len();
    ensure!(
        args.yes || count == 0,
        "this deletes every Application ({count}) and all that is in {HOME}, credentials and generated passwords \
         included. What was deployed elsewhere stays. Add --yes to go on"
    );
    // The CRDs come first: once they are being deleted, a controller that still runs starts no cascade.
    let manifests = manifests::all()?;
    for manifest in &manifests {
        delete(&client, manifest).await.with_context(|| format!("cannot delete {manifest}"))?;
    }
    let started = Instant::now();
    for manifest in &manifests {
        while manifest.api(&client).get_opt(&manifest.name()).await.map_err(plain)?.is_some() {
            ensure!(
                started.elapsed() < args.timeout,
                "{manifest} is still being deleted; its status says what it waits for"
            );
            cancel_cascades(&client).await?;
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
    say("Holdfast is uninstalled. What it deployed stays as it is.")
}

#[expect(clippy::disallowed_methods, reason = "these are Holdfast's own objects, which no Application need record")]
async fn delete(client: &Client, manifest: &Manifest) -> anyhow::Result<()> {
    match manifest.api(client).delete(&manifest.name(), &DeleteParams::background()).await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
        other => other.map(drop).map_err(plain),
    }
}

async fn applications(client: &Client) -> anyhow::Result<Vec<PartialObjectMeta<Application>>> {
    match Api::all(client.clone()).list(&<_>::default()).await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Vec::new()),
        other => Ok(other.map_err(plain)?.items),
    }
}

/// With the controller gone, nothing else would remove these finalizers.
async fn cancel_cascades(client: &Client) -> anyhow::Result<()> {
    for application in applications(client).await? {
        let others: Vec<_> = application.finalizers().iter().filter(|it| !is_cascade_finalizer(it)).collect();
        if others.len() == application.finalizers().len() {
            continue;
        }
        let patch = json!({"metadata": {"finalizers": others, "resourceVersion": application.resource_version()}});
        let namespace = application.namespace().unwrap_or_default();
        let api = Api::<PartialObjectMeta<Application>>::namespaced(client.clone(), &namespace);
        match api.patch(&application.name_any(), &<_>::default(), &Patch::Merge(patch)).await {
            // It is gone, or has changed and is looked at again.
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => {}
            other => drop(other.map_err(plain)?),
        }
    }
    Ok(())
}
