//! The commands that ask the controller for something: sync, renew, refresh, rollback, suspend and resume.

use std::time::Duration;

use futures::{StreamExt, stream};
use holdfast_view::{Ask, Row};
use kube::Client;

use super::{
    follow::{Judge, Verdict, conclude, follow, no_answer, readiness, refusal_or_hold},
    print, rows,
    target::{App, Apps},
};
use crate::Exit;

const MAX_IN_FLIGHT: usize = 12;

#[derive(clap::Args)]
pub struct Patience {
    /// How long to wait for the result. With 0s, ask and return.
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = crate::duration)]
    timeout: Duration,
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    apps: Apps,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct OneArgs {
    #[command(flatten)]
    app: App,
    #[command(flatten)]
    patience: Patience,
}

#[derive(clap::Args)]
pub struct SyncArgs {
    /// Also delete what is no longer rendered, if the guard agrees.
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    args: Args,
}

#[derive(clap::Args)]
pub struct RollbackArgs {
    #[command(flatten)]
    args: OneArgs,
    /// An id from `holdfast history` [default: the sync before the latest].
    id: Option<u32>,
    /// Also delete what that sync did not have, if the guard agrees.
    #[arg(long)]
    prune: bool,
}

impl SyncArgs {
    pub async fn run(self) -> anyhow::Result<()> {
        self.args.run(Ask::Sync { prune: self.prune }).await
    }
}

impl RollbackArgs {
    pub async fn run(self) -> anyhow::Result<()> {
        self.args.run(Ask::Rollback { to: self.id, prune: self.prune }).await
    }
}

impl OneArgs {
    pub async fn run(self, ask: Ask) -> anyhow::Result<()> {
        Args { apps: self.app.into(), patience: self.patience }.run(ask).await
    }
}

impl Args {
    pub async fn run(self, ask: Ask) -> anyhow::Result<()> {
        let (client, rows) = self.apps.find().await?;
        let (total, (asked, failures)) = (rows.len(), ask_each(&client, rows, ask).await);
        if self.patience.timeout.is_zero() {
            print::lines(&Vec::from_iter(asked.iter().map(|row| format!("asked {}", rows::title(row)))))?;
            return conclude(failures, total);
        }
        let syncs = !matches!(ask, Ask::Refresh | Ask::Resume);
        let pending = asked.into_iter().map(|row| {
            let answer = Answer { id: row.request.clone(), syncs, is_taken: false };
            (row, answer)
        });
        follow(&client, &self.apps.filter.selection(), pending.collect(), failures, self.patience.timeout).await
    }
}

pub async fn suspend(apps: Apps) -> anyhow::Result<()> {
    let (client, rows) = apps.find().await?;
    let (total, (suspended, failures)) = (rows.len(), ask_each(&client, rows, Ask::Suspend).await);
    print::lines(&Vec::from_iter(suspended.iter().map(|row| format!("suspended {}", rows::title(row)))))?;
    conclude(failures, total)
}

/// One that cannot be asked does not stop the others.
async fn ask_each(client: &Client, rows: Vec<Row>, ask: Ask) -> (Vec<Row>, Vec<(Row, Exit)>) {
    let (spinner, total) = (print::spinner("asking"), rows.len());
    let asks = stream::iter(rows).map(|row| async move { (holdfast_view::ask(client, &row, ask).await, row) });
    let (mut answers, mut asked, mut failures) = (asks.buffered(MAX_IN_FLIGHT), Vec::new(), Vec::new());
    while let Some((answer, row)) = answers.next().await {
        match answer {
            Ok(row) => asked.push(row),
            Err(error) => failures.push((row, Exit(2, error.message))),
        }
        spinner.set_prefix(format!("{}/{total} ", asked.len() + failures.len()));
    }
    (asked, failures)
}

/// Awaits the result of one request.
struct Answer {
    id: String,
    syncs: bool,
    is_taken: bool,
}

impl Judge for Answer {
    const FAILS_FAST: bool = false;

    async fn verdict(&mut self, row: &Row) -> Verdict {
        self.is_taken |= row.answered == self.id;
        // One that is suspended, or whose spec is refused, takes up no requests.
        let is_deaf = !row.stale && (row.suspended || row.reason == "InvalidSpec");
        if !self.is_taken && !is_deaf {
            let message = format!("a later request replaced this one. See `holdfast get {}`", row.command_name());
            return (row.request != self.id && !row.requested).then_some(Err(Exit(2, message)));
        }
        if self.syncs && row.reason == "Syncing" {
            return None;
        }
        let has_failed = row.suspended || (self.syncs && row.reason.ends_with("Failed"));
        Some(refusal_or_hold(row).or_else(|| has_failed.then(|| Exit(2, readiness(row)))).map_or(Ok(()), Err))
    }

    fn obstacle(&self, row: &Row) -> String {
        if self.is_taken { readiness(row) } else { no_answer(row) }
    }
}
