//! What a hold would delete, and its approval.

use holdfast_api::{Application, Approval, ApprovalSpec, HoldStatus, ObjectNote, command_name};
use kube::{Api, Client, Resource, ResourceExt};
use serde::Serialize;

use crate::{
    Error, ErrorKind, Row,
    error::{APPROVER, Needs},
    inventory,
};

#[derive(Debug, Serialize)]
pub struct Held {
    /// Its `objects` are all of them, unless some are `unlisted`.
    #[serde(flatten)]
    pub hold: HoldStatus,
    /// How many are left out, because the status lists only 200 and the user cannot read the inventory.
    pub unlisted: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Approved {
    Now,
    Already,
}

/// The Application's hold, if it has one.
pub async fn held(client: &Client, application: &Application) -> Option<Held> {
    let mut hold = application.status.as_ref()?.hold.clone()?;
    if hold.objects.len() < hold.count as usize
        && let Ok(inventory) = inventory(client, &application.uid()?).await
        && inventory.hold.as_ref().is_some_and(|saved| saved.id == hold.id)
    {
        // The status has the first of them, in the same order.
        let rest = inventory.held().skip(hold.objects.len()).map(|(id, why)| {
            let [group, kind, namespace, name] =
                [&id.group, &id.kind, &id.namespace, &id.name].map(ToString::to_string);
            ObjectNote { group, kind, namespace, name, message: why.to_owned() }
        });
        hold.objects.extend(rest);
    }
    Some(Held { unlisted: (hold.count as usize).saturating_sub(hold.objects.len()), hold })
}

/// Releases the hold, if `id` is still its id.
pub async fn approve(client: &Client, application: &Application, id: &str) -> Result<Approved, Error> {
    let (name, namespace) = (application.name_any(), application.namespace().unwrap_or_default());
    let app = command_name(&namespace, &name);
    let conflict = |message| Err(Error::new(ErrorKind::Conflict, message));
    match application.status.as_ref().and_then(|status| status.hold.as_ref()) {
        None => {
            return conflict(format!("{name} has no hold, so there is nothing to approve. See `holdfast get {app}`"));
        }
        Some(HoldStatus { id: current, .. }) if current != id => {
            return conflict(format!(
                "{id} is not the current hold of {name}, which is {current}. See what that holds with `holdfast why {app}`"
            ));
        }
        Some(_) => {}
    }
    let spec = ApprovalSpec { application_uid: application.uid().unwrap_or_default(), hold_id: id.to_owned() };
    let mut approval = Approval::new(&format!("{}-{id}", holdfast_plan::application_label(&name)), spec);
    approval.metadata.owner_references = application.owner_ref(&()).map(|owner| vec![owner]);
    match Api::namespaced(client.clone(), &namespace).create(&<_>::default(), &approval).await {
        Ok(_) => Ok(Approved::Now),
        Err(kube::Error::Api(status)) if status.is_already_exists() => Ok(Approved::Already),
        Err(error) => Err(Needs(APPROVER, Some(&namespace)).explain(error)),
    }
}

/// Whether the row's hold has an Approval, and so is about to end. False if the user cannot tell.
pub async fn is_approved(client: &Client, row: &Row) -> bool {
    let Some(hold) = &row.hold else { return false };
    let approvals = Api::<Approval>::namespaced(client.clone(), &row.namespace).list(&<_>::default()).await;
    approvals.into_iter().flatten().any(|it| it.spec.application_uid == row.uid && it.spec.hold_id == hold.id)
}
