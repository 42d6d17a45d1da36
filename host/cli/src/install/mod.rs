//! `holdfast install`.

mod manifests;
pub mod uninstall;

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use holdfast_api::HOME;
use k8s_openapi::api::apps::v1::Deployment;
use kube::{
    Api, Client,
    api::{Patch, PatchParams},
    runtime::{conditions::is_crd_established, wait::await_condition},
};
use serde_json::json;

use self::manifests::{IMAGE, Manifest};
use crate::{
    connection::{Connection, plain},
    output,
};

const DEPLOYMENT: &str = "holdfast";
const CRD_PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Args {
    /// The image, where you pushed it [default: the name in the image archive, for nodes that have loaded it].
    #[arg(long, value_parser = image)]
    image: Option<String>,
    /// Print the manifests and change nothing. Needs no cluster.
    #[arg(long)]
    dry_run: bool,
    /// Take back fields that someone else has changed, such as the replicas or the controller's flags.
    #[arg(long)]
    force_conflicts: bool,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let mut manifests = manifests::all()?;
    let slot = manifests.iter_mut().find_map(Manifest::image_mut).context("the manifests name no image")?;
    let image = args.image.clone().unwrap_or_else(|| slot.as_str().unwrap_or_default().to_owned());
    *slot = image.as_str().into();
    if args.dry_run {
        return output::print(manifests.iter().map(|manifest| json!(manifest.object).into()), output::Format::Yaml);
    }

    let client = args.connection.client().await?;
    if args.image.is_none() {
        refuse_to_forget_the_registry(&client, &image).await?;
    }
    for manifest in &manifests {
        apply(&client, manifest, args.force_conflicts).await?;
        output::say(format!("applied {manifest}"))?;
    }
    output::say(format!(
        "\nHoldfast is installed, with the image {image}. Wait for it to start:\n\n    \
         kubectl rollout status deployment/{DEPLOYMENT} -n {HOME}\n\n\
         Then create an Application in {HOME}. `kubectl explain hfapp.spec` describes one."
    ))
}

fn image(text: &str) -> Result<String, &'static str> {
    let is_one_word = !text.is_empty() && !text.contains(char::is_whitespace);
    is_one_word.then(|| text.to_owned()).ok_or("write it as REGISTRY/NAME:TAG or REGISTRY/NAME@DIGEST")
}

/// An upgrade that fell back to the default image would start pods that no node can pull.
async fn refuse_to_forget_the_registry(client: &Client, default: &str) -> anyhow::Result<()> {
    let installed = Api::<Deployment>::namespaced(client.clone(), HOME).get_opt(DEPLOYMENT).await.map_err(plain)?;
    if let Some(running) = json!(installed).pointer(IMAGE).and_then(|image| image.as_str()) {
        ensure!(
            running.split(':').next() == default.split(':').next(),
            "the installed image is {running}; say with --image which one to run now"
        );
    }
    Ok(())
}

async fn apply(client: &Client, manifest: &Manifest, force: bool) -> anyhow::Result<()> {
    let name = manifest.name();
    let params = PatchParams { force, ..PatchParams::apply("holdfast-install") };
    let applied = match manifest.api(client).patch(&name, &params, &Patch::Apply(&manifest.object)).await {
        Err(kube::Error::Api(status)) if status.code == 409 => {
            bail!("{manifest} has changes that this would undo; --force-conflicts undoes them\n{}", status.message)
        }
        other => other.map_err(plain).with_context(|| format!("cannot apply {manifest}"))?,
    };
    ensure!(
        applied.metadata.deletion_timestamp.is_none(),
        "{manifest} is being deleted; finish that with `holdfast uninstall`, then install again"
    );
    if manifest.is_crd() {
        let established = await_condition(Api::all(client.clone()), &name, is_crd_established());
        tokio::time::timeout(CRD_PATIENCE, established)
            .await
            .with_context(|| format!("the API server does not serve {manifest}"))??;
    }
    Ok(())
}
