//! What `holdfast sync`, `refresh`, `rollback`, `resume` and `renew` ask for.

use std::{sync::Arc, time::Instant};

use holdfast_api::{Action, Request};
use holdfast_plan::Pin;
use holdfast_sync::{ApiError, Error};

use crate::{actor::Actor, app::Definition, feed::Subject};

impl Actor {
    /// Does the part of a new request that decides what to render, and returns the request for the rest.
    pub async fn take_request(&mut self, definition: &Definition) -> Result<Option<Request>, Error> {
        let mut inventory = self.ledger.saved().inventory.clone();
        // The status remembers too, so that losing the inventory does not repeat an old request.
        let is_new = |request: &&Request| request.id != inventory.request && request.id != self.status.request;
        let Some(mut request) = definition.request.as_ref().and_then(|it| it.as_ref().ok()).filter(is_new).cloned()
        else {
            return Ok(None);
        };
        let spec = &definition.spec;
        let head = self
            .app
            .tenant
            .feeds
            .follow(Subject::latest(spec.all_sources()), spec.interval())
            .head(Some(Instant::now()))
            .await;
        let changed = Arc::make_mut(&mut inventory);
        if request.action == Action::Renew {
            self.shared
                .seeds
                .renew(&self.app.qualified_name(), &request.id)
                .await
                .map_err(|why| ApiError::new(0, why))?;
            request.action = Action::Sync;
        }
        match request.action {
            Action::Refresh => {}
            Action::Resume => changed.pin = None,
            Action::Sync | Action::Renew => (changed.pin, _) = (None, changed.abandon()),
            Action::Rollback => {
                match (changed.history.iter().find(|release| Some(release.id) == request.to), head.commit()) {
                    (Some(release), Ok(commit)) => {
                        changed.pin = Some(Pin {
                            release: release.id,
                            version: release.version.clone(),
                            instead_of: (commit.to_owned(), spec.all_sources().to_vec()),
                        });
                    }
                    _ => {
                        self.warn(
                            "RollbackRefused",
                            "the history has no such entry, or the repository cannot be reached".to_owned(),
                        );
                        request.action = Action::Refresh;
                    }
                }
            }
        }
        self.ledger.save(&self.shared.home, &inventory).await?;
        self.shared.set_inventory(&self.app, &self.ledger.saved().inventory);
        Ok(Some(request))
    }
}
