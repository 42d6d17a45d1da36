//! Which Application may write which object, so that two never fight over one.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use holdfast_objects::ObjectId;

use crate::{Inventory, Target};

/// The Applications that deploy to one cluster, by UID.
#[derive(Default)]
pub struct Fleet {
    members: HashMap<Arc<str>, Member>,
    objects: HashMap<ObjectId, Interest>,
}

#[derive(Clone, Default)]
struct Member {
    tenant: Arc<str>,
    inventory: Arc<Inventory>,
    /// `None` until it has rendered, and while it cannot. Its inventory then speaks for it.
    target: Option<Arc<Target>>,
    /// Objects that it is about to write, and has not yet recorded.
    reserved: Arc<[ObjectId]>,
}

#[derive(Default)]
struct Interest {
    /// Those that have recorded or reserved it.
    holders: Vec<Arc<str>>,
    /// Those that render it.
    claimants: Vec<Arc<str>>,
    /// If an Application that let go of it had created it: that one's tenant, and the object's UID.
    bequest: Option<(Arc<str>, String)>,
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
        self.inventory.entries.keys().chain(&*self.reserved)
    }

    fn claimed(&self) -> impl Iterator<Item = &ObjectId> {
        self.inventory.claims(self.target.as_deref())
    }
}

/// Each change returns the other Applications that it may matter to.
impl Fleet {
    /// Says whose an Application is. Call it before anything else for that Application.
    pub fn join(&mut self, app: &Arc<str>, tenant: &str) {
        self.members.entry(app.clone()).or_default().tenant = tenant.into();
    }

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
        let reserved: Arc<[_]> =
            ids.filter(|id| !self.rival(app, id).is_some_and(|rival| rival.wins)).cloned().collect();
        if self.members.get(app).is_some_and(|member| member.reserved == reserved) {
            return BTreeSet::new();
        }
        self.change(app, |member| member.reserved = reserved)
    }

    pub fn remove(&mut self, app: &Arc<str>) -> BTreeSet<Arc<str>> {
        let affected =
            self.change(app, |member| *member = Member { tenant: member.tenant.clone(), ..Member::default() });
        self.members.remove(app);
        affected
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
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

    /// The other Applications of its tenant that render an object, and so could be handed it.
    pub fn heirs(&self, app: &str, id: &ObjectId) -> impl Iterator<Item = &Arc<str>> {
        self.claimants(id).iter().filter(move |other| ***other != *app && self.tenant(other) == self.tenant(app))
    }

    /// The one among those that has recorded this very object.
    pub fn taken_by(&self, app: &str, id: &ObjectId, uid: &str) -> Option<&Arc<str>> {
        let recorded = |heir: &str| self.inventory(heir)?.entries.get(id)?.uid.as_deref();
        self.heirs(app, id).find(|heir| recorded(heir) == Some(uid))
    }

    /// The other claimant that matters most. Of those that render an object, the one that holds it writes it.
    pub fn rival(&self, app: &str, id: &ObjectId) -> Option<Rival> {
        let interest = self.objects.get(id)?;
        // After a crash in mid-handover both may hold it. A record beats an intent, whose holder could not delete the
        // object later, and then the Applications' UIDs break the tie.
        let rank = |app: &str| {
            let holds = interest.holders.iter().any(|holder| **holder == *app);
            let entry = self.inventory(app).and_then(|inventory| inventory.entries.get(id));
            (!holds, entry.is_none_or(|entry| entry.uid.is_none()))
        };
        // Between tenants only a record counts, and for as long as it stands. To make one takes the right to write
        // the object, whereas anyone can render it.
        let strangers =
            interest.holders.iter().filter(|other| self.tenant(other) != self.tenant(app) && !rank(other).1);
        if let Some(owner) = strangers.filter(|&other| (rank(other), &**other) < (rank(app), app)).min() {
            return Some(Rival { uid: owner.clone(), wins: true, agrees: false });
        }
        let other = self.heirs(app, id).min_by_key(|&other| (rank(other), other))?;
        let digest = |app: &str| Some(self.members.get(app)?.target.as_ref()?.get(id)?.digest);
        let applied = || Some(self.members.get(other)?.inventory.entries.get(id)?.applied?.digest);
        Some(Rival {
            uid: other.clone(),
            wins: interest.holders.contains(other) && (rank(other), &**other) < (rank(app), app),
            agrees: digest(app).is_some() && digest(app) == digest(other).or_else(applied),
        })
    }

    /// Whether an Application of this one's tenant created this very object, so that taking it over is a handover and not an adoption.
    pub fn created(&self, app: &str, id: &ObjectId, uid: &str) -> bool {
        let Some(interest) = self.objects.get(id) else { return false };
        let kin = interest.holders.iter().filter(|holder| self.tenant(holder) == self.tenant(app));
        let mut recorded = kin.filter_map(|holder| self.members[holder].inventory.entries.get(id));
        interest.bequest.as_ref().is_some_and(|(tenant, left)| (&**tenant, &**left) == (self.tenant(app), uid))
            || recorded.any(|entry| !entry.adopted && entry.uid.as_deref() == Some(uid))
    }

    fn tenant(&self, app: &str) -> &str {
        self.members.get(app).map_or("", |member| &member.tenant)
    }

    fn change(&mut self, app: &Arc<str>, change: impl FnOnce(&mut Member)) -> BTreeSet<Arc<str>> {
        let member = self.members.entry(app.clone()).or_default();
        let old = member.clone();
        change(member);
        let (held, claimed) = (differences(&old, member, Member::held), differences(&old, member, Member::claimed));

        for &(id, holds) in &held {
            let interest = self.objects.entry(id.clone()).or_default();
            enrol(&mut interest.holders, app, holds);
            // One that still renders it has lost its inventory, and must adopt the object, not inherit it from itself.
            let is_let_go = !member.target.as_ref().is_some_and(|target| target.wants(id));
            if let Some(entry) = old.inventory.entries.get(id).filter(|it| is_let_go && !it.adopted && it.uid.is_some())
            {
                interest.bequest = entry.uid.clone().map(|uid| (member.tenant.clone(), uid));
            }
        }
        for &(id, claims) in &claimed {
            enrol(&mut self.objects.entry(id.clone()).or_default().claimants, app, claims);
        }
        // The earlier holder lets go when the heir's intent becomes a record.
        let was_intent = |id| old.inventory.entries.get(id).is_some_and(|entry| entry.uid.is_none());
        let entries = member.inventory.entries.iter();
        let recorded = entries.filter(|(id, entry)| entry.uid.is_some() && was_intent(*id)).map(|(id, _)| id);
        let mut affected = BTreeSet::new();
        for id in held.iter().chain(&claimed).map(|&(id, _)| id).chain(recorded) {
            let Some(interest) = self.objects.get(id) else { continue };
            affected.extend(interest.holders.iter().chain(&interest.claimants).filter(|other| *other != app).cloned());
            if interest.holders.is_empty() && interest.claimants.is_empty() {
                self.objects.remove(id);
            }
        }
        affected
    }
}

/// The ids that only one of the two lists, each with whether that is the new one.
fn differences<'a, I: Iterator<Item = &'a ObjectId>>(
    old: &'a Member,
    new: &'a Member,
    list: impl Fn(&'a Member) -> I,
) -> Vec<(&'a ObjectId, bool)> {
    // Most saves and renders list the same objects as the one before.
    if list(old).eq(list(new)) {
        return Vec::new();
    }
    let (old, new): (HashSet<_>, HashSet<_>) = (list(old).collect(), list(new).collect());
    old.difference(&new).map(|&id| (id, false)).chain(new.difference(&old).map(|&id| (id, true))).collect()
}

fn enrol(list: &mut Vec<Arc<str>>, app: &Arc<str>, belongs: bool) {
    if belongs {
        list.push(app.clone());
    } else {
        list.retain(|other| other != app);
    }
}
