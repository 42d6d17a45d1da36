//! Judges each write by what really happened in the model. It calls no rule and reads no departure's marks. Of the
//! inventory it reads which objects are recorded, and the hold as a user sees it.
//!
//! Where the guard has leeway the oracle takes the lenient side, so it names only what must be held.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use super::{
    pass::Pass,
    things::{Key, Kind, max_deletions},
    world::{App, Commit, Discovery, MAX_APPLICATIONS, MAX_DELETIONS, World},
};
use crate::{Inventory, guard::rules::RULES};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    WantedStays,
    KeptStays,
    UsedStays,
    OnlyOurs,
    NothingIsGuessed,
    /// With why the deletion needed an approval.
    Approved(&'static str),
    SuspectIsNotWritten,
    GuardStaysTight,
    AnIdMeansOneHold,
    Converges,
    EverydayWorkIsFree,
}

pub struct Violation {
    pub promise: Promise,
    detail: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is broken at {}", self.promise, self.detail)
    }
}

/// What the oracle has seen of one Application. It is saved whenever the inventory is.
#[derive(Clone, Default)]
pub struct Witness {
    rendered: Vec<Key>,
    rendered_at: Commit,
    /// What has left the render, and has not yet been through a review that had no reason to hold it.
    lost: BTreeMap<Key, Loss>,
    /// What must not be deleted without an approval, as of the latest review.
    doubts: BTreeMap<Key, &'static str>,
    /// The hold that users see, and its objects.
    shown: Option<(String, Vec<Key>)>,
    approved: BTreeSet<Key>,
    pub may_loosen: BTreeSet<Key>,
}

#[derive(Clone, Copy)]
struct Loss {
    last_seen: Commit,
    missed: Commit,
    has_cause: bool,
}

const MASS: &str = "it is one of too many";

impl Witness {
    pub fn see_render(&mut self, app: &App, head: Commit) {
        let loss = Loss { last_seen: self.rendered_at, missed: head, has_cause: app.touched_at > self.rendered_at };
        let rendered: Vec<_> = app.output().collect();
        self.lost.extend(self.rendered.iter().filter(|key| !rendered.contains(key)).map(|&key| (key, loss)));
        self.lost.retain(|key, _| !rendered.contains(key));
        self.doubts.retain(|key, _| !rendered.contains(key));
        self.approved.retain(|key| !rendered.contains(key));
        (self.rendered, self.rendered_at) = (rendered, head);
    }
}

impl World {
    pub fn check(&self, holds: bool, promise: Promise, about: impl fmt::Debug) -> Result<(), Violation> {
        if holds {
            return Ok(());
        }
        Err(Violation { promise, detail: format!("seed {}, step {}: {about:?}", self.seed, self.steps) })
    }

    /// Whether anyone who looked would know that an Application wants the object.
    fn is_wanted(&self, key: Key) -> bool {
        let id = key.id();
        self.apps.iter().any(|app| {
            if !app.is_broken() {
                return app.output().any(|it| it == key);
            }
            let is_recorded = app.saved.entries.contains_key(&id) || app.saved.contested.contains(&id);
            is_recorded && app.witness.rendered.contains(&key)
        })
    }

    /// Whether the object would be deleted beyond all argument, and is no routine replacement.
    fn is_doomed(&self, key: Key, inventory: &Inventory) -> bool {
        let recorded = inventory.entries.get(&key.id()).and_then(|entry| entry.uid.as_ref());
        !matches!(key.kind, Kind::Hashed | Kind::Kept | Kind::System)
            && self.cluster.get(&key).is_some_and(|object| Some(&object.uid) == recorded)
            && !self.is_wanted(key)
    }

    fn loses_to_the_head(&self, app: &App) -> bool {
        let missed_now = app.witness.lost.iter().filter(|(_, loss)| loss.missed == self.head).map(|(key, _)| key);
        let mut keys = app.witness.rendered.iter().chain(missed_now);
        !app.deleting && !app.is_broken() && keys.any(|&key| self.is_doomed(key, &app.saved))
    }

    /// The losses that must not become deletes without an approval, each with why.
    fn doubts(&self, at: usize, lost: &BTreeMap<Key, Loss>, inventory: &Inventory) -> BTreeMap<Key, &'static str> {
        let doomed: Vec<_> = lost.keys().copied().filter(|&key| self.is_doomed(key, inventory)).collect();
        let (count, total) = (doomed.len(), inventory.entries.len());
        let is_mass = (count >= 3 && count * 2 > total) || (count, total) == (2, 2) || count > MAX_DELETIONS;
        let is_fleet_wide = || {
            let others = self.others(at).filter(|app| self.loses_to_the_head(app)).count();
            others + 1 > MAX_APPLICATIONS && self.released_at != Some(self.head)
        };
        let doubt = |key: Key, loss: &Loss| {
            let has_moved = |app: &App| app.declared.get(&key).is_some_and(|it| it.since > loss.last_seen);
            match doomed.contains(&key) {
                true if is_mass => Some(MASS),
                true if !loss.has_cause => Some("it has no cause"),
                true if loss.missed == self.head && is_fleet_wide() => Some("its commit is fleet-wide"),
                _ if self.others(at).any(|app| app.is_broken() && has_moved(app)) => {
                    Some("it is moving to a broken Application")
                }
                _ => None,
            }
        };
        lost.iter().filter_map(|(&key, loss)| Some((key, doubt(key, loss)?))).collect()
    }
}

impl Pass<'_> {
    pub fn judge_review(&mut self, before: &Inventory, released: Option<&str>) -> Result<(), Violation> {
        let (world, witness, at) = (&mut *self.world, &mut self.witness, self.at);
        if world.apps[at].deleting {
            witness.lost.clear();
            // A cascade leaves what it did not create or another Application wants, and does not wait for that one.
            let owned = world.cluster.iter().filter(|(_, object)| object.writers.contains(&at));
            let left =
                owned.filter(|(key, it)| it.sole_owner != Some(at) || key.kind == Kind::Team || world.is_wanted(**key));
            for key in left.map(|(key, _)| *key).collect::<Vec<_>>() {
                world.cluster.entry(key).and_modify(|object| object.may_stay = true);
            }
        }
        witness.doubts = world.doubts(at, &witness.lost, before);
        if let Some(id) = released {
            let shown = witness.shown.take().filter(|(shown, _)| shown == id && world.apps[at].approvals.contains(id));
            world.check(shown.is_some(), Promise::AnIdMeansOneHold, id)?;
            for key in shown.into_iter().flat_map(|(_, keys)| keys) {
                let is_loosened = key.kind == Kind::Child && world.apps[at].output().any(|it| it == key);
                if is_loosened { &mut witness.may_loosen } else { &mut witness.approved }.insert(key);
                witness.doubts.remove(&key);
            }
            world.released_at = Some(world.head);
            world.count("releases");
        }
        witness.lost.retain(|key, _| witness.doubts.contains_key(key));
        Ok(())
    }

    /// An id always shows the same objects, and never comes back.
    pub fn judge_hold(&mut self) -> Result<(), Violation> {
        let earlier = self.witness.shown.take();
        let Some(hold) = &self.inventory.hold else { return Ok(()) };
        if let Some(same) = earlier.clone().filter(|_| self.world.apps[self.at].saved.hold.as_ref() == Some(hold)) {
            // Between two reviews, objects may come back or be marked anew. The next review starts another hold.
            self.witness.shown = Some(same);
            return Ok(());
        }
        let keys: Vec<_> = self.inventory.held().map(|(id, _)| Key::of(id)).collect();
        match earlier.filter(|(id, _)| *id == hold.id) {
            Some((_, shown)) => self.world.check(shown == keys, Promise::AnIdMeansOneHold, &keys)?,
            None => {
                self.world.check(!self.world.hold_ids.contains(&hold.id), Promise::AnIdMeansOneHold, &hold.id)?;
                self.world.hold_ids.push(hold.id.clone());
                self.world.count("holds");
                for (name, _) in RULES.iter().filter(|(name, _)| hold.rules.iter().any(|rule| rule == name)) {
                    self.world.count(name);
                }
            }
        }
        self.witness.shown = Some((hold.id.clone(), keys));
        Ok(())
    }

    fn judge_write(&self, key: Key) -> Result<(), Violation> {
        self.world.check(!self.witness.doubts.values().any(|why| *why == MASS), Promise::SuspectIsNotWritten, key)
    }

    pub fn judge_apply(&self, key: Key, revision: u8) -> Result<(), Violation> {
        self.judge_write(key)?;
        let before = self.world.cluster.get(&key).map_or(0, |object| object.revision);
        let loosens = key.kind == Kind::Child && max_deletions(revision) > max_deletions(before);
        self.world.check(!loosens || self.witness.may_loosen.contains(&key), Promise::GuardStaysTight, key)
    }

    pub fn judge_delete(&self, key: Key) -> Result<(), Violation> {
        let (world, app, object) = (&*self.world, &self.world.apps[self.at], &self.world.cluster[&key]);
        let check = |holds, promise| world.check(holds, promise, key);
        check(
            object.writers.contains(&self.at) && !(app.deleting && self.is_cascade_of_adopted(key)),
            Promise::OnlyOurs,
        )?;
        check(!matches!(key.kind, Kind::Kept | Kind::System), Promise::KeptStays)?;

        let contents = world.cluster.keys().copied().filter(|it| (key.kind, it.kind) == (Kind::Team, Kind::Tenant));
        check(contents.chain([key]).all(|it| !app.wants(it) && !world.is_wanted(it)), Promise::WantedStays)?;

        let until = world.pods.get(&key).max(world.old_templates.get(&key));
        check(world.template != Some(key) && until.is_none_or(|until| *until <= world.now), Promise::UsedStays)?;
        check(world.discovery == Discovery::Up || !app.output().any(Key::is_custom), Promise::NothingIsGuessed)?;
        self.judge_write(key)?;

        let lacks_port = || app.output().any(|it| it.kind == Kind::Port && !world.cluster.contains_key(&it));
        let doubt = match key.kind {
            Kind::Claim | Kind::Team => Some("it is irreplaceable"),
            _ if key.owns_a_claim() || key.cascades() => Some("it is irreplaceable"),
            Kind::Confirm if !app.deleting => Some("it asks for confirmation"),
            Kind::Port if lacks_port() => Some("its successor does not exist"),
            _ => self.witness.doubts.get(&key).copied(),
        };
        doubt.map_or(Ok(()), |why| check(self.witness.approved.contains(&key), Promise::Approved(why)))
    }

    /// An adopted object that had left the render before the cascade began is pruned like any other.
    fn is_cascade_of_adopted(&self, key: Key) -> bool {
        self.world.cluster[&key].by_outsider && self.witness.rendered.contains(&key)
    }
}
