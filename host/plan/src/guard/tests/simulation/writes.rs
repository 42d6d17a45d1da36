//! How a pass applies and deletes.

use holdfast_objects::ObjectId;

use super::{
    pass::{Halt, Pass},
    things::{Key, Kind},
    world::Object,
};
use crate::{Applied, Cause, Departure, Farewell, Standing, Wanted, guard::review_by};

impl Pass<'_> {
    /// New, changed in git, or changed, deleted or replaced by someone else.
    pub fn is_due(&self, wanted: &Wanted) -> bool {
        let Some(entry) = self.inventory.entries.get(&wanted.id) else {
            return !self.inventory.contested.contains(&wanted.id);
        };
        let key = Key::of(&wanted.id);
        let revision = self.world.apps[self.at].declared[&key].revision;
        let is_there =
            self.world.cluster.get(&key).is_some_and(|it| entry.is(&it.uid, None) && it.revision == revision);
        !is_there || entry.applied.is_none_or(|applied| applied.digest != wanted.digest)
    }

    pub fn intend(&mut self, wanted: &Wanted, nonce: &str) {
        let existing = self.world.cluster.get(&Key::of(&wanted.id));
        match (self.inventory.entries.get_mut(&wanted.id), existing) {
            (Some(entry), Some(it)) if entry.is(&it.uid, it.nonce.as_deref()) => entry.uid = Some(it.uid.clone()),
            (Some(entry), None) if entry.uid.is_none() => entry.adopted = false,
            _ => {
                let adopted = existing.is_some_and(|it| !self.world.fleet.created("", &wanted.id, &it.uid));
                self.inventory.intend(wanted, nonce, adopted);
            }
        }
    }

    /// The server does not say who has the port, so every departing Service is taken to be in the way.
    pub fn is_rejected(&mut self, wanted: &Wanted) -> bool {
        let has_port = |id: &ObjectId| Key::of(id).kind == Kind::Port;
        if !has_port(&wanted.id) || !self.inventory.departures().any(|(id, ..)| has_port(id)) {
            return false;
        }
        let services = self.inventory.entries.iter_mut().filter(|(id, _)| id.kind == "Service");
        for departure in services.filter_map(|(_, entry)| entry.departure.as_mut()).filter(|it| !it.in_the_way) {
            (departure.in_the_way, departure.standing) = (true, Standing::Undecided);
        }
        true
    }

    pub fn apply(&mut self, wanted: &Wanted) -> Result<(), Halt> {
        self.world.survive()?;
        let (key, at, uid) = (Key::of(&wanted.id), self.at, self.world.unique());
        let revision = self.world.apps[at].declared[&key].revision;
        self.judge_apply(key, revision)?;
        let entry = self.inventory.entries.get_mut(&wanted.id).unwrap();
        let object = self.world.cluster.entry(key).or_insert(Object { uid, sole_owner: Some(at), ..Object::default() });
        (object.nonce, object.revision, object.may_stay) = (Some(entry.nonce.clone()), revision, false);
        object.writers.insert(at);
        object.sole_owner.take_if(|owner| *owner != at);
        entry.describe(wanted);
        (entry.uid, entry.applied) = (Some(object.uid.clone()), Some(Applied { digest: wanted.digest, fields: 0 }));
        Ok(())
    }

    pub fn review(&mut self) -> Result<(), Halt> {
        if self.cleared.is_some() {
            return Ok(());
        }
        let (facts, before) = (self.gather(), self.inventory.clone());
        let Ok(review) = review_by(&self.world.guard.rules, &mut self.inventory, &self.target, &facts) else {
            self.world.count("refusals");
            return Err(Halt::Refused);
        };
        self.judge_review(&before, review.released.as_deref())?;
        self.save()?;
        for _ in review.let_go.iter().filter(|(_, why)| why.contains("handed over")) {
            self.world.count("handovers");
        }
        self.cleared = Some(review.cleared);
        Ok(())
    }

    pub fn delete(&mut self, test: impl Fn(&Departure) -> bool) -> Result<(), Halt> {
        let ids: Vec<_> = self.inventory.departures().filter(|(.., it)| test(it)).map(|(id, ..)| id.clone()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        self.review()?;
        let is_free = |id: &ObjectId| self.world.fleet.claimants(id).iter().all(|app| *app == self.uid);
        let cleared = self.cleared.as_mut().unwrap().extract_if(.., |it| ids.contains(it.id()) && is_free(it.id()));
        for cleared in cleared.collect::<Vec<_>>() {
            let (usage, now) = (self.usage(), self.world.now);
            let Ok(deletion) = cleared.unless_used(&mut self.inventory, &usage, now) else {
                self.world.count("kept in use");
                continue;
            };
            self.world.survive()?;
            let (id, key) = (deletion.id().clone(), Key::of(deletion.id()));
            // It may have gone with its Namespace.
            if self.world.cluster.get(&key).is_some_and(|object| object.uid == deletion.uid()) {
                self.judge_delete(key)?;
                self.world.cluster.retain(|it, _| *it != key && (key.kind, it.kind) != (Kind::Team, Kind::Tenant));
                self.world.count("deletes");
            }
            let departure = self.inventory.entries.remove(&id).unwrap().departure.unwrap();
            let (counted, why) = (departure.cause == Cause::Prune && !departure.superseded, departure.explain());
            self.inventory.remember(Farewell { id, at: now, commit: departure.commit, counted, why });
            // Older ones matter to no rule, and would be copied in every pass.
            self.inventory.farewells.retain(|farewell| now - farewell.at < 60_000);
        }
        Ok(())
    }
}
