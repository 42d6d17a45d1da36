//! An Application that is being deleted.

use std::sync::Arc;

use holdfast_api::{GROUP, HOME, is_cascade_finalizer};
use holdfast_objects::ObjectId;
use holdfast_plan::Inventory;
use holdfast_sync::{Error, Pass, Report};
use serde_json::json;

use crate::{actor::Actor, app::Definition, status::Outcome, world::Surroundings};

impl Actor {
    /// Runs the cascade, if one was asked for, and then lets the Application go.
    pub async fn finalize(&mut self, definition: &Definition, outcome: &mut Outcome) -> Result<(), Error> {
        let shared = self.shared.clone();
        if self.app.namespace == HOME {
            shared.change_fleet(|fleet| fleet.set_target(&self.app.uid, Some(Arc::default())));
        }
        outcome.is_gone = !definition.cascades();
        if outcome.is_gone || definition.spec.suspend {
            return Ok(());
        }
        let has_work = |inventory: &Inventory| {
            !inventory.entries.is_empty() || inventory.operation.as_ref().is_some_and(|it| it.deletes)
        };
        if has_work(&self.ledger.saved().inventory) && !self.is_being_uninstalled().await? {
            let settings = self.settings(definition).unwrap_or_default();
            let world = Surroundings { shared: &shared, app: &self.app, outlook: None, remembered: &self.remembered };
            let app = holdfast_sync::App {
                uid: &self.app.uid,
                name: &self.app.name,
                spec: &definition.spec,
                settings: &settings,
            };
            outcome.report =
                Pass::new(&shared.cluster, &world, app, &mut self.ledger, &mut self.memory).cascade().await?;
            if has_work(&self.ledger.saved().inventory) {
                return Ok(());
            }
        }
        let latest = self.app.definition();
        let others: Vec<_> = latest.finalizers.iter().filter(|finalizer| !is_cascade_finalizer(finalizer)).collect();
        shared
            .cluster
            .patch(
                &self.app.path(),
                &json!({"metadata": {"finalizers": others, "resourceVersion": latest.resource_version}}),
            )
            .await?;
        (outcome.is_gone, outcome.report) = (true, Report::default());
        Ok(())
    }

    /// Deleting the CRD or the namespace deletes every Application. That is no request to delete the workloads.
    async fn is_being_uninstalled(&self) -> Result<bool, Error> {
        let crd =
            ObjectId::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &format!("applications.{GROUP}"));
        for id in [crd, ObjectId::new("", "Namespace", "", HOME)] {
            let object = self.shared.cluster.get(&self.shared.cluster.path_of(&id)?).await?;
            if object.is_none_or(|object| !object["metadata"]["deletionTimestamp"].is_null()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
