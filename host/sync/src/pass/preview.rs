//! What a sync would make of one object, found by dry runs alone.

use holdfast_live::Takeover;
use holdfast_plan::Wanted;
use serde_json::Value;

use super::Settings;
use crate::{
    ApiError, Cluster,
    cluster::{Apply, Detail},
};

impl Cluster {
    /// `manifest` stands for the wanted object's own, and `live` is the object as it was read a moment ago.
    pub async fn preview(
        &self,
        wanted: &Wanted,
        mut manifest: Value,
        live: Option<&Value>,
        settings: &Settings,
        heals: bool,
    ) -> Result<Value, ApiError> {
        let path = self.path_in(&wanted.api_version, &wanted.id)?;
        if let Some((ignored, live)) = settings.ignores.matching(&wanted.id).zip(live) {
            ignored.keep_live(&mut manifest, live).map_err(|why| ApiError::new(400, why))?;
        }
        let how = Apply { dry_run: true, strict: !wanted.options.ignore_unknown_fields, detail: Detail::Whole };
        let hide = |error: ApiError| error.without_secrets_of(&wanted.object);
        let (_, applied) = self.apply(&path, &manifest, how).await.map_err(hide)?;
        let Some(live) = live else { return Ok(applied) };

        let edits = heals || holdfast_live::our_fields(live).is_some();
        let mut after = applied.clone();
        Takeover { manifest: &manifest, edits, spared: &settings.spared }.remove_taken(&mut after);
        if after != applied {
            after = self.dry_replace(&path, &after).await.map_err(hide)?;
        }
        let released = holdfast_live::field_to_release(&manifest).map(|pointer| pointer.replace("f:", ""));
        if let Some((now, was)) = released.and_then(|pointer| after.pointer_mut(&pointer).zip(live.pointer(&pointer))) {
            now.clone_from(was);
        }
        Ok(after)
    }
}
