//! What Holdfast has recorded about one Application. It is the only evidence of ownership.
//!
//! These types are a stored format: a change that an older inventory could not be read with needs a new
//! format number and a migration, where the inventory is loaded.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use holdfast_objects::ObjectId;
use serde::{Deserialize, Serialize};

use crate::{Departure, Millis, Operation, Pin, Propagation, Release, Standing, Target, Wanted, is_default, some_of};

/// How many objects that left are remembered, for `holdfast why`.
const MAX_FAREWELLS: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Inventory {
    /// The cluster that the objects are in. Empty for the controller's own.
    #[serde(skip_serializing_if = "is_default")]
    pub server: String,
    #[serde(with = "as_pairs")]
    pub entries: BTreeMap<ObjectId, Entry>,
    /// Objects that this Application renders and another one holds.
    pub contested: BTreeSet<ObjectId>,
    pub basis: Option<Basis>,
    pub hold: Option<Hold>,
    /// The latest hold that an Approval released.
    pub released: Option<Released>,
    /// Looser guard settings for child Applications that an Approval has allowed.
    pub allowed_guards: BTreeSet<(ObjectId, String)>,
    /// The sync under way, or the one that failed for good.
    pub operation: Option<Operation>,
    /// Finished syncs, oldest first.
    pub history: Vec<Release>,
    pub pin: Option<Pin>,
    /// The latest request that was taken up.
    pub request: String,
    pub farewells: VecDeque<Farewell>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// Without one the entry is an intent: the write may or may not have happened.
    #[serde(skip_serializing_if = "is_default")]
    pub uid: Option<String>,
    pub nonce: String,
    /// It existed before Holdfast wrote to it, so a cascade leaves it.
    #[serde(skip_serializing_if = "is_default")]
    pub adopted: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub applied: Option<Applied>,
    #[serde(skip_serializing_if = "is_default")]
    pub wave: i32,
    #[serde(skip_serializing_if = "is_default")]
    pub on_prune: Keep,
    #[serde(skip_serializing_if = "is_default")]
    pub on_cascade: Keep,
    #[serde(skip_serializing_if = "is_default")]
    pub propagation: Propagation,
    #[serde(skip_serializing_if = "is_default")]
    pub hook: Option<HookRun>,
    /// Set while the object is a candidate for deletion.
    #[serde(skip_serializing_if = "is_default")]
    pub departure: Option<Departure>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Applied {
    /// Of the manifest that was sent.
    pub digest: u64,
    /// Of who held which fields afterwards. Another writer cannot change a field of ours without changing this.
    pub fields: u64,
}

/// What an object's options say about deleting it, from least to most careful.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Keep {
    #[default]
    No,
    UntilConfirmed,
    Always,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HookRun {
    /// The attempt and phase that it ran for.
    pub run: String,
    /// Whether it succeeded, once it has finished.
    pub succeeded: Option<bool>,
}

/// What the latest planned render was made from. The next one is compared with it to find a deletion's cause.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    pub commit: String,
    /// Of the files that it read.
    pub files: u64,
    /// Of the Application's source, destination and variables.
    pub spec: u64,
    pub plugins: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    /// Made from `set` and a nonce, so that the same set held again has another id.
    pub id: String,
    pub set: u64,
    pub since: Millis,
    pub rules: Vec<String>,
    /// What the rules found, in words.
    pub reasons: Vec<String>,
    /// The render is suspect, so none of it is written.
    pub blocks_writes: bool,
    /// Child Applications whose guard the render loosens, and how.
    pub loosened: Vec<(ObjectId, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Released {
    pub id: String,
    pub at: Millis,
    /// Commits whose fleet-wide hold this released in the other Applications too.
    pub fleet_commits: BTreeSet<String>,
}

/// How an object left the inventory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Farewell {
    pub id: ObjectId,
    pub at: Millis,
    pub commit: String,
    /// It was a deletion that counts toward a fleet-wide hold.
    pub counted: bool,
    pub why: String,
}

impl Hold {
    pub fn approve_command(&self, app: &str) -> String {
        format!("holdfast approve {app} --id {}", self.id)
    }

    /// Which rules fired, on which objects, at which commit, and how to approve.
    pub fn explain(&self, app: &str, inventory: &Inventory) -> String {
        let objects = some_of(inventory.held().map(|(id, _)| id), 5);
        let commit = inventory.basis.as_ref().map_or("", |basis| &basis.commit);
        let (rules, reasons, command) = (self.rules.join(", "), self.reasons.join("; "), self.approve_command(app));
        format!("{rules} at commit {commit:.10}: {reasons}. Held: {objects}. To go ahead: {command}")
    }
}

impl Entry {
    /// Records the options that must outlive the object's manifest.
    pub fn describe(&mut self, wanted: &Wanted) {
        (self.wave, self.propagation) = (wanted.wave, wanted.options.propagation);
        (self.on_prune, self.on_cascade) = (wanted.options.on_prune, wanted.options.on_cascade);
    }

    /// Whether it is marked to be deleted and to stay gone.
    pub(crate) fn is_leaving(&self) -> bool {
        self.departure.as_ref().is_some_and(Departure::is_final)
    }

    /// Whether a live object is the one recorded here. Labels can be copied, so they count only for an intent.
    pub fn is(&self, uid: &str, nonce: Option<&str>) -> bool {
        self.uid.as_deref().map_or(nonce == Some(&self.nonce), |recorded| recorded == uid)
    }
}

impl Inventory {
    /// Records that an object is about to be created or adopted. Save the inventory before writing the object.
    pub fn intend(&mut self, wanted: &Wanted, nonce: &str, adopted: bool) -> &mut Entry {
        let entry = self.entries.entry(wanted.id.clone()).or_default();
        // Self-heal to the last good render can make an object again that the latest render lacks.
        let departure = entry.departure.take().filter(|it| it.cause == crate::Cause::Prune && it.deleted_at.is_none());
        *entry = Entry { nonce: nonce.to_owned(), adopted, departure, ..Entry::default() };
        entry.describe(wanted);
        entry
    }

    pub fn departures(&self) -> impl Iterator<Item = (&ObjectId, &Entry, &Departure)> {
        self.entries.iter().filter_map(|(id, entry)| Some((id, entry, entry.departure.as_ref()?)))
    }

    /// The objects of the hold, each with why it is there.
    pub fn held(&self) -> impl Iterator<Item = (&ObjectId, &str)> {
        let held = self.departures().filter(|(.., departure)| departure.standing == Standing::Held);
        let loosened = self.hold.iter().flat_map(|hold| &hold.loosened).map(|(id, how)| (id, how.as_str()));
        held.map(|(id, _, departure)| (id, departure.note.as_str())).chain(loosened)
    }

    /// Drops an entry and remembers why.
    pub fn part_with(&mut self, id: &ObjectId, why: String, counted: bool, now: Millis) {
        let commit = self.entries.remove(id).and_then(|entry| entry.departure).map(|departure| departure.commit);
        self.remember(Farewell { id: id.clone(), at: now, commit: commit.unwrap_or_default(), counted, why });
    }

    pub fn remember(&mut self, farewell: Farewell) {
        if self.farewells.len() == MAX_FAREWELLS {
            self.farewells.pop_front();
        }
        self.farewells.push_back(farewell);
    }

    /// What the Application renders or, if it has no render now, what it wanted when it last had one.
    pub(crate) fn claims<'a>(&'a self, target: Option<&'a Target>) -> Box<dyn Iterator<Item = &'a ObjectId> + 'a> {
        if let Some(target) = target {
            return Box::new(target.claims());
        }
        Box::new(self.entries.iter().filter(|(_, entry)| !entry.is_leaving()).map(|(id, _)| id).chain(&self.contested))
    }
}

/// JSON's keys are strings, and ids are not.
mod as_pairs {
    use serde::{Deserializer, Serializer};

    use super::*;

    pub fn serialize<S: Serializer>(entries: &BTreeMap<ObjectId, Entry>, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(entries)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<ObjectId, Entry>, D::Error> {
        Vec::<(ObjectId, Entry)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
