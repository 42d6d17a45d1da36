//! Sends one object: the takeover, then the apply.

use holdfast_live::Takeover;
use holdfast_plan::{APPLICATION_LABEL, NONCE_LABEL, Wanted, application_label};
use serde_json::{Value, json};

use super::{Pass, check::Checked};
use crate::{
    ApiError,
    cluster::{Apply, Detail, Seen},
};

/// How often a takeover is tried on an object that keeps changing under it.
const ATTEMPTS: usize = 4;

impl Pass<'_> {
    /// The manifest with our labels.
    pub(super) fn labelled(&self, wanted: &Wanted) -> Value {
        let mut manifest = wanted.manifest();
        let nonce = self.inventory.entries.get(&wanted.id).map_or(&self.nonce, |entry| &entry.nonce);
        manifest["metadata"]["labels"][APPLICATION_LABEL] = application_label(self.app.name).into();
        manifest["metadata"]["labels"][NONCE_LABEL] = nonce.as_str().into();
        manifest
    }

    /// Returns whether the object was created, and what it is now.
    pub(super) async fn apply(&self, wanted: &Wanted, checked: &Checked) -> Result<(bool, Seen), ApiError> {
        let entry = &self.inventory.entries[&wanted.id];
        let path = self.cluster.path_in(&wanted.api_version, &wanted.id)?;
        let mut manifest = self.labelled(wanted);
        // With a UID the apply cannot create an object that no intent covers, or write to a stranger's.
        let found = checked.existing.as_ref().map(|(uid, _)| uid).filter(|_| wanted.hook.is_none());
        let uid = entry.uid.as_ref().or(found);
        if let Some(uid) = uid {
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
        let prepares = uid.is_some() && (checked.needs_preparing || is_unsettled || is_ignored);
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
        let patch = async |live: &Value, patch| {
            self.cluster.patch(path, &guarded(live, patch)).await.map_err(|error| error.without_values_of(live))
        };
        // Without self-heal, edits from before the adoption stay. Any since our last apply are drift, which a sync undoes.
        let applied = self.inventory.entries[&wanted.id].applied;
        let fields = self.stamp(&wanted.id, &Seen::of(&wanted.id, &live));
        let edits = self.heals() || applied.is_some_and(|applied| applied.fields != fields);

        if live["metadata"]["managedFields"].is_null() {
            // With no record of who holds what, there is nothing to take. Any apply makes the server start one.
            let metadata = json!({"name": wanted.id.name, "labels": manifest["metadata"]["labels"]});
            let labels = json!({"apiVersion": wanted.api_version, "kind": wanted.id.kind, "metadata": metadata});
            let how = Apply { dry_run: false, strict: true, detail: Detail::Whole };
            live = self.cluster.apply(path, &guarded(&live, labels), how).await?.1;
        }
        if let Some(change) = stale_default(&manifest, &live) {
            live = patch(&live, change).await?;
        }
        if let Some(fields) = self.takeover(&manifest, edits).managed_fields(&live) {
            live = patch(&live, json!({"metadata": {"managedFields": fields}})).await?;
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
