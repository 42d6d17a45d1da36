//! Follows Applications until there is a verdict on each, and makes one exit code of the verdicts.

use std::{collections::BTreeMap, time::Duration};

use anyhow::bail;
use futures::StreamExt;
use holdfast_view::{Change, ErrorKind, Row, Selection};
use indicatif::ProgressBar;
use kube::Client;

use super::{print, rows};
use crate::{Exit, style::safe};

/// None while there is more to wait for.
pub type Verdict = Option<Result<(), Exit>>;

pub trait Judge {
    /// Whether the first failure ends the wait for the others.
    const FAILS_FAST: bool;

    async fn verdict(&mut self, row: &Row) -> Verdict;

    /// What is still being waited for.
    fn obstacle(&self, row: &Row) -> String;
}

/// Exit code 3 for a refused render, and 4 for a hold.
pub fn refusal_or_hold(row: &Row) -> Option<Exit> {
    if row.refused {
        Some(Exit(3, format!("render refused ({})\n{}", row.reason, row.message)))
    } else {
        row.hold.as_ref().map(|_| Exit(4, format!("deletion held: {}", row.message)))
    }
}

pub fn readiness(row: &Row) -> String {
    if row.message.is_empty() { row.reason.clone() } else { format!("{}: {}", row.reason, row.message) }
}

/// A controller that cannot reach the destination takes up no request either, and then the status says so.
pub fn no_answer(row: &Row) -> String {
    let is_stuck = row.refused || row.reason == "ReconcileFailed";
    let last = if is_stuck { format!(" Its last report was {}", readiness(row)) } else { String::new() };
    format!("nothing has answered; is the controller running?{last}")
}

struct Following<J> {
    /// By UID, so that another Application of the same name is not taken for it.
    pending: BTreeMap<String, (Row, J)>,
    failures: Vec<(Row, Exit)>,
    total: usize,
    spinner: ProgressBar,
}

/// `failures` are of Applications that need no following. With no time to wait, each is judged as it is.
pub async fn follow<J: Judge>(
    client: &Client,
    selection: &Selection,
    pending: Vec<(Row, J)>,
    failures: Vec<(Row, Exit)>,
    timeout: Duration,
) -> anyhow::Result<()> {
    let (total, first) = (pending.len() + failures.len(), Vec::from_iter(pending.iter().map(|(row, _)| row.clone())));
    let pending = pending.into_iter().map(|it| (it.0.uid.clone(), it)).collect();
    let mut following = Following { pending, failures, total, spinner: print::spinner("") };
    following.take(Change::All(first)).await?;

    let (mut changes, mut outage) = (holdfast_view::watch(client, selection), None);
    let mut deadline = std::pin::pin!(tokio::time::sleep(timeout));
    while !following.is_over() {
        let change = tokio::select! {
            biased;
            () = &mut deadline => break,
            Some(change) = changes.next() => change,
        };
        match change {
            Ok(change) => {
                outage = None;
                following.take(change).await?;
            }
            Err(error) if error.kind == ErrorKind::Unavailable => outage = Some(error.message),
            Err(error) => return Err(error.into()),
        }
    }
    if !following.is_over() {
        for (row, judge) in std::mem::take(&mut following.pending).into_values() {
            let why = outage.clone().unwrap_or_else(|| judge.obstacle(&row));
            let message = format!(
                "no result after {timeout:?}: {why}\nSee `holdfast get {}`, or allow more with --timeout",
                row.command_name()
            );
            following.failures.push((row, Exit(2, message)));
        }
    }
    conclude(following.failures, total)
}

/// With several failures, the lowest code counts: 4 then means that approvals are all that is lacking.
pub fn conclude(mut failures: Vec<(Row, Exit)>, total: usize) -> anyhow::Result<()> {
    let Some(code) = failures.iter().map(|(_, exit)| exit.0).min() else { return Ok(()) };
    if total == 1 {
        bail!(failures.remove(0).1);
    }
    failures.sort_by_key(|(row, _)| rows::title(row));
    let each = failures.iter().map(|(row, exit)| format!("\n{}: {}", rows::title(row), exit.1.replace('\n', "\n  ")));
    bail!(Exit(code, format!("{} of {total} Applications failed{}", failures.len(), each.collect::<String>())));
}

impl<J: Judge> Following<J> {
    fn is_over(&self) -> bool {
        self.pending.is_empty() || (J::FAILS_FAST && !self.failures.is_empty())
    }

    async fn take(&mut self, change: Change<Row>) -> anyhow::Result<()> {
        let (rows, gone) = match change {
            Change::All(rows) => {
                let uids: std::collections::HashSet<_> = rows.iter().map(|row| &row.uid).collect();
                let gone = self.pending.keys().filter(|uid| !uids.contains(uid)).cloned().collect();
                (rows, gone)
            }
            Change::Changed(row) => (vec![row], Vec::new()),
            Change::Gone(row) => (Vec::new(), vec![row.uid]),
        };
        for (row, _) in gone.iter().filter_map(|uid| self.pending.remove(uid)) {
            let message =
                format!("{} was deleted, or no longer matches. `holdfast get -A` lists what there is", row.name);
            self.failures.push((row, Exit(2, message)));
        }
        for row in rows {
            let Some((_, mut judge)) = self.pending.remove(&row.uid) else { continue };
            match judge.verdict(&row).await {
                None => drop(self.pending.insert(row.uid.clone(), (row, judge))),
                Some(Err(exit)) => self.failures.push((row, exit)),
                Some(Ok(())) => {
                    let lines = Vec::from_iter([rows::sentence(&row)].into_iter().chain(print::indented(&row.message)));
                    self.spinner.suspend(|| print::lines(&lines))?;
                }
            }
        }
        if let Some((row, judge)) = self.pending.values().next() {
            let done = format!("{}/{} ", self.total - self.pending.len(), self.total);
            self.spinner.set_prefix(if self.total > 1 { done } else { String::new() });
            let obstacle =
                if row.requested || row.stale { "waiting for the controller".to_owned() } else { judge.obstacle(row) };
            self.spinner.set_message(format!("{}: {}", rows::title(row), safe(&rows::gist(&obstacle))));
        }
        Ok(())
    }
}
