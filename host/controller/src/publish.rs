//! Writes what a pass came to: the status of the Application and of its Approvals, and events.

use holdfast_api::{ApprovalState, ApprovalStatus, GROUP};
use holdfast_plan::Inventory;
use holdfast_sync::{Event, now};
use serde_json::json;

use crate::{
    actor::Actor,
    app::Definition,
    metrics,
    status::{self, Outcome},
};

impl Actor {
    /// Writes the status if it has changed. Returns whether that worked.
    pub async fn publish(&mut self, definition: &Definition, outcome: &Outcome, inventory: &Inventory) -> bool {
        let status = status::derive(&self.app, definition, outcome, inventory, &self.status);
        if status == self.status {
            return true;
        }
        if let Err(error) = self.shared.home.set_status(&self.app.path(), &self.app.uid, &json!(status)).await {
            tracing::warn!(app = self.app.name, namespace = self.app.tenant.name, %error, "cannot write the status");
            // It may have been stored all the same, so the next is written even if it equals the last.
            self.status.observed_generation = 0;
            return false;
        }
        for (kind, bad, reason) in
            [("Rendered", "False", "RenderRefused"), ("Conflict", "True", "Conflict"), ("Expiring", "True", "Expiring")]
        {
            let message = |status: &holdfast_api::ApplicationStatus| {
                status.condition(kind).filter(|it| it.status == bad).map(|it| format!("{}: {}", it.reason, it.message))
            };
            message(&status)
                .filter(|new| Some(new) != message(&self.status).as_ref())
                .into_iter()
                .for_each(|message| self.warn(reason, message));
        }
        metrics::status_written(definition, outcome, &self.status, &status);
        self.status = status;
        true
    }

    /// Marks this Application's Approvals as used or lapsed. Returns whether that worked.
    pub async fn settle_approvals(&self, inventory: &Inventory) -> bool {
        let is_spent = |id: &String| inventory.hold.as_ref().is_none_or(|hold| hold.id != *id) && !self.must_reload;
        let approvals = self
            .app
            .tenant
            .approvals
            .read()
            .values()
            .filter(|it| it.spec.application_uid == *self.app.uid && is_spent(&it.spec.hold_id))
            .cloned()
            .collect::<Vec<_>>();
        let mut settled = true;
        for approval in approvals {
            let is_used = inventory.released.as_ref().is_some_and(|released| released.id == approval.spec.hold_id);
            let status = ApprovalStatus {
                state: if is_used { ApprovalState::Used } else { ApprovalState::Lapsed },
                time: status::time(now()),
            };
            let (name, uid) = (approval.metadata.name.unwrap_or_default(), approval.metadata.uid.unwrap_or_default());
            let path = format!("/apis/{GROUP}/v1alpha1/namespaces/{}/approvals/{name}", self.app.tenant.name);
            settled &= self.shared.home.set_status(&path, &uid, &json!(status)).await.is_ok();
        }
        settled
    }

    pub fn warn(&self, reason: &'static str, message: String) {
        self.shared.events.record(&self.app, Event { warning: true, reason, message });
    }
}
