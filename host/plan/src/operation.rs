//! One sync, from its start to its end. It is saved with the inventory, so a restart resumes it.

use std::{sync::Arc, time::Duration};

use holdfast_api::{Retry, Source};
use serde::{Deserialize, Serialize};

use crate::{Cause, Departure, Inventory, Millis, Phase, Standing, Target};

/// How often a sync with side effects is retried, unless the Application says.
const DEFAULT_RETRIES: u32 = 5;

/// Enough to render something again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    /// One for each source, joined by commas. A chart's is its version.
    pub commit: String,
    pub sources: Arc<[Source]>,
    /// Of the target that it rendered to.
    pub digest: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Operation {
    pub nonce: String,
    pub version: Version,
    /// A person asked for it, so it goes on without automation.
    pub requested: bool,
    /// It is a cascade.
    pub deletes: bool,
    /// There was no history and none of the objects existed. Unknown until the preflight.
    pub is_install: Option<bool>,
    /// Failures so far.
    pub attempt: u32,
    /// The last step that is over.
    pub done: Option<(Phase, i32)>,
    /// When the current step began to wait.
    pub waiting_since: Option<Millis>,
    pub failure: Option<Failure>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    /// `None` when the retries are used up.
    pub retry_at: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub id: u32,
    pub at: Millis,
    pub version: Version,
    pub has_delete_hooks: bool,
}

/// A rollback. It stands in for the source until that changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub release: u32,
    pub version: Version,
    /// The commit and sources that it was asked for at.
    pub instead_of: (String, Vec<Source>),
}

impl Operation {
    /// Names one run of one phase's hooks.
    pub fn run(&self, phase: Phase) -> String {
        format!("{}-{}-{phase:?}", self.nonce, self.attempt)
    }

    pub fn fail(&mut self, message: String, retry: &Retry, runs_hooks: bool, now: Millis) {
        let default = if runs_hooks || self.requested { DEFAULT_RETRIES } else { u32::MAX };
        let limit = retry.limit.map_or(default, |limit| u32::try_from(limit).unwrap_or(u32::MAX));
        let seconds = |setting: Option<_>, default| setting.map_or(Duration::from_secs(default), Duration::from);
        let growth = retry.backoff.factor.unwrap_or(2).saturating_pow(self.attempt);
        let pause =
            seconds(retry.backoff.duration, 5).saturating_mul(growth).min(seconds(retry.backoff.max_duration, 180));
        let retry_at = (self.attempt < limit).then(|| now.saturating_add((pause.as_millis() as Millis).max(100)));
        (self.failure, self.waiting_since) = (Some(Failure { message, retry_at }), None);
    }

    /// Starts the next attempt, from the first step.
    pub fn retry(&mut self) {
        (self.attempt, self.done, self.waiting_since, self.failure) = (self.attempt + 1, None, None, None);
    }
}

impl Inventory {
    /// The digest of the target that the cluster was last brought to.
    pub fn synced_digest(&self) -> Option<u64> {
        self.history.last().map(|release| release.version.digest)
    }

    /// Starts a sync, in place of any that is under way.
    pub fn begin(&mut self, version: Version, requested: bool, nonce: String) {
        self.abandon();
        self.operation = Some(Operation { nonce, version, requested, ..Operation::default() });
    }

    /// Ends the sync under way. What it meant to delete along the way was for its own sake.
    pub fn abandon(&mut self) {
        self.operation = None;
        for entry in self.entries.values_mut() {
            entry.departure.take_if(|departure| !departure.is_final());
            if let Some(departure) = entry.departure.as_mut().filter(|departure| departure.in_the_way) {
                (departure.in_the_way, departure.standing) = (false, Standing::Undecided);
            }
        }
    }

    /// The Application's own options can change while no manifest does, so they cannot wait for an apply.
    pub fn describe_unchanged(&mut self, target: &Target) {
        for wanted in &target.objects {
            let entry = self.entries.get_mut(&wanted.id);
            if let Some(entry) = entry.filter(|entry| entry.applied.is_some_and(|it| it.digest == wanted.digest)) {
                entry.describe(wanted);
            }
        }
    }

    /// Lets what is missing from the render now be pruned, although automation would not prune.
    pub fn request_prune(&mut self) {
        self.entries
            .values_mut()
            .filter_map(|entry| entry.departure.as_mut())
            .for_each(|departure| departure.requested = true);
    }

    /// Ends the sync as a success.
    pub fn finish(&mut self, target: &Target, history_limit: usize, now: Millis) {
        self.retire_hooks(target, true, now);
        let Some(Operation { version, .. }) = self.operation.take() else { return };
        // Syncing the same thing again must not push out what there is to roll back to.
        let repeated = self.history.pop_if(|last| last.version.digest == version.digest).map(|last| last.id);
        let id = repeated.unwrap_or_else(|| self.history.last().map_or(1, |release| release.id + 1));
        let has_delete_hooks = target.has_hooks(&[Phase::PreDelete, Phase::PostDelete]);
        self.history.push(Release { id, at: now, version, has_delete_hooks });
        // The latest one says what is synced, so it always stays.
        self.history.drain(..self.history.len().saturating_sub(history_limit.max(1)));
        self.allowed_guards.clear();
        self.share_sources();
    }

    /// Most syncs have the sources of the one before, which would otherwise be most of an inventory's memory.
    pub fn share_sources(&mut self) {
        let mut previous = Arc::default();
        for Release { version, .. } in &mut self.history {
            if version.sources != previous {
                previous = version.sources.clone();
            }
            version.sources = previous.clone();
        }
    }

    /// Marks the hooks whose delete policy applies. It is done when a sync ends, since one hook may need another.
    pub fn retire_hooks(&mut self, target: &Target, sync_succeeded: bool, now: Millis) {
        let Some(operation) = &self.operation else { return };
        for (wanted, hook) in target.objects.iter().filter_map(|wanted| Some((wanted, wanted.hook.as_ref()?))) {
            let Some(entry) = self.entries.get_mut(&wanted.id).filter(|entry| entry.departure.is_none()) else {
                continue;
            };
            let run = entry.hook.as_ref().filter(|run| run.run.starts_with(&operation.nonce));
            let goes = match run.and_then(|run| run.succeeded) {
                Some(true) => {
                    hook.delete_on_success
                        || (hook.delete_on_failure && !sync_succeeded && !wanted.runs_to_completion())
                }
                Some(false) => hook.delete_on_failure,
                None => false,
            };
            entry.departure = goes.then(|| Departure::new(Cause::Hook, &operation.version.commit, now));
        }
    }
}
