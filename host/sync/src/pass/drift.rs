//! Finds what others changed, and puts it back.
//!
//! The watches show, at no cost, when the record of who holds which field has changed. Only then is the API server
//! asked what differs.

use holdfast_api::DriftStatus;
use holdfast_live::Drift;
use holdfast_objects::ObjectId;
use holdfast_plan::{APPLICATION_LABEL, Millis, NONCE_LABEL, Target, Wanted, some_of};
use k8s_openapi::{apimachinery::pkg::apis::meta::v1::Time, jiff::Timestamp};
use serde_json::json;

use super::{Pass, Progress, in_parallel};
use crate::{
    ApiError, Error,
    cluster::{Apply, Detail, Seen},
    now,
};

/// Repairs of one object that are made at once. The next ones wait, twice as long each time.
const PROMPT_REPAIRS: u32 = 3;
const LONGEST_PAUSE: Millis = 300_000;

/// An object that is left alone this long is no longer fought over.
const TRUCE: Millis = 60_000;

pub(super) struct Examined {
    /// What the watch showed then: the content's stamp, or nothing.
    content: Option<u64>,
    pub changes: Vec<DriftStatus>,
}

#[derive(Default)]
pub(super) struct Fight {
    repairs: u32,
    next_at: Millis,
    error: Option<String>,
}

enum Finding {
    Changed(Vec<Drift>),
    /// Only the record of who holds what has changed.
    Same(Seen),
}

/// A Job with a time to live is meant to vanish. Creating it again would run it for ever.
pub(super) fn expires(wanted: &Wanted) -> bool {
    wanted.id.group_kind() == ("batch", "Job")
        && wanted.object.node().at(&["spec", "ttlSecondsAfterFinished"]).is_some_and(|ttl| !ttl.is_null())
}

impl Pass<'_> {
    pub(super) fn has_drifted(&self, id: &ObjectId) -> bool {
        self.memory.examined.get(id).is_some_and(|examined| !examined.changes.is_empty())
    }

    /// Looks into each applied object that the watches do not show as we left it.
    pub(super) async fn examine(&mut self, target: &Target) -> Result<(), Error> {
        let mut known = std::mem::take(&mut self.memory.examined);
        let mut suspects = Vec::new();
        let applied: Vec<_> = target.objects.iter().filter(|it| it.hook.is_none() && !self.is_unapplied(it)).collect();
        for wanted in applied {
            let Some(entry) = self.inventory.entries.get(&wanted.id) else { continue };
            let seen = self.cluster.seen(&wanted.id);
            let is_as_left = |seen: &Seen| {
                entry.is(&seen.uid, None) && entry.applied.is_some_and(|applied| applied.fields == seen.fields)
            };
            if seen.as_deref().is_some_and(|seen| is_as_left(seen) || seen.terminating) {
                continue;
            }
            let content = seen.map(|seen| seen.content ^ seen.fields);
            match known.remove(&wanted.id) {
                Some(examined) if examined.content == content => {
                    drop(self.memory.examined.insert(wanted.id.clone(), examined))
                }
                earlier => suspects.push((wanted, content, earlier)),
            }
        }
        let this = &*self;
        let looks = suspects
            .into_iter()
            .map(|(wanted, content, earlier)| async move { (wanted, content, earlier, this.look_into(wanted).await) });
        for (wanted, content, earlier, finding) in in_parallel(looks.collect()).await {
            let changes = match finding? {
                Finding::Same(seen) => {
                    self.record_applied(wanted, seen, false);
                    continue;
                }
                Finding::Changed(_) if content.is_none() && expires(wanted) => Vec::new(),
                Finding::Changed(changes) => changes.into_iter().map(|drift| status(&wanted.id, drift)).collect(),
            };
            let told = earlier.is_some_and(|earlier| describe(&earlier.changes) == describe(&changes));
            if !told && !changes.is_empty() {
                self.warn("Drifted", format!("{}: {}", wanted.id, describe(&changes)));
            }
            self.memory.examined.insert(wanted.id.clone(), Examined { content, changes });
        }
        Ok(())
    }

    async fn look_into(&self, wanted: &Wanted) -> Result<Finding, ApiError> {
        let whole = |manager| Ok(Finding::Changed(vec![Drift { field: String::new(), manager, time: None }]));
        let entry = &self.inventory.entries[&wanted.id];
        let path = self.cluster.path_in(&wanted.api_version, &wanted.id)?;
        let Some(mut live) = self.cluster.get(&path).await? else { return whole(None) };
        if live["metadata"]["uid"].as_str() != entry.uid.as_deref() {
            return whole(live["metadata"]["managedFields"][0]["manager"].as_str().map(str::to_owned));
        }
        let mut manifest = self.labelled(wanted);
        manifest["metadata"]["labels"][NONCE_LABEL] = entry.nonce.as_str().into();
        if live["metadata"]["labels"][APPLICATION_LABEL].is_null() {
            // Without the label the watch does not see it.
            let labels = json!({APPLICATION_LABEL: manifest["metadata"]["labels"][APPLICATION_LABEL]});
            live = self.cluster.patch(&path, &json!({"metadata": {"uid": entry.uid, "labels": labels}})).await?;
        }
        let ignored = self.app.settings.ignores.matching(&wanted.id);
        if let Some(ignored) = &ignored {
            ignored.keep_live(&mut manifest, &live).map_err(|why| ApiError::new(400, why))?;
        }
        manifest["metadata"]["uid"] = live["metadata"]["uid"].clone();

        let how = Apply { dry_run: true, strict: false, detail: Detail::Whole };
        let mut answer = match self.cluster.apply(&path, &manifest, how).await {
            Ok((_, answer)) => answer,
            // The change has made the manifest invalid for this object. The repair will say how.
            Err(error) if matches!(error.code, 400 | 403 | 422) => {
                return Ok(Finding::Changed(vec![Drift {
                    field: format!("a field ({error})"),
                    manager: None,
                    time: None,
                }]));
            }
            Err(error) => return Err(error),
        };
        let holds_all = holdfast_live::our_fields(&answer) == holdfast_live::our_fields(&live);
        let takeover = self.takeover(&manifest, true);
        takeover.undo_edits(&mut answer);
        if let (Some(ignored), Some(fields)) = (&ignored, takeover.managed_fields(&live)) {
            // An edit's additions stay if they are ignored, as they would in a repair.
            let mut taken = live.clone();
            taken["metadata"]["managedFields"] = fields.into();
            ignored.keep_live(&mut answer, &taken).map_err(|why| ApiError::new(400, why))?;
        }
        let changes = holdfast_live::drift(&live, &answer);
        if !changes.is_empty() {
            return Ok(Finding::Changed(changes));
        }
        if !holds_all {
            // This changes no value. It takes the fields back, so that the next change to them shows.
            manifest["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
            live = self.cluster.apply(&path, &manifest, Apply { dry_run: false, ..how }).await?.1;
        }
        Ok(Finding::Same(Seen::of(&wanted.id, &live)))
    }

    /// Under self-heal, applies the drifted objects again. It runs no hooks and deletes nothing.
    pub(super) async fn heal(&mut self, target: &Target) -> Result<(), Error> {
        self.memory.fights.retain(|id, fight| now() < fight.next_at + TRUCE && target.wants(id));
        let drifted = self.memory.examined.values().flat_map(|examined| examined.changes.iter().cloned());
        self.report.drift = drifted.collect();
        if !self.heals() || self.report.drift.is_empty() {
            return Ok(());
        }
        for tier in target.steps(None).into_iter().flat_map(|step| step.tiers) {
            let mut due = Vec::new();
            for wanted in tier.into_iter().filter(|wanted| wanted.hook.is_none()) {
                let Some(examined) = self.memory.examined.get(&wanted.id).filter(|it| !it.changes.is_empty()) else {
                    continue;
                };
                let fight = self.memory.fights.entry(wanted.id.clone()).or_default();
                if now() < fight.next_at {
                    let why = fight.error.clone().unwrap_or_else(|| {
                        format!("{} keeps being changed back: {}", wanted.id, describe(&examined.changes))
                    });
                    self.report
                        .waiting
                        .get_or_insert((if fight.error.is_some() { "HealFailed" } else { "DriftFight" }, why));
                    self.report.wake_by(fight.next_at);
                    continue;
                }
                fight.count_repair(false);
                if fight.repairs == PROMPT_REPAIRS + 1 && fight.error.is_none() {
                    self.warn(
                        "DriftFight",
                        format!(
                            "{} keeps being changed back, so repairs slow down: {}",
                            wanted.id,
                            describe(&examined.changes)
                        ),
                    );
                }
                due.push(wanted);
            }
            self.repair(&due).await?;
        }
        Ok(())
    }

    async fn repair(&mut self, due: &[&Wanted]) -> Result<(), Error> {
        let this = &*self;
        let checks =
            in_parallel(due.iter().map(|&wanted| async move { (wanted, this.check(wanted).await) }).collect()).await;
        let (mut passed, mut failure) = (Vec::new(), None);
        for (wanted, result) in checks {
            match result {
                Ok(checked) if checked.needs_recreating => {
                    failure = Some(format!("{} needs re-creation, which takes a sync", wanted.id))
                }
                Ok(checked) => passed.push((wanted, checked)),
                Err(error) => failure = Some(super::preflight::fault(wanted, &error)),
            }
        }
        let valid: Vec<_> = passed.iter().map(|&(wanted, _)| wanted).collect();
        let before: Vec<_> = valid.iter().map(|it| (it.id.clone(), self.inventory.entries[&it.id].applied)).collect();
        self.accept(passed);
        // Should the write not happen, these are still drift, and no reason to run a whole sync.
        for (id, applied) in before {
            self.inventory.entries.entry(id).and_modify(|entry| entry.applied = applied);
        }
        if let Progress::Failed(why) = self.write(&valid).await? {
            failure = Some(why);
        }
        for wanted in due {
            let (is_repaired, object) = (!self.has_drifted(&wanted.id), wanted.id.to_string());
            let fight = self.memory.fights.entry(wanted.id.clone()).or_default();
            fight.error = failure.clone().filter(|_| !is_repaired);
            if let Some(why) = fight.error.clone() {
                fight.count_repair(true);
                self.report.wake_by(fight.next_at);
                self.report.waiting.get_or_insert(("HealFailed", why));
            } else {
                self.report
                    .drift
                    .iter_mut()
                    .filter(|drift| drift.object == object)
                    .for_each(|drift| drift.reverted = true);
                self.note("Healed", format!("{object} is as in git again"));
            }
        }
        Ok(())
    }
}

impl Fight {
    fn count_repair(&mut self, failed: bool) {
        self.repairs = if failed { self.repairs.max(PROMPT_REPAIRS) } else { self.repairs + 1 };
        let pause =
            self.repairs.checked_sub(PROMPT_REPAIRS).map_or(0, |beyond| (2000 << beyond.min(10)).min(LONGEST_PAUSE));
        self.next_at = now() + pause;
    }
}

fn status(id: &ObjectId, drift: Drift) -> DriftStatus {
    let found = || Timestamp::from_second(now() as i64 / 1000).unwrap_or_default();
    let time = Time(drift.time.and_then(|time| time.parse().ok()).unwrap_or_else(found));
    DriftStatus {
        object: id.to_string(),
        field: drift.field,
        manager: drift.manager.unwrap_or_default(),
        time,
        reverted: false,
    }
}

pub(super) fn describe(changes: &[DriftStatus]) -> String {
    let one = |drift: &DriftStatus| match (drift.field.as_str(), drift.manager.as_str()) {
        ("", "") => "it was deleted".to_owned(),
        ("", manager) => format!("it was replaced by {manager}"),
        (field, "") => format!("{field} was changed or removed"),
        (field, manager) => format!("{field} was changed by {manager} at {}", drift.time.0),
    };
    some_of(changes.iter().map(one), 3)
}
