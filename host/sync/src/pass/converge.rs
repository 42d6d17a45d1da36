//! The pass of an Application that is not being deleted.

use std::collections::BTreeSet;

use holdfast_plan::{Standing, Target, Wanted, guard};

use super::{Goal, Pass, Progress, Report};
use crate::Error;

/// How often one pass goes back to the guard before it lets other work in.
const MAX_ROUNDS: usize = 20;

impl Pass<'_> {
    /// Brings the cluster to the goal, as far as the Application's policy and the guard allow.
    /// The inventory's departures must have been noted for this goal.
    pub async fn converge(mut self, goal: &Goal) -> Result<Report, Error> {
        let result = self.try_converge(goal).await;
        self.conclude(result).await
    }

    /// For when the render is refused: keeps what was last synced in place, and does nothing else.
    pub async fn maintain(mut self) -> Result<Report, Error> {
        let result = self.keep_last_good().await;
        self.conclude(result).await
    }

    async fn try_converge(&mut self, goal: &Goal) -> Result<(), Error> {
        let target = &*goal.target;
        self.observe(target).await?;
        self.yield_to_rivals(target).await;
        self.forget_vanished().await?;
        if self.inventory.operation.as_ref().is_some_and(|operation| operation.version.digest != target.digest) {
            self.note(
                "SyncSuperseded",
                format!("commit {:.10} takes the place of the sync under way", goal.version.commit),
            );
            self.inventory.abandon();
        }
        if self.app.spec.automation().is_none() && self.inventory.operation.as_ref().is_some_and(|it| !it.requested) {
            self.note("SyncStopped", "automation was turned off".to_owned());
            self.inventory.abandon();
        }
        self.inventory.describe_unchanged(target);
        for round in 1..=MAX_ROUNDS {
            if self.has_undecided(target) {
                self.review(target).await?;
            }
            if self.inventory.hold.as_ref().is_some_and(|hold| hold.blocks_writes) {
                self.keep_last_good().await?;
                self.describe_differences(target);
                return Ok(());
            }
            self.examine(target).await?;
            if !matches!(self.sync(goal).await?, Progress::Again) {
                break;
            }
            self.cleared = None;
            if round == MAX_ROUNDS {
                self.report.wake_by(crate::now() + 1000);
                if self.inventory.operation.is_some() {
                    self.report.waiting.get_or_insert(("Syncing", "the sync goes on in a moment".to_owned()));
                }
            }
        }
        self.heal(target).await?;
        self.describe_differences(target);
        self.describe_health(target).await
    }

    /// Goes on with the sync under way, starts one, or collects what an earlier one had to leave.
    async fn sync(&mut self, goal: &Goal) -> Result<Progress, Error> {
        let target = &*goal.target;
        // Such an object cannot be told from a new one, so nothing can be said about the Application.
        let undiscovered = target.objects.iter().find(|wanted| wanted.scope == holdfast_plan::Scope::Unknown);
        self.report.undiscovered = undiscovered.map(|wanted| wanted.id.group.to_string());
        if self.inventory.operation.is_none() {
            let is_synced = self.inventory.synced_digest() == Some(target.digest);
            if is_synced && !target.objects.iter().any(|wanted| self.is_unapplied(wanted)) {
                return self.prune(target).await;
            }
            if self.app.spec.automation().is_none() || (is_synced && undiscovered.is_some()) {
                return Ok(Progress::Done);
            }
            if let Some(why) = self.world.awaited_dependency() {
                self.report.waiting = Some(why);
                return Ok(Progress::Done);
            }
            self.inventory.begin(goal.version.clone(), false, crate::nonce());
        }
        // Reserving can find that another Application was quicker.
        self.world.with_fleet(&mut |fleet| {
            let unrecorded =
                target.objects.iter().map(|wanted| &wanted.id).filter(|id| !self.inventory.entries.contains_key(id));
            fleet.reserve(self.app.uid, unrecorded)
        });
        self.yield_to_rivals(target).await;
        let is_pinned = self.operation().requested && self.operation().failure.is_none();
        let progress = self.operate(target).await;
        if self.inventory.operation.as_ref().is_none_or(|operation| operation.failure.is_some()) {
            self.save().await?;
            self.world.with_fleet(&mut |fleet| fleet.reserve(self.app.uid, [].into_iter()));
            // A sync that was asked for kept to its commit, and the branch may have moved on.
            if is_pinned {
                self.report.wake_by(crate::now());
            }
        }
        progress
    }

    async fn keep_last_good(&mut self) -> Result<(), Error> {
        let Some(release) = self.inventory.history.last() else { return Ok(()) };
        let Ok(target) = self.world.render(&release.version).await else { return Ok(()) };
        self.observe(&target).await?;
        self.examine(&target).await?;
        self.heal(&target).await?;
        self.describe_health(&target).await
    }

    /// Starts the watches that this Application needs, and claims what a killed controller created.
    pub(super) async fn observe(&mut self, target: &Target) -> Result<(), Error> {
        let ids = target.objects.iter().map(|wanted| &wanted.id).chain(self.inventory.entries.keys());
        let kinds: BTreeSet<_> = ids.map(|id| id.group_kind()).collect();
        futures::future::try_join_all(kinds.into_iter().map(|kind| self.cluster.watch(kind))).await?;
        for (id, entry) in self.inventory.entries.iter_mut().filter(|(_, entry)| entry.uid.is_none()) {
            entry.uid = self
                .cluster
                .seen(id)
                .filter(|seen| entry.is(&seen.uid, seen.nonce.as_deref()))
                .map(|seen| seen.uid.clone());
        }
        Ok(())
    }

    /// Leaves to other Applications the objects that they hold and still render.
    async fn yield_to_rivals(&mut self, target: &Target) {
        let uid = self.app.uid;
        let rivals = |fleet: &holdfast_plan::Fleet| -> Vec<_> {
            target
                .objects
                .iter()
                .filter_map(|wanted| Some((wanted.id.clone(), fleet.rival(uid, &wanted.id)?)))
                .collect()
        };
        // The commit that gave us an object may have taken it from a rival that has not looked yet.
        let unsure: BTreeSet<_> = self.fleet(rivals).into_iter().map(|(_, rival)| rival.uid).collect();
        if !unsure.is_empty() {
            self.world.refresh(unsure).await;
        }
        self.report.rivals =
            self.fleet(rivals).into_iter().map(|(id, rival)| (id, self.world.name_of(&rival.uid), rival)).collect();
        self.inventory.contested =
            self.report.rivals.iter().filter(|(.., rival)| rival.wins).map(|(id, ..)| id.clone()).collect();
        for id in &self.inventory.contested {
            self.inventory.entries.remove(id);
        }
    }

    /// Whether the guard must be asked before anything is written.
    fn has_undecided(&self, target: &Target) -> bool {
        let is_undecided = |departure: &holdfast_plan::Departure| {
            departure.is_due(self.prunes()) && departure.standing == Standing::Undecided
        };
        self.inventory.hold.is_some()
            || self.inventory.departures().any(|(.., departure)| is_undecided(departure))
            || !guard::loosened(&self.inventory, target, &self.world.guards_of(target)).is_empty()
    }

    /// Whether an object that is no hook is new or has changed in git.
    pub(super) fn is_unapplied(&self, wanted: &Wanted) -> bool {
        let applied = self.inventory.entries.get(&wanted.id).and_then(|entry| entry.applied);
        wanted.hook.is_none()
            && !self.inventory.contested.contains(&wanted.id)
            && applied.is_none_or(|applied| applied.digest != wanted.digest)
    }
}
