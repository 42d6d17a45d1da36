//! Finds what others changed.
//!
//! The watches show, at no cost, when the record of who holds which field has changed. Only then is the API server
//! asked what differs.

use holdfast_api::DriftStatus;
use holdfast_live::Drift;
use holdfast_objects::ObjectId;
use holdfast_plan::{APPLICATION_LABEL, Entry, Target, Wanted, some_of};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use serde_json::json;

use super::{Pass, check::fault, heal::Fight, in_parallel};
use crate::{
    ApiError, Error,
    cluster::{Apply, Detail, Seen},
    now,
};

/// How often an object is read again when it changes under the comparison, as in a rollout.
const COMPARISONS: usize = 10;

pub(super) struct Examined {
    /// What the watch showed then: the content's stamp, or nothing.
    content: Option<u64>,
    pub changes: Vec<DriftStatus>,
}

enum Finding {
    /// With the maker of the object that has its name now, if there is one.
    Gone(Option<String>),
    /// With no changes, another writer holds some of our fields, so that only the content can show the next change.
    Changed(Vec<Drift>),
    /// It is as in git, and we hold all that we did.
    Same(Seen),
}

/// A Job with a time to live is meant to vanish. Creating it again would run it for ever.
pub(super) fn expires(wanted: &Wanted) -> bool {
    wanted.id.group_kind() == ("batch", "Job")
        && wanted.object.node().at(&["spec", "ttlSecondsAfterFinished"]).is_some_and(|ttl| !ttl.is_null())
}

/// A move can be reverted after the other Application has written. That one is the same manager, so only the nonce
/// shows it.
fn was_written_by_heir(entry: &Entry, seen: &Seen) -> bool {
    entry.departure.is_none() && seen.nonce.as_ref().is_some_and(|nonce| *nonce != entry.nonce)
}

impl Pass<'_> {
    pub(super) fn has_drifted(&self, id: &ObjectId) -> bool {
        self.memory.examined.get(id).is_some_and(|examined| !examined.changes.is_empty())
    }

    /// What is recorded after an apply. While it stays the same, nothing can have drifted.
    pub(super) fn stamp(&self, id: &ObjectId, seen: &Seen) -> u64 {
        // A field that is no longer ignored may differ although nobody has touched it since.
        seen.fields ^ self.app.settings.ignores.matching(id).map_or(0, |_| self.app.settings.ignores_digest)
    }

    /// Looks into each applied object that the watches do not show as we left it.
    pub(super) async fn examine(&mut self, target: &Target) -> Result<(), Error> {
        let mut known = std::mem::take(&mut self.memory.examined);
        self.memory.label_fights.retain(|_, fight| !fight.is_over());
        let mut suspects = Vec::new();
        let applied: Vec<_> = target.objects.iter().filter(|it| it.hook.is_none() && !self.is_unapplied(it)).collect();
        for wanted in applied {
            let Some(entry) = self.inventory.entries.get(&wanted.id) else { continue };
            let seen = self.cluster.seen(&wanted.id);
            let is_as_left = |seen: &Seen| {
                entry.is(&seen.uid, None)
                    && !was_written_by_heir(entry, seen)
                    && entry.applied.is_some_and(|applied| applied.fields == self.stamp(&wanted.id, seen))
            };
            if seen.as_deref().is_some_and(|seen| is_as_left(seen) || seen.terminating) {
                continue;
            }
            let content = seen.map(|seen| seen.content ^ seen.fields);
            // A writer that erases our label whenever it sees it would keep us both spinning.
            let pause = self.memory.label_fights.get(&wanted.id).and_then(Fight::pause).filter(|_| content.is_none());
            pause.into_iter().for_each(|until| self.report.wake_by(until));
            match known.remove(&wanted.id) {
                Some(examined) if examined.content == content || pause.is_some() => {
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
            let finding = match finding {
                // One dead webhook must not stop the rest, which may hold the fix for it.
                Err(error) if !matches!(error.code, 0 | 429) => {
                    (self.report.retry_soon, self.report.is_partial) = (true, true);
                    self.report.waiting.get_or_insert(("CompareFailed", fault(wanted, &error)));
                    continue;
                }
                finding => finding?,
            };
            let was_relabelled = content.is_none() && !matches!(finding, Finding::Gone(_));
            if was_relabelled {
                self.memory.label_fights.entry(wanted.id.clone()).or_default().count_repair(None);
            }
            let changes = match finding {
                Finding::Same(seen) => {
                    self.record_applied(wanted, seen, false);
                    continue;
                }
                Finding::Gone(None) if expires(wanted) => Vec::new(),
                Finding::Gone(manager) => vec![status(&wanted.id, Drift { field: String::new(), manager, time: None })],
                Finding::Changed(changes) => changes.into_iter().map(|drift| status(&wanted.id, drift)).collect(),
            };
            let told = earlier.is_some_and(|earlier| describe(&earlier.changes) == describe(&changes));
            if !told && !changes.is_empty() {
                self.warn("Drifted", format!("{}: {}", wanted.id, describe(&changes)));
            }
            // If it is out of sight again next time, that is news.
            let content = if was_relabelled { Some(0) } else { content };
            self.memory.examined.insert(wanted.id.clone(), Examined { content, changes });
        }
        Ok(())
    }

    async fn look_into(&self, wanted: &Wanted) -> Result<Finding, ApiError> {
        for _ in 1..COMPARISONS {
            match self.compare(wanted).await {
                Err(error) if error.code == 409 => {}
                finding => return finding,
            }
        }
        self.compare(wanted).await
    }

    async fn compare(&self, wanted: &Wanted) -> Result<Finding, ApiError> {
        let entry = &self.inventory.entries[&wanted.id];
        let path = self.cluster.path_in(&wanted.api_version, &wanted.id)?;
        let Some(mut live) = self.cluster.get(&path).await? else { return Ok(Finding::Gone(None)) };
        if live["metadata"]["uid"].as_str() != entry.uid.as_deref() {
            return Ok(Finding::Gone(live["metadata"]["managedFields"][0]["manager"].as_str().map(str::to_owned)));
        }
        let mut manifest = self.labelled(wanted);
        if live["metadata"]["labels"][APPLICATION_LABEL].is_null() {
            // Without the label the watch does not see it.
            let labels = json!({APPLICATION_LABEL: manifest["metadata"]["labels"][APPLICATION_LABEL]});
            live = self.cluster.patch(&path, &json!({"metadata": {"uid": entry.uid, "labels": labels}})).await?;
        }
        let ignored = self.app.settings.ignores.matching(&wanted.id);
        if let Some(ignored) = &ignored {
            ignored.keep_live(&mut manifest, &live).map_err(|why| ApiError::new(400, why))?;
        }
        // Whatever anyone wrote between the read and the dry run would look like drift.
        for key in ["uid", "resourceVersion"] {
            manifest["metadata"][key] = live["metadata"][key].clone();
        }

        let how = Apply { dry_run: true, strict: !wanted.options.ignore_unknown_fields, detail: Detail::Whole };
        let mut answer = match self.cluster.apply(&path, &manifest, how).await {
            Ok((_, answer)) => answer,
            // The change has made the manifest invalid for this object. The repair will say how.
            Err(error) if matches!(error.code, 400 | 403 | 422) => {
                return Ok(Finding::Changed(vec![Drift {
                    field: format!("a field ({})", error.without_secrets_of(&wanted.object)),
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
        let seen = Seen::of(&wanted.id, &live);
        Ok(if changes.is_empty() && holds_all && !was_written_by_heir(entry, &seen) {
            Finding::Same(seen)
        } else {
            Finding::Changed(changes)
        })
    }
}

fn status(id: &ObjectId, drift: Drift) -> DriftStatus {
    let found = || crate::timestamp(now());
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
