//! The state machine of one sync: phases, waves, deadlines and retries.

use holdfast_api::HealthState;
use holdfast_plan::{Operation, Phase, Step, Target, Wanted, some_of};

use super::{Pass, Progress};
use crate::{Error, now};

/// Past every step, the SyncFail hooks included.
const OVER: Option<(Phase, i32)> = Some((Phase::PostDelete, i32::MAX));

/// Returns from the function unless the part is done.
macro_rules! finish {
    ($part:expr) => {
        match $part.await? {
            Progress::Done => {}
            unfinished => return Ok(unfinished),
        }
    };
}
pub(super) use finish;

impl Pass<'_> {
    pub(super) fn operation(&mut self) -> &mut Operation {
        self.inventory.operation.as_mut().expect("this runs only during a sync")
    }

    pub(super) async fn operate(&mut self, target: &Target) -> Result<Progress, Error> {
        if self.operation().failure.is_some() {
            finish!(self.after_failure(target));
        }
        let progress = self.run_sync(target).await?;
        if let Progress::Done = progress {
            let commit = self.operation().version.commit.clone();
            self.inventory.finish(target, self.app.spec.revision_history_limit.unwrap_or(10) as usize, now());
            self.memory.preflight = <_>::default();
            self.note("Synced", format!("synced to commit {commit:.10}"));
            // Hooks may have a delete policy.
            return Ok(if self.has_spent_hooks() { Progress::Again } else { Progress::Done });
        }
        Ok(self.settle(progress, target))
    }

    async fn run_sync(&mut self, target: &Target) -> Result<Progress, Error> {
        match self.preflight(target, &[Phase::PreSync, Phase::Sync, Phase::PostSync]).await? {
            Progress::Done => {}
            // Nothing was written, so SyncFail hooks have nothing to answer for.
            failed @ Progress::Failed(_) if self.operation().done.is_none() => {
                self.operation().done = OVER;
                return Ok(failed);
            }
            unfinished => return Ok(unfinished),
        }
        finish!(self.run_phase(target, Phase::PreSync));
        finish!(self.clear_the_way(target));
        finish!(self.run_phase(target, Phase::Sync));
        finish!(self.prune(target));
        self.run_phase(target, Phase::PostSync).await
    }

    /// Starts the clock on a wait, and turns a failure or a missed deadline into a planned retry.
    pub(super) fn settle(&mut self, progress: Progress, target: &Target) -> Progress {
        let timeout = self.timeout();
        let message = match progress {
            Progress::Failed(message) => message,
            Progress::Waiting(why) => {
                let deadline = *self.operation().waiting_since.get_or_insert(now()) + timeout;
                if now() < deadline {
                    self.report.wake_by(deadline);
                    self.report.waiting = Some(("Syncing", why.clone()));
                    return Progress::Waiting(why);
                }
                format!("timed out after {}s: {why}", timeout / 1000)
            }
            other => {
                self.operation().waiting_since.take_if(|_| matches!(other, Progress::Held));
                return other;
            }
        };
        self.warn("SyncFailed", message.clone());
        let (retry, hooks) =
            (&self.app.spec.sync_policy.retry, target.objects.iter().any(|wanted| wanted.hook.is_some()));
        let message = self.world.masked(&message);
        self.operation().fail(message, retry, hooks, now());
        Progress::Again
    }

    /// Runs the SyncFail hooks and waits out the back-off. `Done` means that the next attempt has begun.
    pub(super) async fn after_failure(&mut self, target: &Target) -> Result<Progress, Error> {
        if self.operation().done != OVER {
            let progress =
                if self.operation().deletes { Progress::Done } else { self.run_phase(target, Phase::SyncFail).await? };
            let deadline = *self.operation().waiting_since.get_or_insert(now()) + self.timeout();
            match progress {
                Progress::Waiting(_) if now() < deadline => {
                    self.report.wake_by(deadline);
                    return Ok(progress);
                }
                Progress::Again | Progress::Held => return Ok(progress),
                Progress::Failed(why) | Progress::Waiting(why) => self.warn("HookFailed", why),
                Progress::Done => {}
            }
            self.operation().done = OVER;
            self.inventory.retire_hooks(target, false, now());
            self.cleared = None;
        }
        finish!(self.delete_spent_hooks(target));
        let is_unblocked =
            self.inventory.departures().any(|(.., it)| it.in_the_way && it.is_cleared() && it.note.is_empty());
        let retry_at = self.operation().failure.as_ref().and_then(|failure| failure.retry_at);
        if retry_at.is_some_and(|at| at <= now()) || (is_unblocked && self.report.released.is_some()) {
            self.operation().retry();
            return Ok(Progress::Done);
        }
        retry_at.into_iter().for_each(|at| self.report.wake_by(at));
        Ok(Progress::Held)
    }

    /// Runs the waves of a phase that are not yet over.
    pub(super) async fn run_phase(&mut self, target: &Target, phase: Phase) -> Result<Progress, Error> {
        let steps = target.steps(self.operation().is_install);
        for (at, step) in steps.iter().enumerate().filter(|(_, step)| step.phase == phase) {
            let place = Some((step.phase, step.wave));
            if place <= self.operation().done {
                continue;
            }
            // Pruning does not wait for the last wave to be healthy, but PostSync hooks do.
            let before = steps[..at].last().filter(|before| before.phase == Phase::Sync && phase == Phase::PostSync);
            if let Some(last_wave) = before {
                finish!(self.await_health(last_wave.objects().collect(), last_wave));
            }
            for tier in &step.tiers {
                finish!(self.write_tier(target, tier, phase));
            }
            finish!(self.await_hooks(step));
            if phase != Phase::Sync || steps.get(at + 1).is_some_and(|next| next.phase == Phase::Sync) {
                finish!(self.await_health(step.objects().collect(), step));
            }
            (self.operation().done, self.operation().waiting_since) = (place, None);
        }
        Ok(Progress::Done)
    }

    async fn await_health(&mut self, mut objects: Vec<&Wanted>, step: &Step<'_>) -> Result<Progress, Error> {
        objects.retain(|wanted| wanted.hook.is_none() && !self.inventory.contested.contains(&wanted.id));
        let mut unready = Vec::new();
        for wanted in objects {
            let health = self.health_of(wanted).await?;
            match health.state {
                HealthState::Healthy | HealthState::Suspended => {}
                HealthState::Degraded if wanted.runs_to_completion() => {
                    return Ok(Progress::Failed(format!("{} failed: {}", wanted.id, health.message)));
                }
                state => unready.push(format!("{} ({state:?}: {})", wanted.id, health.message)),
            }
        }
        Ok(if unready.is_empty() {
            Progress::Done
        } else {
            Progress::Waiting(format!("wave {} waits for {}", step.wave, some_of(unready, 3)))
        })
    }
}
