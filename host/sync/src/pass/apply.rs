//! Writes one tier of objects: the intents first, then the applies.

use holdfast_plan::{Applied, Cause, Millis, Phase, Target, Wanted, some_of};

use super::{Pass, Progress, check::fault, in_parallel, operation::finish};
use crate::{ApiError, Error, cluster::Seen, now};

/// How long the API server may go on validating against a CRD's old schema. It gives no sign when it stops.
const SCHEMA_LAG: Millis = 5000;

impl Pass<'_> {
    /// Writes those of a tier's objects that this sync still has to.
    pub(super) async fn write_tier(
        &mut self,
        target: &Target,
        tier: &[&Wanted],
        phase: Phase,
    ) -> Result<Progress, Error> {
        let run = self.operation().run(phase);
        let is_due = |it: &&Wanted| match it.hook {
            Some(_) => !self.inventory.contested.contains(&it.id) && !self.has_started(it, &run),
            None => self.is_unapplied(it) || self.memory.preflight.passed.contains_key(&it.id),
        };
        let due: Vec<_> = tier.iter().copied().filter(is_due).collect();
        if due.is_empty() {
            return Ok(Progress::Done);
        }
        finish!(self.await_prerequisites(target, &due));
        finish!(self.check_late(target, &due));
        finish!(self.make_way(target, &due, &run));
        let rejected = self.write(&due).await?;
        // A check is as old as the sync. What was deleted or replaced since then is checked again.
        if rejected.iter().all(|(wanted, error)| wanted.hook.is_none() && error.is_for_another_object()) {
            return Ok(if rejected.is_empty() { Progress::Done } else { Progress::Again });
        }
        self.reject(rejected, Vec::new())
    }

    /// An object needs its kind to be served, and its earlier self to be gone if that is being deleted.
    async fn await_prerequisites(&mut self, target: &Target, due: &[&Wanted]) -> Result<Progress, Error> {
        let unserved = |this: &Self| {
            due.iter().find_map(|it| Some(fault(it, &this.cluster.path_in(&it.api_version, &it.id).err()?)))
        };
        if unserved(self).is_some() {
            self.cluster.rediscover().await?;
        }
        if let Some(why) = unserved(self) {
            return Ok(Progress::Waiting(why));
        }
        if let Some(wanted) = due.iter().find(|wanted| !wanted.is_placed()) {
            // The change in discovery wakes the Application, which then fits its render to it.
            return Ok(Progress::Waiting(format!("{} has only just become known", wanted.id.kind)));
        }
        self.observe(target).await?;
        let needed = due.iter().flat_map(|&wanted| target.containers_of(&wanted.id).chain([wanted]));
        let terminating = some_of(
            needed.filter(|it| self.cluster.seen(&it.id).is_some_and(|seen| seen.terminating)).map(|it| &it.id),
            3,
        );
        Ok(if terminating.is_empty() {
            Progress::Done
        } else {
            Progress::Waiting(format!("{terminating} must finish being deleted"))
        })
    }

    /// Dry-runs the objects that the preflight could not, and records the intent to write them.
    async fn check_late(&mut self, target: &Target, due: &[&Wanted]) -> Result<Progress, Error> {
        let this = &*self;
        let is_checked = |it: &Wanted| {
            this.memory.preflight.passed.contains_key(&it.id)
                && (it.hook.is_some() || this.inventory.entries.contains_key(&it.id))
        };
        let checks =
            due.iter().filter(|it| !is_checked(it)).map(|&wanted| async move { (wanted, this.check(wanted).await) });
        let (mut passed, mut rejected) = (Vec::new(), Vec::new());
        for (wanted, result) in in_parallel(checks.collect()).await {
            match result {
                Ok(checked) => passed.push((wanted, checked)),
                Err(error) => rejected.push((wanted, error)),
            }
        }
        let is_defined_here = |it: &Wanted| target.containers_of(&it.id).any(|it| it.id.kind != "Namespace");
        let lagging = rejected.iter().find(|(wanted, _)| is_defined_here(wanted));
        if let Some((wanted, _)) = lagging.filter(|_| now() < self.memory.crd_written_at + SCHEMA_LAG) {
            self.report.wake_by(now() + SCHEMA_LAG / 10);
            return Ok(Progress::Waiting(format!("waiting for the new schema of {}", wanted.id.kind)));
        }
        if rejected.is_empty() { Ok(self.accept(passed)) } else { self.reject(rejected, Vec::new()) }
    }

    /// Deletes what must be created anew: hooks from earlier runs, and objects whose immutable fields change.
    async fn make_way(&mut self, target: &Target, due: &[&Wanted], run: &str) -> Result<Progress, Error> {
        finish!(self.prepare_hooks(due, run));
        let is_old = |it: &&Wanted| {
            self.inventory
                .entries
                .get(&it.id)
                .and_then(|entry| entry.departure.as_ref())
                .is_some_and(|it| it.cause != Cause::Prune)
        };
        let old: Vec<_> = due.iter().copied().filter(is_old).map(|wanted| wanted.id.clone()).collect();
        if old.is_empty() {
            return Ok(Progress::Done);
        }
        for id in &old {
            self.memory.preflight.passed.remove(id);
        }
        match self.delete_now(target, &old).await? {
            Progress::Done => Ok(Progress::Again),
            unfinished => Ok(unfinished),
        }
    }

    /// Applies objects that have an entry, once that is saved. Returns those that the server rejected.
    pub(super) async fn write<'t>(&mut self, due: &[&'t Wanted]) -> Result<Vec<(&'t Wanted, ApiError)>, Error> {
        let saved = &self.ledger.saved().inventory;
        let is_saved = |it: &&Wanted| {
            let entries = saved.entries.get(&it.id).zip(self.inventory.entries.get(&it.id));
            entries.is_some_and(|(saved, entry)| {
                let digest = |it: &holdfast_plan::Entry| it.applied.map(|applied| applied.digest);
                (&saved.nonce, &saved.hook, digest(saved)) == (&entry.nonce, &entry.hook, digest(entry))
            })
        };
        if !due.iter().all(is_saved) {
            self.save().await?;
        }
        let checks: Vec<_> =
            due.iter().map(|&it| (it, self.memory.preflight.passed.remove(&it.id).unwrap_or_default())).collect();
        let this = &*self;
        let applies = checks
            .into_iter()
            .map(|(wanted, checked)| async move { (wanted, this.apply(wanted, &checked).await, checked) });
        let mut rejected = Vec::new();
        for (wanted, result, checked) in in_parallel(applies.collect()).await {
            if wanted.id.kind == "CustomResourceDefinition" && checked.existing.is_some() {
                self.memory.crd_written_at = now();
            }
            match result {
                Ok((created, seen)) => self.record_applied(wanted, seen, !created && checked.existing.is_none()),
                Err(error) => rejected.push((wanted, error)),
            }
        }
        Ok(rejected)
    }

    /// `found` is for an object that someone else created after our dry run.
    pub(super) fn record_applied(&mut self, wanted: &Wanted, seen: Seen, found: bool) {
        let applied = Applied { digest: wanted.digest, fields: self.stamp(&wanted.id, &seen) };
        let Some(entry) = self.inventory.entries.get_mut(&wanted.id) else { return };
        entry.describe(wanted);
        entry.adopted |= found && entry.uid.is_none();
        entry.hook.take_if(|_| wanted.hook.is_none());
        (entry.uid, entry.applied) = (Some(seen.uid.clone()), Some(applied));
        self.memory.examined.remove(&wanted.id);
        self.cluster.saw(&wanted.id, seen);
    }
}
