//! Writes objects: the intent first, then the takeover, then the apply.

use holdfast_live::Takeover;
use holdfast_plan::{APPLICATION_LABEL, Applied, Cause, NONCE_LABEL, Phase, Target, Wanted, some_of};
use serde_json::{Value, json};

use super::{
    Pass, Progress, in_parallel,
    operation::finish,
    preflight::{Checked, fault},
};
use crate::{
    ApiError, Error,
    cluster::{Apply, Detail, Seen},
};

/// How often a takeover is tried on an object that keeps changing under it.
const ATTEMPTS: usize = 4;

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
        finish!(self.check_late(&due));
        finish!(self.make_way(target, &due, &run));
        self.write(&due).await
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
    pub(super) async fn check_late(&mut self, due: &[&Wanted]) -> Result<Progress, Error> {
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

    /// Applies objects that have an entry, once that is saved.
    pub(super) async fn write(&mut self, due: &[&Wanted]) -> Result<Progress, Error> {
        let saved = &self.ledger.saved().inventory;
        let is_saved = |it: &&Wanted| {
            let entries = saved.entries.get(&it.id).zip(self.inventory.entries.get(&it.id));
            entries.is_some_and(|(saved, entry)| saved.nonce == entry.nonce && saved.hook == entry.hook)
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
            match result {
                Ok((created, seen)) => self.record_applied(wanted, seen, !created && checked.existing.is_none()),
                Err(error) => rejected.push((wanted, error)),
            }
        }
        if rejected.is_empty() { Ok(Progress::Done) } else { self.reject(rejected, Vec::new()) }
    }

    /// `found` is for an object that someone else created after our dry run.
    pub(super) fn record_applied(&mut self, wanted: &Wanted, seen: Seen, found: bool) {
        let Some(entry) = self.inventory.entries.get_mut(&wanted.id) else { return };
        entry.describe(wanted);
        entry.adopted |= found && entry.uid.is_none();
        entry.hook.take_if(|_| wanted.hook.is_none());
        (entry.uid, entry.applied) =
            (Some(seen.uid.clone()), Some(Applied { digest: wanted.digest, fields: seen.fields }));
        self.memory.examined.remove(&wanted.id);
        self.cluster.saw(&wanted.id, seen);
    }

    /// The manifest with our labels.
    pub(super) fn labelled(&self, wanted: &Wanted) -> Value {
        let mut manifest = wanted.manifest();
        let name = &self.app.name[..self.app.name.floor_char_boundary(63)];
        manifest["metadata"]["labels"][APPLICATION_LABEL] = name.trim_end_matches(['-', '.']).into();
        // The server's answer to a dry run must show the nonce that the live object has, not ours.
        manifest["metadata"]["labels"].as_object_mut().map(|labels| labels.remove(NONCE_LABEL));
        manifest
    }

    pub(super) async fn apply(&self, wanted: &Wanted, checked: &Checked) -> Result<(bool, Seen), ApiError> {
        let entry = &self.inventory.entries[&wanted.id];
        let path = self.cluster.path_in(&wanted.api_version, &wanted.id)?;
        let mut manifest = self.labelled(wanted);
        manifest["metadata"]["labels"][NONCE_LABEL] = entry.nonce.as_str().into();
        // With a UID the apply cannot create an object that no intent covers, or write to a stranger's.
        if let Some(uid) =
            entry.uid.as_ref().or(checked.existing.as_ref().map(|(uid, _)| uid).filter(|_| wanted.hook.is_none()))
        {
            manifest["metadata"]["uid"] = uid.as_str().into();
        }
        // A finished Job must stay until its result is recorded, even if the controller is down meanwhile.
        if entry.hook.as_ref().is_some_and(|run| run.succeeded.is_none()) && wanted.id.kind == "Job" {
            manifest["spec"].as_object_mut().map(|spec| spec.remove("ttlSecondsAfterFinished"));
        }

        let releases = holdfast_live::field_to_release(&manifest).is_some();
        let is_unsettled = self
            .cluster
            .seen(&wanted.id)
            .is_none_or(|seen| seen.has_other_writer || (releases && seen.holds_releasable));
        let is_ignored = self.app.settings.ignores.matching(&wanted.id).is_some();
        let prepares =
            !manifest["metadata"]["uid"].is_null() && (checked.needs_preparing || is_unsettled || is_ignored);
        let how = Apply {
            dry_run: false,
            strict: !wanted.options.ignore_unknown_fields,
            detail: Detail::for_health(wanted.id.group_kind()),
        };
        let mut attempt = 1;
        loop {
            let result = async {
                if !prepares {
                    return self.cluster.apply(&path, &manifest, how).await;
                }
                self.cluster.apply(&path, &self.prepare(wanted, &path, manifest.clone()).await?, how).await
            };
            match result.await {
                Err(error) if error.code == 409 && prepares && attempt < ATTEMPTS => attempt += 1,
                result => return result.map(|(created, object)| (created, Seen::of(&wanted.id, &object))),
            }
        }
    }

    pub(super) fn takeover<'a>(&'a self, manifest: &'a Value, edits: bool) -> Takeover<'a> {
        Takeover { manifest, edits, spared: &self.app.settings.spared }
    }

    /// Readies the live object for the apply, and returns the manifest to send.
    async fn prepare(&self, wanted: &Wanted, path: &str, mut manifest: Value) -> Result<Value, ApiError> {
        let live = self.cluster.get(path).await?.filter(|live| live["metadata"]["uid"] == manifest["metadata"]["uid"]);
        let Some(mut live) = live else { return Ok(manifest) };
        let guarded = |live: &Value, mut patch: Value| {
            patch["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            patch
        };
        if let Some(patch) = stale_default(&manifest, &live) {
            live = self.cluster.patch(path, &guarded(&live, patch)).await?;
        }
        if let Some(fields) =
            self.takeover(&manifest, self.heals() || self.has_drifted(&wanted.id)).managed_fields(&live)
        {
            live = self.cluster.patch(path, &guarded(&live, json!({"metadata": {"managedFields": fields}}))).await?;
        }
        if let Some(ignored) = self.app.settings.ignores.matching(&wanted.id) {
            ignored.keep_live(&mut manifest, &live).map_err(|why| ApiError::new(400, why))?;
            manifest = guarded(&live, manifest);
        }
        Ok(manifest)
    }
}

/// A patch for the default `rollingUpdate`, which nobody holds and so no apply removes, when the strategy changes.
pub(super) fn stale_default(manifest: &Value, live: &Value) -> Option<Value> {
    ["strategy", "updateStrategy"].into_iter().find_map(|field| {
        let (wanted, is) = (&manifest["spec"][field], &live["spec"][field]);
        let is_stale = (wanted["type"] == "Recreate" || wanted["type"] == "OnDelete")
            && wanted["rollingUpdate"].is_null()
            && is["rollingUpdate"].is_object();
        (is_stale && manifest["apiVersion"] == "apps/v1")
            .then(|| json!({"spec": {field: {"type": wanted["type"], "rollingUpdate": null}}}))
    })
}
