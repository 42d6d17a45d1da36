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
        shared.change_fleet(&self.app, |fleet| fleet.set_target(&self.app.uid, Some(Arc::default())));
        outcome.is_gone = !definition.cascades();
        if outcome.is_gone || definition.spec.suspend {
            return Ok(());
        }
        let has_work = |inventory: &Inventory| {
            !inventory.entries.is_empty() || inventory.operation.as_ref().is_some_and(|it| it.deletes)
        };
        if has_work(&self.ledger.saved().inventory) && !self.is_being_uninstalled().await? {
            let (_, cluster) = self.connect(definition).await?;
            let settings = self.settings(definition).unwrap_or_default();
            let world = Surroundings {
                shared: &shared,
                app: &self.app,
                cluster: &cluster,
                outlook: None,
                remembered: &self.remembered,
            };
            let app = holdfast_sync::App {
                uid: &self.app.uid,
                name: &self.app.name,
                command_name: &self.app.command_name(),
                spec: &definition.spec,
                settings: &settings,
            };
            outcome.report = Pass::new(&cluster, &world, app, &mut self.ledger, &mut self.memory).cascade().await?;
            if has_work(&self.ledger.saved().inventory) {
                return Ok(());
            }
        }
        let latest = self.app.definition();
        let others: Vec<_> = latest.finalizers.iter().filter(|finalizer| !is_cascade_finalizer(finalizer)).collect();
        shared
            .home
            .patch(
                &self.app.path(),
                &json!({"metadata": {"finalizers": others, "resourceVersion": latest.resource_version}}),
            )
            .await?;
        (outcome.is_gone, outcome.report) = (true, Report::default());
        Ok(())
    }

    /// Deleting the CRD or a namespace deletes the Applications. That is no request to delete the workloads.
    async fn is_being_uninstalled(&self) -> Result<bool, Error> {
        let crd =
            ObjectId::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &format!("applications.{GROUP}"));
        let namespace = |name: &str| ObjectId::new("", "Namespace", "", name);
        for id in [crd, namespace(HOME), namespace(&self.app.tenant.name)] {
            let object = self.shared.home.get(&self.shared.home.path_of(&id)?).await?;
            if object.is_none_or(|object| !object["metadata"]["deletionTimestamp"].is_null()) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
