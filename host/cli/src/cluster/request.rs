//! The commands that ask the controller for something: sync, renew, refresh, rollback, suspend and resume.

use std::time::Duration;

use anyhow::{Context, bail};
use holdfast_api::{Action, Application, REQUEST_ANNOTATION, Request};
use kube::{Api, api::Patch, runtime::wait::await_condition};
use serde_json::{Value, json};

use super::{AppArgs, plain};
use crate::Exit;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    app: AppArgs,
    /// How long to wait for the result. With 0s, ask and return.
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = crate::duration)]
    timeout: Duration,
}

#[derive(clap::Args)]
pub struct SyncArgs {
    #[command(flatten)]
    args: Args,
    /// Also delete what is no longer rendered, if the guard agrees.
    #[arg(long)]
    prune: bool,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    #[command(flatten)]
    sync: SyncArgs,
    /// An id from `holdfast history` [default: the sync before the latest].
    id: Option<u32>,
}

pub async fn sync(SyncArgs { args, prune }: SyncArgs) -> anyhow::Result<()> {
    let (api, application) = args.app.get().await?;
    refuse_if_suspended(&application, &args)?;
    ask(api, &args, (Action::Sync, prune, None), json!({})).await
}

pub async fn renew(args: Args) -> anyhow::Result<()> {
    let (api, application) = args.app.get().await?;
    refuse_if_suspended(&application, &args)?;
    ask(api, &args, (Action::Renew, false, None), json!({})).await
}

pub async fn refresh(args: Args) -> anyhow::Result<()> {
    let (api, application) = args.app.get().await?;
    refuse_if_suspended(&application, &args)?;
    ask(api, &args, (Action::Refresh, false, None), json!({})).await
}

pub async fn rollback(RollbackArgs { sync: SyncArgs { args, prune }, id }: RollbackArgs) -> anyhow::Result<()> {
    let (api, application) = args.app.get().await?;
    refuse_if_suspended(&application, &args)?;
    let history = application.status.unwrap_or_default().history;
    let release = id.map_or_else(|| history.iter().nth_back(1), |id| history.iter().find(|release| release.id == id));
    let release = release
        .with_context(|| format!("there is no such sync to go back to; see `holdfast history {}`", args.app.name))?;
    ask(api, &args, (Action::Rollback, prune, Some(release.id)), json!({})).await
}

pub async fn resume(args: Args) -> anyhow::Result<()> {
    let (api, _) = args.app.get().await?;
    ask(api, &args, (Action::Resume, false, None), json!({"suspend": null})).await
}

pub async fn suspend(app: AppArgs) -> anyhow::Result<()> {
    let (api, _) = app.get().await?;
    patch(&api, &app.name, json!({"spec": {"suspend": true}})).await?;
    println!("suspended {}", app.name);
    Ok(())
}

pub async fn history(app: AppArgs) -> anyhow::Result<()> {
    let (_, application) = app.get().await?;
    println!("{:<4} {:<21} REVISION", "ID", "DEPLOYED");
    for release in application.status.unwrap_or_default().history {
        println!("{:<4} {:<21} {}", release.id, release.deployed_at.0.to_string(), release.revision);
    }
    Ok(())
}

fn refuse_if_suspended(application: &Application, args: &Args) -> anyhow::Result<()> {
    anyhow::ensure!(!application.spec.suspend, "{0} is suspended; run `holdfast resume {0}`", args.app.name);
    Ok(())
}

async fn patch(api: &Api<Application>, name: &str, patch: Value) -> anyhow::Result<Application> {
    // Not one of kubectl's names, or a parent Application would take the change for drift.
    let params = kube::api::PatchParams { field_manager: Some("holdfast-cli".to_owned()), ..<_>::default() };
    api.patch(name, &params, &Patch::Merge(patch)).await.map_err(plain)
}

async fn ask(
    api: Api<Application>,
    args: &Args,
    (action, prune, to): (Action, bool, Option<u32>),
    spec: Value,
) -> anyhow::Result<()> {
    let (name, request) = (&args.app.name, Request { id: holdfast_sync::nonce(), action, prune, to });
    let annotations = json!({REQUEST_ANNOTATION: serde_json::to_string(&request)?});
    let generation =
        patch(&api, name, json!({"metadata": {"annotations": annotations}, "spec": spec})).await?.metadata.generation;
    if args.timeout.is_zero() {
        return Ok(());
    }
    let syncs = matches!(action, Action::Sync | Action::Rollback | Action::Renew);
    let is_over = |application: Option<&Application>| {
        let Some(application) = application else { return true };
        application.status.as_ref().is_some_and(|status| {
            let reason = status.condition("Ready").map_or("", |ready| &ready.reason);
            // An Application whose spec is refused takes up no requests.
            let is_answered = status.request == request.id
                || (reason == "InvalidSpec" && Some(status.observed_generation) == generation);
            is_answered && !(syncs && reason == "Syncing")
        })
    };
    let Ok(over) = tokio::time::timeout(args.timeout, await_condition(api.clone(), name, is_over)).await else {
        let status = api.get(name).await.map_err(plain)?.status.filter(|status| status.request == request.id);
        let why = status.as_ref().and_then(|status| status.condition("Ready")).map(|ready| ready.message.as_str());
        bail!("no result after {:?}: {}", args.timeout, why.unwrap_or("is the controller running?"));
    };
    let application = over?.with_context(|| format!("{name} was deleted"))?;
    let status = application.status.unwrap_or_default();

    let (reason, message) =
        status.condition("Ready").map(|ready| (ready.reason.clone(), ready.message.clone())).unwrap_or_default();
    if status.condition("Rendered").is_some_and(|rendered| rendered.status == "False") {
        bail!(Exit(3, format!("render refused ({reason})\n{message}")));
    } else if status.hold.is_some() {
        bail!(Exit(4, format!("deletion held: {message}")));
    } else if syncs && (reason.ends_with("Failed") || application.spec.suspend) {
        bail!("{reason}: {message}");
    }
    println!("{name} is {:?} and {:?} at {:.10}", status.sync.status, status.health.status, status.sync.revision);
    if !message.is_empty() {
        println!("{message}");
    }
    Ok(())
}
