//! Dry-runs what a sync would write, so that an invalid object fails it before anything is written.

use std::collections::HashMap;

use holdfast_objects::ObjectId;
use holdfast_plan::{Cause, Departure, NONCE_LABEL, Phase, Standing, Target, Wanted, some_of};
use serde_json::{Value, json};

use super::{Pass, Progress, in_parallel, listing};
use crate::{
    ApiError, Error,
    cluster::{Apply, Detail, path},
    now,
};

/// The objects that have passed and are not yet written, in one attempt of one sync.
#[derive(Default)]
pub(super) struct Preflight {
    attempt: Option<String>,
    pub passed: HashMap<ObjectId, Checked>,
}

#[derive(Clone, Default)]
pub(super) struct Checked {
    /// The UID and nonce of the object that is there now.
    pub existing: Option<(String, Option<String>)>,
    /// Its fields may have to be taken over, or a default cleared, before the apply.
    pub needs_preparing: bool,
    /// It can be applied only as a new object, and is valid as one.
    pub needs_recreating: bool,
}

impl Checked {
    fn existing(object: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let metadata = &object["metadata"];
        Self {
            existing: text(&metadata["uid"]).map(|uid| (uid, text(&metadata["labels"][NONCE_LABEL]))),
            needs_preparing: holdfast_live::has_other_deployer(object)
                || holdfast_live::edited_fields(object).next().is_some(),
            needs_recreating: false,
        }
    }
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
        let (is_install, done) = (self.operation().is_install, self.operation().done);
        let steps = target.steps(is_install);
        let ahead = steps.iter().filter(|step| phases.contains(&step.phase) && Some((step.phase, step.wave)) > done);
        let tiers = ahead.flat_map(|step| &step.tiers).map(|tier| {
            let is_due = |it: &&Wanted| {
                self.is_unapplied(it)
                    || self.has_drifted(&it.id)
                    || (it.hook.is_some() && !self.inventory.contested.contains(&it.id))
            };
            tier.iter().copied().filter(is_due).collect::<Vec<_>>()
        });
        let tiers: Vec<_> = tiers.filter(|tier| !tier.is_empty()).collect();

        let (mut checks, mut unserved) = (Vec::new(), Vec::new());
        for (wanted, is_first) in
            tiers.iter().enumerate().flat_map(|(at, tier)| tier.iter().map(move |&wanted| (wanted, at == 0)))
        {
            // The old CRD's schema says nothing about an object that is written for the new one.
            let waits_for_crd = target
                .containers_of(&wanted.id)
                .any(|it| it.id.kind != "Namespace" && (self.is_unapplied(it) || it.hook.is_some()));
            let may_appear = wanted.options.skip_dry_run_on_missing
                || target.containers_of(&wanted.id).any(|it| it.id.kind != "Namespace");
            let is_later_wave =
                steps.first().is_some_and(|first| (first.phase, first.wave) < (Phase::Sync, wanted.wave));
            match self.cluster.path_in(&wanted.api_version, &wanted.id) {
                _ if waits_for_crd => {}
                Ok(_) => checks.push((wanted, is_first)),
                Err(_) if may_appear || is_later_wave || wanted.scope == holdfast_plan::Scope::Unknown => {}
                Err(error) => unserved.push(fault(wanted, &error)),
            }
        }
        let this = &*self;
        let results = in_parallel(
            checks
                .into_iter()
                .map(|(wanted, is_first)| async move { (wanted, is_first, this.check(wanted).await) })
                .collect(),
        )
        .await;
        let (mut passed, mut rejected) = (Vec::new(), Vec::new());
        for (wanted, is_first, result) in results {
            match result {
                Ok(checked) => passed.push((wanted, checked)),
                Err(error) if error.lacks_something() && (!is_first || target.options.create_namespace) => {}
                Err(error) => rejected.push((wanted, error)),
            }
        }
        if !rejected.is_empty() {
            return self.reject(rejected, unserved);
        }
        if !unserved.is_empty() {
            return Ok(Progress::Waiting(listing(unserved)));
        }

        if is_install.is_none() {
            let any_exists = passed.iter().any(|(wanted, checked)| wanted.hook.is_none() && checked.existing.is_some());
            self.operation().is_install = Some(self.inventory.history.is_empty() && !any_exists);
        }
        self.memory.preflight = Preflight::default();
        let progress = self.accept(passed);
        self.save().await?;
        self.create_namespace(target).await?;
        self.memory.preflight.attempt = attempt;
        Ok(progress)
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
            (Some(entry), Some((uid, nonce))) if entry.is(uid, nonce.as_deref()) => entry.uid = Some(uid.clone()),
            (Some(entry), None) if entry.uid.is_none() => entry.adopted = false,
            _ => {
                let adopted = existing.is_some_and(|(uid, _)| !self.fleet(|fleet| fleet.created(&wanted.id, uid)));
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

    /// Asks the API server whether it would accept the object.
    pub(super) async fn check(&self, wanted: &Wanted) -> Result<Checked, ApiError> {
        let path = self.cluster.path_in(&wanted.api_version, &wanted.id)?;
        let how = Apply { dry_run: true, strict: !wanted.options.ignore_unknown_fields, detail: Detail::Metadata };
        let mut manifest = self.labelled(wanted);
        if let Some(ignored) = self.app.settings.ignores.matching(&wanted.id)
            && let Some(live) = self.cluster.get(&path).await?
        {
            ignored.keep_live(&mut manifest, &live).map_err(|why| ApiError::new(400, why))?;
        }
        let error = match self.cluster.apply(&path, &manifest, how).await {
            Ok((true, _)) => return Ok(Checked::default()),
            Ok((false, answer)) => return Ok(Checked::existing(&answer)),
            Err(error) if error.code == 422 => error,
            Err(error) => return Err(error),
        };

        // The fault may lie in what the object is now, and not in the manifest.
        let Some(live) = self.cluster.get(&path).await? else { return Err(error) };
        let mut checked = Checked::existing(&live);
        checked.needs_preparing |= super::apply::stale_default(&manifest, &live).is_some();
        checked.needs_recreating = error.is_immutable() && wanted.hook.is_none();
        if !(checked.needs_preparing || checked.needs_recreating || wanted.hook.is_some()) {
            return Err(error);
        }
        let stand_in = ObjectId { name: format!("holdfast-check-{}", self.nonce), ..wanted.id.clone() };
        let mut fresh = self.labelled(wanted);
        fresh["metadata"]["name"] = stand_in.name.as_str().into();
        match self.cluster.apply(&self.cluster.path_in(&wanted.api_version, &stand_in)?, &fresh, how).await {
            Err(also) if also.says(&stand_in.name) && wanted.hook.is_none() => Err(error),
            Err(also) => Err(ApiError::new(also.code, also.to_string().replace(&stand_in.name, &wanted.id.name))),
            Ok(_) if checked.needs_recreating && !wanted.options.recreate => Err(ApiError::new(
                422,
                format!("it needs re-creation, which the sync option Force=true allows: {error}"),
            )),
            Ok(_) => Ok(checked),
        }
    }

    /// `CreateNamespace=true`. The Namespace is not recorded, so it is never deleted.
    async fn create_namespace(&self, target: &Target) -> Result<(), ApiError> {
        let name = &self.app.spec.destination.namespace;
        let is_needed = target.options.create_namespace
            && !name.is_empty()
            && target.get(&ObjectId::new("", "Namespace", "", name)).is_none();
        if !is_needed || self.cluster.get_as(&path("v1", "namespaces", "", name), Detail::Metadata).await?.is_some() {
            return Ok(());
        }
        match self.cluster.create(&path("v1", "namespaces", "", ""), &json!({"metadata": {"name": name}})).await {
            Err(error) if error.code != 409 => Err(error),
            _ => Ok(()),
        }
    }
}

pub(super) fn fault(wanted: &Wanted, error: &ApiError) -> String {
    format!("{}: {}: {error}", wanted.object.origin(), wanted.id)
}
