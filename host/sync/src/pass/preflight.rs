//! Dry-runs what a sync would write, so that an invalid object fails it before anything is written.

use std::collections::HashMap;

use holdfast_objects::ObjectId;
use holdfast_plan::{Cause, Departure, Phase, Scope, Standing, Target, Wanted, some_of};
use serde_json::json;

use super::{
    Pass, Progress,
    check::{Checked, fault},
    in_parallel, listing,
};
use crate::{
    ApiError, Error,
    cluster::{Detail, path},
    now,
};

/// The objects that have passed and are not yet written, in one attempt of one sync.
#[derive(Default)]
pub(super) struct Preflight {
    attempt: Option<String>,
    pub passed: HashMap<ObjectId, Checked>,
}

/// What comes before an object in its sync.
#[derive(Clone, Copy)]
struct Turn {
    follows_a_write: bool,
    follows_a_wave: bool,
}

impl Pass<'_> {
    pub(super) async fn preflight(&mut self, target: &Target, phases: &[Phase]) -> Result<Progress, Error> {
        let attempt = Some(self.operation().run(Phase::Sync));
        if self.memory.preflight.attempt == attempt {
            return Ok(Progress::Done);
        }
        let shared = self
            .inventory
            .contested
            .iter()
            .filter(|id| target.get(id).is_some_and(|wanted| wanted.options.fail_on_shared));
        let shared = some_of(shared, 3);
        if !shared.is_empty() {
            return Ok(Progress::Failed(format!(
                "another Application holds {shared}, and FailOnSharedResource is set"
            )));
        }
        let (checks, unserved) = self.due_for_preflight(target, phases);
        let this = &*self;
        let checks = checks.into_iter().map(|(wanted, turn)| async move { (wanted, turn, this.check(wanted).await) });
        let (mut passed, mut rejected) = (Vec::new(), Vec::new());
        for (wanted, turn, result) in in_parallel(checks.collect()).await {
            match result {
                Ok(checked) => passed.push((wanted, checked)),
                Err(error) if self.may_pass_later(target, wanted, turn, &error) => {}
                Err(error) => rejected.push((wanted, error)),
            }
        }
        // Automation can wait for another Application's CRD. A person is better told at once.
        if !rejected.is_empty() || (!unserved.is_empty() && self.operation().requested) {
            return self.reject(rejected, unserved);
        }
        if !unserved.is_empty() {
            return Ok(Progress::Waiting(listing(unserved)));
        }
        if self.create_namespace(target).await? {
            // What goes into it can be checked now.
            return Ok(Progress::Again);
        }

        if self.operation().is_install.is_none() {
            self.operation().is_install = Some(self.is_install(&passed));
        }
        self.memory.preflight = Preflight::default();
        let progress = self.accept(passed);
        self.save().await?;
        self.memory.preflight.attempt = attempt;
        Ok(progress)
    }

    /// What is still to be written and can be checked now, and the faults of kinds that nothing will bring.
    fn due_for_preflight<'t>(
        &mut self,
        target: &'t Target,
        phases: &[Phase],
    ) -> (Vec<(&'t Wanted, Turn)>, Vec<String>) {
        let (steps, done) = (target.steps(self.operation().is_install), self.operation().done);
        let is_due = |it: &&Wanted| {
            self.is_unapplied(it)
                || self.has_drifted(&it.id)
                || (it.hook.is_some() && !self.inventory.contested.contains(&it.id))
        };
        let (mut checks, mut unserved) = (Vec::new(), Vec::new());
        let mut follows_a_write = false;
        for (at, step) in steps.iter().enumerate() {
            let is_ahead = phases.contains(&step.phase) && Some((step.phase, step.wave)) > done;
            for tier in step.tiers.iter().filter(|_| is_ahead) {
                let turn = Turn { follows_a_write, follows_a_wave: at > 0 };
                for wanted in tier.iter().copied().filter(is_due) {
                    follows_a_write = true;
                    let crd = target.containers_of(&wanted.id).find(|it| it.id.kind != "Namespace");
                    let may_appear = crd.is_some()
                        || turn.follows_a_wave
                        || wanted.options.skip_dry_run_on_missing
                        || wanted.scope == Scope::Unknown;
                    match self.cluster.path_in(&wanted.api_version, &wanted.id) {
                        // The old CRD's schema says nothing about an object that is written for the new one.
                        _ if crd.is_some_and(|crd| self.is_unapplied(crd) || crd.hook.is_some()) => {}
                        Ok(_) => checks.push((wanted, turn)),
                        Err(_) if may_appear => {}
                        Err(error) => unserved.push(fault(wanted, &error)),
                    }
                }
            }
        }
        (checks, unserved)
    }

    /// Whether an earlier part of the sync may remove the cause of the error.
    fn may_pass_later(&self, target: &Target, wanted: &Wanted, turn: Turn, error: &ApiError) -> bool {
        if error.lacks_namespace() {
            return turn.follows_a_wave
                || target.containers_of(&wanted.id).any(|it| it.id.kind == "Namespace")
                || (target.options.create_namespace && wanted.id.namespace == self.app.spec.destination.namespace);
        }
        let makes_way = || self.inventory.departures().any(|(.., it)| it.in_the_way && it.is_cleared());
        (error.lacks_something() && turn.follows_a_write) || (error.is_taken() && makes_way())
    }

    /// For Helm's hooks: no sync has ever finished, and nobody else had deployed these objects.
    fn is_install(&self, passed: &[(&Wanted, Checked)]) -> bool {
        // These two are commonly there before a first install.
        let counts = |id: &ObjectId| !matches!(id.kind.as_str(), "Namespace" | "CustomResourceDefinition");
        let entries = &self.inventory.entries;
        let was_adopted = entries.iter().any(|(id, entry)| entry.adopted && entry.hook.is_none() && counts(id));
        let will_be_adopted = passed.iter().any(|(it, checked)| {
            checked.existing.is_some() && it.hook.is_none() && !entries.contains_key(&it.id) && counts(&it.id)
        });
        self.inventory.history.is_empty() && !was_adopted && !will_be_adopted
    }

    /// Records the intent to write each object that passed. `Again` if one must be deleted first.
    pub(super) fn accept(&mut self, passed: Vec<(&Wanted, Checked)>) -> Progress {
        let mut progress = Progress::Done;
        for (wanted, checked) in passed {
            if wanted.hook.is_none() {
                self.intend(wanted, checked.existing.as_ref());
                let commit = self.inventory.operation.as_ref().map(|operation| &operation.version.commit);
                let entry = self
                    .inventory
                    .entries
                    .get_mut(&wanted.id)
                    .filter(|entry| checked.needs_recreating && entry.departure.is_none());
                if let (Some(entry), Some(commit)) = (entry, commit) {
                    entry.uid = checked.existing.as_ref().map(|(uid, _)| uid.clone());
                    entry.departure = Some(Departure::new(Cause::Recreate, commit, now()));
                    progress = Progress::Again;
                }
            }
            self.memory.preflight.passed.insert(wanted.id.clone(), checked);
        }
        progress
    }

    /// Makes the entry stand for the object that is there, or for the one that is about to be.
    pub(super) fn intend(&mut self, wanted: &Wanted, existing: Option<&(String, Option<String>)>) {
        let entry = self.inventory.entries.get_mut(&wanted.id);
        match (entry, existing) {
            (Some(entry), Some((uid, nonce))) if entry.is(uid, nonce.as_deref()) => {
                entry.uid = Some(uid.clone());
                // After a crash it may hold either manifest, so a revert must not find it unchanged.
                entry.applied.iter_mut().filter(|it| it.digest != wanted.digest).for_each(|it| it.digest = 0);
            }
            (Some(entry), None) if entry.uid.is_none() => entry.adopted = false,
            _ => {
                let adopted =
                    existing.is_some_and(|(uid, _)| !self.fleet(|fleet| fleet.created(self.app.uid, &wanted.id, uid)));
                self.inventory.intend(wanted, &self.nonce, adopted);
            }
        }
    }

    /// Fails the sync with every object's error.
    pub(super) fn reject(
        &mut self,
        rejected: Vec<(&Wanted, ApiError)>,
        mut faults: Vec<String>,
    ) -> Result<Progress, Error> {
        // No answer is no verdict on the object, so it uses up no retry and runs no SyncFail hook.
        if let Some((_, error)) = rejected.iter().find(|(_, error)| matches!(error.code, 0 | 429)) {
            return Err(error.clone().into());
        }
        for (wanted, error) in rejected {
            let rivals = self
                .inventory
                .entries
                .iter_mut()
                .filter(|(id, _)| error.is_taken() && id.group_kind() == wanted.id.group_kind());
            for departure in rivals
                .filter_map(|(_, entry)| entry.departure.as_mut())
                .filter(|it| it.cause == Cause::Prune && !it.in_the_way)
            {
                (departure.in_the_way, departure.standing) = (true, Standing::Undecided);
            }
            faults.push(fault(wanted, &error));
        }
        Ok(Progress::Failed(listing(faults)))
    }

    /// `CreateNamespace=true`. Returns whether it was missing. It is not recorded, so it is never deleted.
    async fn create_namespace(&self, target: &Target) -> Result<bool, ApiError> {
        let name = &self.app.spec.destination.namespace;
        let is_needed = target.options.create_namespace
            && !name.is_empty()
            && target.get(&ObjectId::new("", "Namespace", "", name)).is_none();
        if !is_needed || self.cluster.get_as(&path("v1", "namespaces", "", name), Detail::Metadata).await?.is_some() {
            return Ok(false);
        }
        match self.cluster.create(&path("v1", "namespaces", "", ""), &json!({"metadata": {"name": name}})).await {
            Err(error) if error.code != 409 => Err(error),
            _ => Ok(true),
        }
    }
}
