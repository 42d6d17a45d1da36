//! The other Applications, indexed so that judging each of a large fleet does not mean reading all the rest.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, OnceLock},
};

use holdfast_objects::ObjectId;

use crate::{Cause, Entry, Inventory, Keep, Standing, Target};

/// The commit that still rendered an object, and the one that no longer did.
pub(super) type Change<'a> = (&'a str, &'a str);

#[derive(Clone, Default)]
pub struct Sibling {
    pub name: String,
    pub inventory: Arc<Inventory>,
    /// What it renders now. `None` if it is broken or suspended.
    pub target: Option<Arc<Target>>,
    /// It follows the same repository, and prunes on its own.
    pub prunes: bool,
    /// It deploys to another cluster, so it counts only toward the fleet-wide hold.
    pub is_elsewhere: bool,
    /// Why it has not rendered the commit, if the commit touched it. It might be where an object is moving to.
    pub unrendered: Option<String>,
}

/// Applications as they stood at one moment. Many can be judged against one roll, and share what is worked out from it.
#[derive(Default)]
pub struct Roll {
    members: Vec<Sibling>,
    /// The places of the members that render each object.
    claimants: OnceLock<HashMap<ObjectId, Vec<usize>>>,
    losers: Mutex<HashMap<[String; 2], Arc<[Loser]>>>,
}

/// A member that deletes for some change.
struct Loser {
    place: usize,
    /// What it would delete and no member renders. `None` if no render can save it.
    objects: Option<Vec<ObjectId>>,
}

/// Those of one Application. A place counts through the roll, and then through the prospects.
#[derive(Default)]
pub struct Siblings {
    roll: Arc<Roll>,
    own_place: Option<usize>,
    /// Children that the renders would add or change. They have no inventory.
    prospects: Roll,
    excused: HashSet<usize>,
}

impl Siblings {
    pub fn new(roll: Arc<Roll>, own_place: Option<usize>, prospects: Roll) -> Self {
        Self { roll, own_place, prospects, excused: HashSet::new() }
    }

    /// The one at this place has not rendered the commit, but the commit left it alone.
    pub fn excuse(&mut self, place: usize) {
        self.excused.insert(place);
    }

    fn placed(&self) -> impl Iterator<Item = (usize, &Sibling)> {
        let all = self.roll.members.iter().chain(&self.prospects.members);
        all.enumerate().filter(|(place, _)| Some(*place) != self.own_place)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Sibling> {
        self.placed().map(|(_, sibling)| sibling)
    }

    /// Those that an object might be moving to unseen, each with why it has not rendered.
    pub(super) fn awaited(&self) -> impl Iterator<Item = (&str, &str)> {
        let unrendered = self.placed().filter_map(|(place, it)| Some((place, &*it.name, it.unrendered.as_deref()?)));
        unrendered.filter(|(place, ..)| !self.excused.contains(place)).map(|(_, name, why)| (name, why))
    }

    pub(super) fn claimants(&self, id: &ObjectId) -> impl Iterator<Item = &Sibling> + use<'_> {
        let others = self.roll.claimants(id).iter().filter(|place| Some(**place) != self.own_place);
        let prospects = self.prospects.claimants(id).iter().map(|place| &self.prospects.members[*place]);
        others.map(|place| &self.roll.members[*place]).chain(prospects)
    }

    /// How many have deleted, are deleting or are about to delete anything for the change.
    pub(super) fn count_deleting(&self, change: Change, own: &Target) -> usize {
        let own: HashSet<_> = own.claims().collect();
        let would_go = |id: &ObjectId| !own.contains(id) && self.prospects.claimants(id).is_empty();
        let deletes = |it: &&Loser| it.objects.as_ref().is_none_or(|objects| objects.iter().any(would_go));
        self.roll.losers(change).iter().filter(|it| Some(it.place) != self.own_place).filter(deletes).count()
    }
}

impl FromIterator<Sibling> for Siblings {
    fn from_iter<I: IntoIterator<Item = Sibling>>(others: I) -> Self {
        Self { roll: Arc::new(others.into_iter().collect()), ..Self::default() }
    }
}

impl FromIterator<Sibling> for Roll {
    fn from_iter<I: IntoIterator<Item = Sibling>>(members: I) -> Self {
        Self { members: members.into_iter().collect(), ..Self::default() }
    }
}

impl Roll {
    fn claimants(&self, id: &ObjectId) -> &[usize] {
        let index = self.claimants.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            for (place, member) in self.members.iter().enumerate() {
                member.claims().for_each(|id| index.entry(id.clone()).or_default().push(place));
            }
            index
        });
        index.get(id).map_or(&[], Vec::as_slice)
    }

    fn losers(&self, change @ (previous, commit): Change) -> Arc<[Loser]> {
        let loser = |(place, member): (usize, &Sibling)| {
            let target = member.target.as_ref().filter(|_| member.prunes)?;
            if member.inventory.farewells.iter().any(|it| it.counted && includes(&it.commit, commit)) {
                return Some(Loser { place, objects: None });
            }
            let lost = losses(&member.inventory, target, change);
            let objects: Vec<_> =
                lost.filter(|id| member.is_elsewhere || self.claimants(id).is_empty()).cloned().collect();
            (!objects.is_empty()).then(|| Loser { place, objects: (!member.is_elsewhere).then_some(objects) })
        };
        let mut known = self.losers.lock().expect("nothing panics under this lock");
        let losers = known.entry([previous, commit].map(str::to_owned));
        losers.or_insert_with(|| self.members.iter().enumerate().filter_map(loser).collect()).clone()
    }
}

impl Sibling {
    pub(super) fn claims(&self) -> impl Iterator<Item = &ObjectId> {
        self.inventory.claims(self.target.as_deref()).filter(|_| !self.is_elsewhere)
    }
}

/// What an Application is deleting or is about to delete for the change, unless another renders it.
fn losses<'a>(
    inventory: &'a Inventory,
    target: &'a Target,
    (previous, commit): Change<'a>,
) -> impl Iterator<Item = &'a ObjectId> {
    let deleting = inventory.departures().filter(move |(.., it)| {
        // Of two quick commits it may have seen only one, so either end of the change will do.
        let is_same = includes(&it.commit, commit)
            || (includes(&it.previous_commit, previous) && it.standing != Standing::Approved);
        is_same && it.cause == Cause::Prune && !it.superseded
    });
    let about_to = inventory.losses(target).filter(|loss| !loss.superseded).map(|loss| (loss.id, loss.entry));
    let may_go = |(_, entry): &(_, &Entry)| entry.hook.is_none() && entry.on_prune != Keep::Always;
    deleting.map(|(id, entry, _)| (id, entry)).chain(about_to).filter(may_go).map(|(id, _)| id)
}

/// An Application with several sources has a commit for each.
pub(super) fn includes(commits: &str, commit: &str) -> bool {
    commits.split(',').any(|one| one == commit)
}
