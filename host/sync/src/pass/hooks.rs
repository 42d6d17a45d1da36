//! Hooks run once for each attempt of a sync. The run is recorded before the hook is created.

use holdfast_api::HealthState;
use holdfast_plan::{Cause, Departure, HookRun, Propagation, Step, Wanted, guard::Live, some_of};
use serde_json::Value;

use super::{Pass, Progress};
use crate::{Error, cluster::Detail, now};

impl Pass<'_> {
    pub(super) fn has_started(&self, wanted: &Wanted, run: &str) -> bool {
        let entry = self.inventory.entries.get(&wanted.id);
        entry.is_some_and(|entry| {
            entry
                .hook
                .as_ref()
                .is_some_and(|hook| hook.run == run && (entry.applied.is_some() || hook.succeeded.is_some()))
        })
    }

    /// Gives each hook an entry for this run, or marks its earlier self for deletion.
    pub(super) async fn prepare_hooks(&mut self, due: &[&Wanted], run: &str) -> Result<Progress, Error> {
        let mut progress = Progress::Done;
        for (&wanted, hook) in due.iter().filter_map(|wanted| Some((wanted, wanted.hook.as_ref()?))) {
            let entry = self.inventory.entries.get(&wanted.id);
            let is_prepared = entry.is_some_and(|entry| entry.hook.as_ref().is_some_and(|hook| hook.run == run));
            if is_prepared || entry.and_then(|entry| entry.departure.as_ref()).is_some_and(|it| it.cause == Cause::Hook)
            {
                continue;
            }
            let object = self.cluster.get_as(&self.cluster.path_of(&wanted.id)?, Detail::Metadata).await?;
            let existing =
                object.as_ref().map(|object| Live::of(&wanted.id, object)).map(|live| (live.uid, live.nonce));
            let is_ours =
                entry.zip(existing.as_ref()).is_some_and(|(entry, (uid, nonce))| entry.is(uid, nonce.as_deref()));
            let replaces = existing.is_some() && (hook.delete_before_creation || wanted.runs_to_completion());
            if replaces && !is_ours && !object.as_ref().is_some_and(is_a_hook) {
                return Ok(Progress::Failed(format!(
                    "{} exists and is not a hook, so it is not replaced by one",
                    wanted.id
                )));
            }
            self.intend(wanted, existing.as_ref());
            let commit = self.operation().version.commit.clone();
            let entry = self.inventory.entries.get_mut(&wanted.id).expect("it was just made");
            entry.uid = existing.map(|(uid, _)| uid);
            if replaces {
                // The pods of a run that is cut short must be gone before the next run starts.
                if entry.hook.as_ref().is_some_and(|run| run.succeeded.is_none()) && wanted.id.kind == "Job" {
                    entry.propagation = Propagation::Foreground;
                }
                (entry.departure, progress) = (Some(Departure::new(Cause::Hook, &commit, now())), Progress::Again);
            } else {
                (entry.hook, entry.applied, entry.departure) =
                    (Some(HookRun { run: run.to_owned(), succeeded: None }), None, None);
            }
        }
        Ok(progress)
    }

    /// One hook's failure waits for the others of its wave, or the retry would cut them short.
    pub(super) async fn await_hooks(&mut self, step: &Step<'_>) -> Result<Progress, Error> {
        let (mut running, mut failed) = (Vec::new(), Vec::new());
        for wanted in step.objects().filter(|wanted| wanted.hook.is_some()) {
            let run = self.inventory.entries.get(&wanted.id).and_then(|entry| entry.hook.as_ref());
            let Some(recorded @ (None | Some(false))) = run.map(|run| run.succeeded) else { continue };
            let health = self.health_of(wanted).await?;
            let succeeded = recorded.or(match health.state {
                HealthState::Healthy => Some(true),
                HealthState::Degraded | HealthState::Missing => Some(false),
                _ => None,
            });
            if let (None, Some(succeeded)) = (recorded, succeeded) {
                self.record_result(wanted, succeeded).await?;
            }
            let state = format!("{} ({})", wanted.id, health.message);
            match succeeded {
                None => running.push(state),
                Some(false) => failed.push(state),
                Some(true) => {}
            }
        }
        let (phase, running, failed) = (step.phase, some_of(running, 3), some_of(failed, 3));
        Ok(match (failed.is_empty(), running.is_empty()) {
            (true, true) => Progress::Done,
            (false, true) => Progress::Failed(format!("the {phase:?} hook {failed} failed")),
            (true, false) => Progress::Waiting(format!("waiting for the {phase:?} hook {running}")),
            (false, false) => Progress::Waiting(format!("the {phase:?} hook {failed} failed; waiting for {running}")),
        })
    }

    async fn record_result(&mut self, wanted: &Wanted, succeeded: bool) -> Result<(), Error> {
        if let Some(run) = self.inventory.entries.get_mut(&wanted.id).and_then(|entry| entry.hook.as_mut()) {
            run.succeeded = Some(succeeded);
        }
        if super::drift::expires(wanted) {
            self.save().await?;
            // This gives the Job the time to live that was held back.
            if let Err(error) = self.apply(wanted, &<_>::default()).await {
                self.warn("HookKept", format!("cannot set the time to live of {}: {error}", wanted.id));
            }
        }
        Ok(())
    }

    pub(super) fn has_spent_hooks(&self) -> bool {
        self.inventory
            .departures()
            .any(|(.., departure)| departure.cause == Cause::Hook && departure.deleted_at.is_none())
    }
}

/// Whether an object that we have no record of was some deployer's hook.
fn is_a_hook(object: &Value) -> bool {
    let mut annotations = object["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.any(|(key, _)| holdfast_objects::HOOK_ANNOTATIONS.contains(&key.as_str()))
}
