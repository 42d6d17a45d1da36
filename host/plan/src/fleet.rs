//! Which Application may write which object, so that two never fight over one.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use holdfast_objects::ObjectId;

use crate::{Inventory, Target};

/// Applications by UID.
#[derive(Default)]
pub struct Fleet {
    members: HashMap<Arc<str>, Member>,
    objects: HashMap<ObjectId, Interest>,
}

#[derive(Default)]
struct Member {
    inventory: Arc<Inventory>,
    /// `None` until it has rendered, and while it cannot. Its inventory then speaks for it.
    target: Option<Arc<Target>>,
    /// Objects that it is about to write, and has not yet recorded.
    reserved: Vec<ObjectId>,
}

#[derive(Default)]
struct Interest {
    /// Those that have recorded or reserved it.
    holders: Vec<Arc<str>>,
    /// Those that render it.
    claimants: Vec<Arc<str>>,
    /// The UID of the object, if an Application that let go of it had created it.
    bequest: Option<String>,
}

/// Another Application that renders the same object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rival {
    pub uid: Arc<str>,
    /// It writes the object, and we do not.
    pub wins: bool,
    /// It renders the same content.
    pub agrees: bool,
}

impl Member {
    fn held(&self) -> impl Iterator<Item = &ObjectId> {
        self.inventory.entries.keys().chain(&self.reserved)
    }

    fn claimed(&self) -> Box<dyn Iterator<Item = &ObjectId> + '_> {
        match &self.target {
            Some(target) => Box::new(target.objects.iter().map(|wanted| &wanted.id)),
            None => Box::new(self.inventory.last_claims()),
        }
    }
}

/// Each change returns the other Applications that it may matter to.
impl Fleet {
    pub fn set_inventory(&mut self, app: &Arc<str>, inventory: Arc<Inventory>) -> BTreeSet<Arc<str>> {
        if self.inventory(app).is_some_and(|known| Arc::ptr_eq(known, &inventory)) {
            return BTreeSet::new();
        }
        self.change(app, |member| member.inventory = inventory)
    }

    pub fn set_target(&mut self, app: &Arc<str>, target: Option<Arc<Target>>) -> BTreeSet<Arc<str>> {
        let known = self.members.get(app).map(|member| member.target.as_ref().map(Arc::as_ptr));
        if known == Some(target.as_ref().map(Arc::as_ptr)) {
            return BTreeSet::new();
        }
        self.change(app, |member| member.target = target)
    }

    /// Makes the Application a holder of those objects that no rival holds, until the next call.
    pub fn reserve<'a>(&mut self, app: &Arc<str>, ids: impl Iterator<Item = &'a ObjectId>) -> BTreeSet<Arc<str>> {
        let reserved: Vec<_> = ids.filter(|id| !self.rival(app, id).is_some_and(|rival| rival.wins)).cloned().collect();
        if self.members.get(app).is_some_and(|member| member.reserved == reserved) {
            return BTreeSet::new();
        }
        self.change(app, |member| member.reserved = reserved)
    }

    pub fn remove(&mut self, app: &Arc<str>) -> BTreeSet<Arc<str>> {
        let affected = self.change(app, |member| *member = Member::default());
        self.members.remove(app);
        affected
    }

    pub fn inventory(&self, app: &str) -> Option<&Arc<Inventory>> {
        self.members.get(app).map(|member| &member.inventory)
    }

    pub fn holders(&self, id: &ObjectId) -> &[Arc<str>] {
        self.objects.get(id).map_or(&[], |interest| &interest.holders)
    }

    pub fn claimants(&self, id: &ObjectId) -> &[Arc<str>] {
        self.objects.get(id).map_or(&[], |interest| &interest.claimants)
    }

    /// The other claimant that matters most. Of those that render an object, the one that holds it writes it.
    pub fn rival(&self, app: &str, id: &ObjectId) -> Option<Rival> {
        let interest = self.objects.get(id)?;
        // After a crash in mid-handover both may hold it. The UID then breaks the tie.
        let rank = |app: &str| (!interest.holders.iter().any(|holder| **holder == *app), app.to_owned());
        let other = interest.claimants.iter().filter(|other| ***other != *app).min_by_key(|other| rank(other))?;
        let digest = |app: &str| Some(self.members.get(app)?.target.as_ref()?.get(id)?.digest);
        let applied = || Some(self.members.get(other)?.inventory.entries.get(id)?.applied?.digest);
        Some(Rival {
            uid: other.clone(),
            wins: interest.holders.contains(other) && rank(other) < rank(app),
            agrees: digest(app).is_some() && digest(app) == digest(other).or_else(applied),
        })
    }

    /// Whether some Application created this very object, so that taking it over is a handover and not an adoption.
    pub fn created(&self, id: &ObjectId, uid: &str) -> bool {
        let Some(interest) = self.objects.get(id) else { return false };
        let recorded = interest.holders.iter().filter_map(|holder| self.members[holder].inventory.entries.get(id));
        interest.bequest.as_deref() == Some(uid)
            || recorded.into_iter().any(|entry| !entry.adopted && entry.uid.as_deref() == Some(uid))
    }

    fn change(&mut self, app: &Arc<str>, change: impl FnOnce(&mut Member)) -> BTreeSet<Arc<str>> {
        let member = self.members.entry(app.clone()).or_default();
        // The part that the Application played in each object that another one has a part in.
        let mut shared = HashMap::new();
        let before: Vec<_> = member.held().chain(member.claimed()).cloned().collect();
        for id in &before {
            let Some(interest) = self.objects.get_mut(id) else { continue };
            let part = interest.part(app);
            interest.holders.retain(|holder| holder != app);
            interest.claimants.retain(|claimant| claimant != app);
            if !interest.is_empty() {
                shared.entry(id.clone()).or_insert(part);
                if let Some(entry) = member.inventory.entries.get(id).filter(|entry| !entry.adopted) {
                    interest.bequest.clone_from(&entry.uid);
                }
            }
        }
        change(member);
        for (id, holds) in member.held().map(|id| (id, true)).chain(member.claimed().map(|id| (id, false))) {
            let interest = self.objects.entry(id.clone()).or_default();
            if interest.holders.iter().chain(&interest.claimants).any(|other| other != app) {
                shared.entry(id.clone()).or_insert((false, false));
            }
            let list = if holds { &mut interest.holders } else { &mut interest.claimants };
            if !list.contains(app) {
                list.push(app.clone());
            }
        }
        let changed = shared
            .iter()
            .map(|(id, part)| (&self.objects[id], part))
            .filter(|(interest, part)| interest.part(app) != **part);
        let others = changed.flat_map(|(interest, _)| interest.holders.iter().chain(&interest.claimants));
        let affected = others.filter(|other| *other != app).cloned().collect();
        for id in &before {
            if self.objects.get(id).is_some_and(Interest::is_empty) {
                self.objects.remove(id);
            }
        }
        affected
    }
}

impl Interest {
    /// Whether the Application holds the object, and whether it claims it.
    fn part(&self, app: &Arc<str>) -> (bool, bool) {
        (self.holders.contains(app), self.claimants.contains(app))
    }

    fn is_empty(&self) -> bool {
        self.holders.is_empty() && self.claimants.is_empty()
    }
}
