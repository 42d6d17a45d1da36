//! The dry run of one object.

use holdfast_objects::ObjectId;
use holdfast_plan::{NONCE_LABEL, Wanted};
use serde_json::Value;

use super::{Pass, send::stale_default};
use crate::{
    ApiError,
    cluster::{Apply, Detail},
};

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
            needs_preparing: metadata["managedFields"].is_null()
                || holdfast_live::has_other_deployer(object)
                || holdfast_live::edited_fields(object).next().is_some(),
            needs_recreating: false,
        }
    }
}

impl Pass<'_> {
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
            Ok((false, answer)) => return self.check_existing(wanted, &path, &answer).await,
            Err(error) if error.code == 422 => error,
            Err(error) => return Err(error),
        };

        // The fault may lie in what the object is now, and not in the manifest.
        let Some(live) = self.cluster.get(&path).await? else { return Err(error) };
        let mut checked = Checked::existing(&live);
        checked.needs_preparing |= stale_default(&manifest, &live).is_some();
        checked.needs_recreating = error.is_immutable() && wanted.hook.is_none();
        if !(checked.needs_preparing || checked.needs_recreating || wanted.hook.is_some()) {
            return Err(error);
        }
        let stand_in = ObjectId { name: format!("holdfast-check-{}", self.nonce).into(), ..wanted.id.clone() };
        let mut fresh = self.labelled(wanted);
        fresh["metadata"]["name"] = stand_in.name.as_str().into();
        match self.cluster.apply(&self.cluster.path_in(&wanted.api_version, &stand_in)?, &fresh, how).await {
            Err(also) if also.says(&stand_in.name) && wanted.hook.is_none() => Err(error),
            Err(also) => Err(also.reworded(|message| message.replace(&*stand_in.name, &wanted.id.name))),
            Ok(_) if checked.needs_recreating && !wanted.options.recreate => {
                Err(error
                    .reworded(|why| format!("it needs re-creation, which the sync option Force=true allows: {why}")))
            }
            Ok(_) => Ok(checked),
        }
    }

    /// The answer to a dry run has the nonce that we sent. Only the object itself can show that an intent was met.
    async fn check_existing(&self, wanted: &Wanted, path: &str, answer: &Value) -> Result<Checked, ApiError> {
        let mut checked = Checked::existing(answer);
        let is_intended = self.inventory.entries.get(&wanted.id).is_some_and(|entry| entry.uid.is_none());
        let live = if is_intended { self.cluster.get_as(path, Detail::Metadata).await? } else { None };
        if let Some((_, nonce)) = &mut checked.existing {
            *nonce = live.and_then(|live| Checked::existing(&live).existing?.1);
        }
        Ok(checked)
    }
}

pub(super) fn fault(wanted: &Wanted, error: &ApiError) -> String {
    format!("{}: {}: {}", wanted.object.origin(), wanted.id, error.clone().without_secrets_of(&wanted.object))
}
