//! One pass of one Application, calling the planner in the order that `holdfast-sync` does.

use std::{collections::BTreeSet, sync::Arc};

use super::{
    oracle::{Violation, Witness},
    things::Key,
    world::World,
};
use crate::{
    Basis, Inventory, Occasion, Standing, Target, Version, Wanted,
    guard::{Cleared, loosened},
};

/// Why a pass ended early.
pub enum Halt {
    Killed,
    Refused,
    Violated(Violation),
}

impl From<Violation> for Halt {
    fn from(violation: Violation) -> Self {
        Self::Violated(violation)
    }
}

pub struct Pass<'a> {
    pub world: &'a mut World,
    pub at: usize,
    pub uid: Arc<str>,
    pub target: Arc<Target>,
    /// Working copies. A crash loses what was not saved.
    pub inventory: Inventory,
    pub witness: Witness,
    pub cleared: Option<Vec<Cleared>>,
}

impl World {
    pub fn reconcile(&mut self, at: usize) -> Result<(), Violation> {
        self.steps += 1;
        let Some(target) = self.look(at) else { return Ok(()) };
        let app = &self.apps[at];
        let (uid, inventory, witness, deleting) =
            (app.uid.clone(), (*app.saved).clone(), app.witness.clone(), app.deleting);
        let mut pass = Pass { world: self, at, uid, target, inventory, witness, cleared: None };
        let result = match if deleting { pass.cascade() } else { pass.converge() } {
            Ok(()) | Err(Halt::Refused) => pass.save(),
            halted => halted,
        };
        match result {
            Err(Halt::Violated(violation)) => return Err(violation),
            Err(_) => {
                self.count("crashes");
                self.restart();
            }
            Ok(()) if deleting && self.apps[at].saved.entries.is_empty() => {
                self.count("cascades");
                self.fleet.remove(&self.apps[at].uid);
                for object in self.cluster.values_mut() {
                    object.writers.remove(&at);
                    object.sole_owner.take_if(|owner| *owner == at);
                }
                self.install(at);
            }
            Ok(()) => {}
        }
        Ok(())
    }

    /// Called before each write.
    pub fn survive(&mut self) -> Result<(), Halt> {
        let Some(left) = self.writes_left else { return Ok(()) };
        self.writes_left = left.checked_sub(1);
        self.writes_left.map(drop).ok_or(Halt::Killed)
    }
}

impl Pass<'_> {
    fn converge(&mut self) -> Result<(), Halt> {
        let target = self.target.clone();
        self.note_departures();
        self.claim_intents();
        self.yield_to_rivals();
        if self.inventory.operation.as_ref().is_some_and(|operation| operation.version.digest != target.digest) {
            self.inventory.abandon();
        }
        if self.inventory.hold.is_some()
            || self.inventory.departures().any(|(.., it)| it.standing == Standing::Undecided)
            || !loosened(&self.inventory, &target, &self.children()).is_empty()
        {
            self.review()?;
        }
        if self.inventory.hold.as_ref().is_some_and(|hold| hold.blocks_writes) {
            return Ok(());
        }
        let due: Vec<_> = target.objects.iter().filter(|wanted| self.is_due(wanted)).collect();
        if self.inventory.operation.is_none() {
            if due.is_empty() && self.inventory.synced_digest() == Some(target.digest) {
                return self.delete(|_| true);
            }
            self.inventory.begin(Version { digest: target.digest, ..Version::default() }, false, self.world.unique());
        }
        let unrecorded = due.iter().map(|wanted| &wanted.id).filter(|id| !self.inventory.entries.contains_key(id));
        self.world.fleet.reserve(&self.uid, unrecorded);
        self.sync(&due)?;
        self.save()?;
        if self.inventory.operation.is_none() {
            self.world.fleet.reserve(&self.uid, [].into_iter());
        }
        Ok(())
    }

    fn sync(&mut self, due: &[&Wanted]) -> Result<(), Halt> {
        let nonce = self.world.unique();
        due.iter().filter(|wanted| wanted.is_placed()).for_each(|wanted| self.intend(wanted, &nonce));
        self.save()?;
        self.delete(|departure| departure.in_the_way)?;
        if self.inventory.departures().any(|(.., it)| it.in_the_way) {
            return Ok(());
        }
        for wanted in due {
            if !wanted.is_placed() || self.is_rejected(wanted) {
                return Ok(());
            }
            self.apply(wanted)?;
        }
        self.delete(|_| true)?;
        self.inventory.finish(&self.target, 1, self.world.now);
        self.witness.may_loosen.clear();
        Ok(())
    }

    fn cascade(&mut self) -> Result<(), Halt> {
        self.claim_intents();
        self.inventory.contested.clear();
        self.inventory.abandon();
        self.inventory.note_cascade(true, self.world.now);
        self.review()?;
        if self.inventory.hold.is_some() { Ok(()) } else { self.delete(|_| true) }
    }

    fn note_departures(&mut self) {
        let (app, commit) = (&self.world.apps[self.at], self.world.head.to_string());
        let basis = Basis { commit: commit.clone(), files: app.touched_at.into(), spec: 0, plugins: 0 };
        let source_changed = self.inventory.basis.as_ref().is_some_and(|old| old.files != basis.files);
        let previous = self.inventory.basis.replace(basis).map_or_else(|| commit.clone(), |old| old.commit);
        let occasion = Occasion { now: self.world.now, commit: &commit, previous_commit: &previous, source_changed };
        self.inventory.note_departures(&self.target, &occasion);
        self.witness.see_render(app, self.world.head);
    }

    fn claim_intents(&mut self) {
        for (id, entry) in self.inventory.entries.iter_mut().filter(|(_, entry)| entry.uid.is_none()) {
            let object = self.world.cluster.get(&Key::of(id));
            entry.uid = object.filter(|it| entry.is(&it.uid, it.nonce.as_deref())).map(|it| it.uid.clone());
        }
    }

    fn yield_to_rivals(&mut self) {
        let rivals = |world: &World| -> Vec<_> {
            self.target.objects.iter().filter_map(|it| Some((&it.id, world.fleet.rival(&self.uid, &it.id)?))).collect()
        };
        let mut found = rivals(self.world);
        if !found.is_empty() {
            for uid in BTreeSet::from_iter(found.into_iter().map(|(_, rival)| rival.uid)) {
                self.world.look(self.world.apps.iter().position(|app| app.uid == uid).unwrap());
            }
            found = rivals(self.world);
        }
        self.inventory.contested =
            found.into_iter().filter(|(_, rival)| rival.wins).map(|(id, _)| id.clone()).collect();
        for id in &self.inventory.contested {
            self.inventory.entries.remove(id);
        }
    }

    pub fn save(&mut self) -> Result<(), Halt> {
        if *self.world.apps[self.at].saved != self.inventory {
            self.world.survive()?;
            self.judge_hold()?;
            self.world.apps[self.at].saved = Arc::new(self.inventory.clone());
            self.world.fleet.set_inventory(&self.uid, self.world.apps[self.at].saved.clone());
        }
        self.world.apps[self.at].witness.clone_from(&self.witness);
        Ok(())
    }
}
