//! The pass of an Application that is being deleted and has asked to take its objects along.

use std::sync::Arc;

use holdfast_plan::{Phase, Target};

use super::{Pass, Progress, Report, operation::finish};
use crate::{Error, now};

impl Pass<'_> {
    /// The cascade is over when the inventory is empty and no sync is under way.
    pub async fn cascade(mut self) -> Result<Report, Error> {
        let result = self.try_cascade().await;
        self.conclude(result).await
    }

    async fn try_cascade(&mut self) -> Result<(), Error> {
        let release = self.inventory.history.last().cloned();
        let hooks = match release.as_ref().filter(|release| release.has_delete_hooks) {
            Some(release) => self.world.render(&release.version).await?,
            None => Arc::default(),
        };
        self.observe(&hooks).await?;
        self.inventory.contested.clear();
        if !self.inventory.operation.as_ref().is_some_and(|operation| operation.deletes) {
            self.inventory.begin(release.map(|release| release.version).unwrap_or_default(), false, crate::nonce());
            self.operation().deletes = true;
            self.inventory.note_cascade(self.prunes(), now());
        }
        loop {
            self.cleared = None;
            let progress = self.run_cascade(&hooks).await?;
            if self.inventory.operation.is_none() || !matches!(self.settle(progress, &hooks), Progress::Again) {
                self.describe_differences(&Target::default());
                return Ok(());
            }
        }
    }

    async fn run_cascade(&mut self, hooks: &Target) -> Result<Progress, Error> {
        if self.operation().failure.is_some() {
            finish!(self.after_failure(hooks));
        }
        self.review(&Target::default()).await?;
        if self.inventory.hold.is_some() {
            return Ok(Progress::Held);
        }
        finish!(self.run_phase(hooks, Phase::PreDelete));
        finish!(self.delete_marked());
        finish!(self.run_phase(hooks, Phase::PostDelete));
        // Only the hooks that just ran are left.
        if !self.inventory.entries.is_empty() {
            self.inventory.note_cascade(true, now());
            return Ok(Progress::Again);
        }
        self.inventory.operation = None;
        Ok(Progress::Done)
    }

    async fn delete_marked(&mut self) -> Result<Progress, Error> {
        finish!(self.prune(&Target::default()));
        // Whatever keeps them says so in its note, and wakes us when it changes. No deadline would help.
        Ok(if self.inventory.departures().any(|(.., departure)| departure.is_final()) {
            Progress::Held
        } else {
            Progress::Done
        })
    }
}
