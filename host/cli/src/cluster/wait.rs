//! `holdfast wait`. It changes nothing, so reading Applications is all that it needs.

use std::time::Duration;

use holdfast_api::SYNC_GAVE_UP;
use holdfast_view::Row;
use kube::Client;

use super::{
    follow::{Judge, Verdict, follow, no_answer, readiness, refusal_or_hold},
    rows::{is_commit, short, version},
    target::Apps,
};
use crate::Exit;

/// As in git. Fewer would match a stranger's commit too easily.
const MIN_DIGITS: usize = 7;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    apps: Apps,
    /// A commit, by 7 or more of its digits, or a chart's version. No other revision will do, not even a later one.
    #[arg(long, value_parser = revision)]
    revision: Option<String>,
    /// How long to wait. With 0s, look once.
    #[arg(long, value_name = "DURATION", default_value = "15m", value_parser = crate::duration)]
    timeout: Duration,
}

pub async fn run(Args { apps, revision, timeout }: Args) -> anyhow::Result<()> {
    let (client, rows) = apps.find().await?;
    if let Some(revision) = revision.as_ref().filter(|revision| !is_abbreviation(revision)) {
        let has_chart = |row: &Row| row.sources.iter().any(|source| !source.chart.is_empty());
        anyhow::ensure!(
            rows.iter().all(has_chart),
            "{revision} is not a commit of at least {MIN_DIGITS} digits. For a branch or a tag, pass \"$(git rev-parse {revision}^{{commit}})\""
        );
    }
    let goal = || Goal { client: &client, revision: revision.as_deref(), was_reached: false };
    let pending = rows.into_iter().map(|row| (row, goal())).collect();
    follow(&client, &apps.filter.selection(), pending, Vec::new(), timeout).await
}

fn revision(text: &str) -> Result<String, &'static str> {
    (!text.is_empty()).then(|| text.to_owned()).ok_or("it is empty; is the variable set?")
}

fn is_abbreviation(text: &str) -> bool {
    text.len() >= MIN_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// With several sources a status has one revision for each, and any of them may be the wanted one.
fn is_at(revisions: &str, wanted: &str) -> bool {
    revisions.split(',').any(|it| match is_commit(it) {
        true => is_abbreviation(wanted) && it.starts_with(&wanted.to_ascii_lowercase()),
        false => it == wanted || version(it) == wanted,
    })
}

struct Goal<'a> {
    client: &'a Client,
    revision: Option<&'a str>,
    was_reached: bool,
}

impl Judge for Goal<'_> {
    const FAILS_FAST: bool = true;

    async fn verdict(&mut self, row: &Row) -> Verdict {
        let (app, fail) = (row.command_name(), |message| Some(Err(Exit(2, message))));
        // No commit ends these three, so they count at any revision.
        if row.reason == "Unreadable" {
            return fail(readiness(row));
        } else if row.suspended {
            return fail(format!("{} is suspended; run `holdfast resume {app}`", row.name));
        } else if row.reason == "InvalidSpec" && !row.stale {
            return refusal_or_hold(row).map(Err);
        }
        // Neither good news nor bad counts until it is about the present spec and the latest request.
        if row.stale || row.requested {
            return None;
        }
        if let Some(wanted) = self.revision.filter(|wanted| !is_at(&row.revision, wanted)) {
            let is_past = self.was_reached || row.history.iter().any(|(_, past)| is_at(past, wanted));
            let message = format!(
                "{} has moved on from {wanted} to {}. Wait for that with `holdfast wait {app}`, or see `holdfast history {app}`",
                row.name,
                short(&row.revision)
            );
            return if is_past { fail(message) } else { None };
        }
        self.was_reached = true;
        if row.ready {
            return Some(Ok(()));
        }
        match refusal_or_hold(row) {
            Some(Exit(4, _)) if holdfast_view::is_approved(self.client, row).await => None,
            Some(exit) => Some(Err(exit)),
            None if row.reason == "RolledBack" || row.message.contains(SYNC_GAVE_UP) => fail(readiness(row)),
            None => None,
        }
    }

    fn obstacle(&self, row: &Row) -> String {
        let app = row.command_name();
        match self.revision {
            _ if row.stale || row.requested => no_answer(row),
            Some(wanted) if !is_at(&row.revision, wanted) => format!(
                "it is at {} ({}), and was never seen at {wanted}\nIf that is pushed to its branch, `holdfast refresh {app}` looks for it now. \
                 A commit is skipped if a later one is there by then",
                if row.revision.is_empty() { "no revision".to_owned() } else { short(&row.revision) },
                row.reason,
            ),
            _ if row.reason == "OutOfSync" && !row.automated => {
                format!("{}\nIt has no automation, so run `holdfast sync {app}`", readiness(row))
            }
            _ => readiness(row),
        }
    }
}
