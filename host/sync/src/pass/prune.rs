//! Asks the guard, and deletes what it allows.

use std::{cmp::Reverse, collections::BTreeMap};

use holdfast_objects::ObjectId;
use holdfast_plan::{
    Cause, Departure, Farewell, Scope, Standing, Target,
    guard::{self, Cleared, Facts, Kept, Limits, Live},
    some_of,
};

use super::{Pass, Progress, facts, in_parallel, listing};
use crate::{Error, cluster::Detail, now};

impl Pass<'_> {
    /// Puts the departures before the guard, unless that was done in this round.
    pub(super) async fn review(&mut self, target: &Target) -> Result<(), Error> {
        if self.cleared.is_some() {
            return Ok(());
        }
        let facts = self.gather(target).await?;
        let earlier = self.inventory.hold.as_ref().map(|hold| hold.id.clone());
        let review = guard::review(&mut self.inventory, target, &facts)?;
        self.save().await?;

        for (id, why) in review.let_go {
            self.note("LetGo", format!("{id} is left in the cluster: {why}"));
        }
        if let Some(id) = &review.released {
            self.note("HoldReleased", format!("hold {id} was approved"));
        }
        if let Some(hold) = self.inventory.hold.as_ref().filter(|hold| Some(&hold.id) != earlier.as_ref()) {
            self.warn("DeletionHeld", hold.explain(self.app.command_name, &self.inventory));
        }
        self.report.released = review.released.or(self.report.released.take());
        review.wake_at.into_iter().for_each(|at| self.report.wake_by(at));
        self.report.retry_soon |=
            self.inventory.departures().any(|(id, _, it)| it.is_due(facts.prune) && !facts.live.contains_key(id));
        self.cleared = Some(review.cleared.into_iter().map(|cleared| (cleared.id().clone(), cleared)).collect());
        Ok(())
    }

    async fn gather(&self, target: &Target) -> Result<Facts, Error> {
        let prune = self.prunes();
        let mut facts = Facts {
            nonce: crate::nonce(),
            limits: Limits::of(&self.app.spec.guard),
            prune,
            children: self.world.guards_of(target),
            approvals: self.world.approvals(),
            ..Facts::default()
        };
        let due: Vec<_> =
            self.inventory.departures().filter(|(.., it)| it.is_due(prune)).map(|(id, _, it)| (id, it)).collect();
        let pending = || due.iter().filter(|(_, departure)| departure.deleted_at.is_none());
        if pending().any(|(_, it)| matches!(it.cause, Cause::Prune | Cause::Recreate)) {
            facts.second_render_differs = self.world.second_render_differs().await?;
        }
        if pending().any(|(_, it)| it.is_final()) {
            let oldest =
                pending().map(|(_, it)| it).filter(|it| it.is_final() && !it.is_cleared()).min_by_key(|it| it.since);
            facts.siblings = self.world.siblings(oldest.map(|departure| departure.previous_commit.as_str())).await;
        }
        if !due.is_empty() {
            facts.live =
                facts::read_candidates(self.cluster, due.iter().map(|(id, _)| (*id).clone()).collect()).await?;
            self.count_healable_as_present(&mut facts);
            let unapproved = pending().filter(|(_, departure)| departure.standing != Standing::Approved);
            let present: Vec<_> = unapproved.filter_map(|&(id, _)| Some((id, facts.live.get(id)?.as_ref()?))).collect();
            facts.takes_along = facts::takes_along(self.cluster, &present).await?;
        }
        facts.now = now();
        Ok(facts)
    }

    /// Under a hold that distrusts the render, an object that someone deletes is drift, not one deletion less.
    fn count_healable_as_present(&self, facts: &mut Facts) {
        if !(self.heals() && self.inventory.hold.as_ref().is_some_and(|hold| hold.blocks_writes)) {
            return;
        }
        let is_held = |it: &Departure| it.standing == Standing::Held && it.cause == Cause::Prune;
        for (id, entry, _) in self.inventory.departures().filter(|(.., departure)| is_held(departure)) {
            if let (Some(live @ None), Some(uid)) = (facts.live.get_mut(id), &entry.uid) {
                *live = Some(Live { uid: uid.clone(), ..Live::default() });
            }
        }
    }

    /// Drops the entries that nothing may prune, once another Application has taken them or someone has deleted them.
    pub(super) async fn forget_vanished(&mut self) -> Result<(), Error> {
        let idle: Vec<_> = self.inventory.departures().filter(|(.., it)| !it.is_due(self.prunes())).collect();
        let taken: Vec<_> = self.fleet(|fleet| {
            let heir = |id, uid| fleet.taken_by(self.app.uid, id, uid).cloned();
            idle.iter().filter_map(|&(id, entry, _)| Some((id.clone(), heir(id, entry.uid.as_ref()?)?))).collect()
        });
        for (id, heir) in taken {
            self.let_go(&id, &format!("it was handed over to Application {}", self.world.name_of(&heir)));
        }

        let is_unseen = |id: &ObjectId, it: &Departure| {
            !it.is_due(self.prunes()) && self.cluster.seen(id).is_none() && it.note.is_empty()
        };
        let unseen: Vec<_> =
            self.inventory.departures().filter(|(id, _, it)| is_unseen(id, it)).map(|(id, ..)| id.clone()).collect();
        for id in unseen {
            let exists = match self.cluster.discovered().apis.scope(id.group_kind()) {
                Scope::Unknown => continue,
                Scope::Absent => false,
                _ => self.cluster.get_as(&self.cluster.path_of(&id)?, Detail::Metadata).await?.is_some(),
            };
            if !exists {
                self.inventory.part_with(&id, "it was already gone".to_owned(), false, now());
            }
        }
        Ok(())
    }

    /// Deletes what is no longer wanted, the last wave first. It holds up nothing: what must wait stays marked.
    pub(super) async fn prune(&mut self, target: &Target) -> Result<Progress, Error> {
        let is_due = |departure: &Departure| {
            departure.is_due(self.prunes()) && (departure.is_final() || self.inventory.operation.is_none())
        };
        let due = self.inventory.departures().filter(|(.., departure)| is_due(departure));
        let mut waves = BTreeMap::<_, Vec<_>>::new();
        due.for_each(|(id, entry, _)| waves.entry(Reverse(entry.wave)).or_default().push(id.clone()));
        if waves.is_empty() {
            return Ok(Progress::Done);
        }
        self.review(target).await?;
        for ids in waves.into_values() {
            let cleared = self.take_cleared(&ids);
            // Workloads go first, so that they no longer keep their config in use, and what holds others goes last.
            let (config, rest): (Vec<_>, Vec<_>) = cleared.into_iter().partition(Cleared::may_be_used);
            let (containers, workloads) = rest.into_iter().partition(|it| guard::is_precious(it.id()));
            for group in [workloads, config, containers] {
                if let Progress::Again = self.delete(group).await? {
                    return Ok(Progress::Again);
                }
            }
            let deleted = ids.iter().filter_map(|id| self.inventory.entries.get(id)?.departure.as_ref()?.deleted_at);
            if let Some(deadline) = deleted.max().map(|at| at + self.timeout()).filter(|deadline| now() < *deadline) {
                self.report.wake_by(deadline);
                break;
            }
        }
        Ok(Progress::Done)
    }

    /// Deletes, ahead of the applies, what was approved as being in their way.
    pub(super) async fn clear_the_way(&mut self, target: &Target) -> Result<Progress, Error> {
        let ids = self.marked(|departure| departure.in_the_way && departure.is_due(self.prunes()));
        self.delete_now(target, &ids).await
    }

    pub(super) async fn delete_spent_hooks(&mut self, target: &Target) -> Result<Progress, Error> {
        let ids = self.marked(|departure| departure.cause == Cause::Hook && departure.deleted_at.is_none());
        Ok(if let Progress::Again = self.delete_now(target, &ids).await? { Progress::Again } else { Progress::Done })
    }

    fn marked(&self, test: impl Fn(&Departure) -> bool) -> Vec<ObjectId> {
        self.inventory.departures().filter(|(.., departure)| test(departure)).map(|(id, ..)| id.clone()).collect()
    }

    /// Deletes objects that the sync cannot go on beside. `Done` means that they are gone.
    pub(super) async fn delete_now(&mut self, target: &Target, ids: &[ObjectId]) -> Result<Progress, Error> {
        if ids.is_empty() {
            return Ok(Progress::Done);
        }
        self.review(target).await?;
        let cleared = self.take_cleared(ids);
        match self.delete(cleared).await? {
            Progress::Done => {}
            unfinished => return Ok(unfinished),
        }
        let left: Vec<_> =
            ids.iter().filter_map(|id| Some((id, self.inventory.entries.get(id)?.departure.as_ref()?))).collect();
        Ok(match &left[..] {
            [] => Progress::Done,
            _ if left.iter().any(|(_, departure)| departure.standing == Standing::Held) => Progress::Held,
            _ => Progress::Waiting(format!("waiting for {} to be deleted", some_of(left.iter().map(|(id, _)| id), 3))),
        })
    }

    fn take_cleared(&mut self, ids: &[ObjectId]) -> Vec<Cleared> {
        let cleared: Vec<_> = ids.iter().filter_map(|id| self.cleared.as_mut()?.remove(id)).collect();
        // Another Application may have begun to render one since the guard looked. That wakes us to look again.
        let is_final = |id| {
            self.inventory.entries.get(id).and_then(|entry| entry.departure.as_ref()).is_some_and(Departure::is_final)
        };
        let is_claimed = |id| self.fleet(|fleet| fleet.heirs(self.app.uid, id).next().is_some());
        let free: Vec<_> = cleared.iter().map(|it| !(is_final(it.id()) && is_claimed(it.id()))).collect();
        cleared.into_iter().zip(free).filter_map(|(cleared, free)| free.then_some(cleared)).collect()
    }

    /// `Again` if an object changed since the guard saw it.
    async fn delete(&mut self, cleared: Vec<Cleared>) -> Result<Progress, Error> {
        let namespaces = cleared.iter().filter(|it| it.may_be_used()).map(|it| it.id().namespace.to_string()).collect();
        let (usage, lasting) = facts::read_usage(self.cluster, namespaces).await?;
        let is_cascade = self.inventory.operation.as_ref().is_some_and(|operation| operation.deletes);
        let mut deletions = Vec::new();
        for cleared in cleared {
            let id = cleared.id().clone();
            match cleared.unless_used(&mut self.inventory, &usage, now()) {
                Ok(deletion) => deletions.push(deletion),
                Err(Kept::Until(at)) => self.report.wake_by(at),
                // A cascade would wait for ever on a workload that it leaves.
                Err(Kept::UsedBy(user))
                    if is_cascade && lasting.contains(&user) && !self.inventory.entries.contains_key(&user) =>
                {
                    self.let_go(&id, &format!("{user} stays, and uses it"));
                }
                Err(Kept::UsedBy(user)) => self.report.users.entry(user).or_default().push(id),
            }
        }
        let cluster = self.cluster;
        let results = in_parallel(
            deletions.into_iter().map(|deletion| async move { (cluster.delete(&deletion).await, deletion) }).collect(),
        )
        .await;
        let (mut progress, mut faults) = (Progress::Done, Vec::new());
        for (result, deletion) in results {
            match result {
                Ok(is_gone) => self.record_deleted(deletion.id(), is_gone),
                Err(error) if matches!(error.code, 404 | 409) => progress = Progress::Again,
                Err(error) => {
                    faults.push(format!("cannot delete {}: {error}", deletion.id()));
                    let departure =
                        self.inventory.entries.get_mut(deletion.id()).and_then(|entry| entry.departure.as_mut());
                    departure.into_iter().for_each(|departure| {
                        departure.note = self.world.masked(&format!("the delete failed: {error}"))
                    });
                }
            }
        }
        if faults.is_empty() {
            return Ok(progress);
        }
        let why = listing(faults);
        (self.report.retry_soon, self.report.waiting) = (true, Some(("PruneFailed", why.clone())));
        Ok(Progress::Failed(why))
    }

    fn let_go(&mut self, id: &ObjectId, why: &str) {
        self.inventory.part_with(id, format!("not deleted: {why}"), false, now());
        self.note("LetGo", format!("{id} is left in the cluster: {why}"));
    }

    fn record_deleted(&mut self, id: &ObjectId, is_gone: bool) {
        let Some(entry) = self.inventory.entries.get_mut(id) else { return };
        let Some(departure) = entry.departure.as_mut() else { return };
        (entry.applied, departure.deleted_at, departure.note) = (None, Some(now()), "it is being deleted".to_owned());
        let counted = departure.cause == Cause::Prune && !departure.superseded && entry.hook.is_none();
        let (why, commit) = (departure.explain(), departure.commit.clone());
        if departure.cause == Cause::Hook {
            // It goes with every sync, and would soon be all that is remembered.
            self.inventory.farewells.retain(|earlier| earlier.id != *id);
        }
        self.inventory.remember(Farewell {
            id: id.clone(),
            at: now(),
            commit,
            counted,
            why: format!("deleted: {why}"),
        });
        if is_gone {
            self.inventory.entries.remove(id);
        }
        self.note("Deleted", format!("deleted {id}: {why}"));
    }
}
