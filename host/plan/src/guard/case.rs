//! What the rules read, and the few things that they can do.

use std::collections::BTreeSet;

use holdfast_objects::{ObjectId, Refusal};

use super::{Facts, Live};
use crate::{Cause, Departure, Entry, Inventory, Keep, Millis, Standing, Target};

/// One review of one Application.
pub struct Case<'a> {
    pub inventory: &'a Inventory,
    pub target: &'a Target,
    pub facts: &'a Facts,
    pub candidates: Vec<Candidate<'a>>,
    /// The rule that is running.
    pub rule: &'static str,
    pub refusal: Option<Refusal>,
    /// Each rule that wants a hold, with what it found.
    pub objections: Vec<(&'static str, String)>,
    pub blocks_writes: bool,
    /// Child Applications whose guard the render loosens, and how.
    pub loosened: Vec<(ObjectId, String)>,
    /// Commits that are held across the fleet.
    pub fleet_commits: BTreeSet<String>,
    pub wake_at: Option<Millis>,
}

/// An object that would be deleted.
pub struct Candidate<'a> {
    pub id: &'a ObjectId,
    pub entry: &'a Entry,
    pub departure: &'a Departure,
    /// `None` if it is gone, or could not be read.
    pub live: Option<&'a Live>,
    /// Once it has one, later rules pass it over.
    pub verdict: Option<Verdict>,
    /// Why it needs an approval.
    pub charges: Vec<String>,
    /// Why nothing can be decided yet. It still counts toward a hold, so that a wait hides no suspect render.
    pub waits: Option<String>,
    /// Why it must stay even if approved.
    pub needed: Option<String>,
    /// Its commit deletes across the fleet.
    pub fleet_wide: bool,
}

pub enum Verdict {
    Gone,
    /// With the finalizers that it waits for.
    Terminating(String),
    /// With why.
    LetGo(String),
    /// With the heir's name.
    HandOver(String),
    Held,
    Approved,
}

impl<'a> Case<'a> {
    pub fn new(inventory: &'a Inventory, target: &'a Target, facts: &'a Facts) -> Self {
        let due = inventory.departures().filter(|(.., departure)| departure.is_due(facts.prune));
        Self {
            inventory,
            target,
            facts,
            candidates: due.map(|(id, entry, departure)| Candidate::new(id, entry, departure, facts)).collect(),
            rule: "",
            refusal: None,
            objections: Vec::new(),
            blocks_writes: false,
            loosened: Vec::new(),
            fleet_commits: BTreeSet::new(),
            wake_at: None,
        }
    }

    /// The candidates that have no verdict yet.
    pub fn open(&self) -> impl Iterator<Item = &Candidate<'a>> {
        self.candidates.iter().filter(|it| it.verdict.is_none())
    }

    pub fn open_mut(&mut self) -> impl Iterator<Item = &mut Candidate<'a>> {
        self.candidates.iter_mut().filter(|it| it.verdict.is_none())
    }

    /// What this Application or any other renders.
    pub fn rendered(&self) -> impl Iterator<Item = &'a ObjectId> + use<'a> {
        self.target.claims().chain(self.facts.siblings.iter().flat_map(|sibling| sibling.claims()))
    }

    /// Closes the case of each candidate for which there is a verdict.
    pub fn decide(&mut self, verdict: impl Fn(&Candidate<'a>) -> Option<Verdict>) {
        self.open_mut().for_each(|candidate| candidate.verdict = verdict(candidate));
    }

    /// Asks for a hold on the deletions, on account of each candidate for which there is a reason.
    pub fn hold_deletions(&mut self, reason: impl Fn(&Candidate<'a>) -> Option<String>) {
        let (mut first, mut count) = (None, 0);
        for candidate in self.open_mut().filter(|it| it.departure.standing != Standing::Approved) {
            if let Some(reason) = reason(candidate) {
                first.get_or_insert_with(|| (candidate.id, reason.clone()));
                count += 1;
                candidate.charges.push(reason);
            }
        }
        if let Some((id, reason)) = first {
            let others = if count > 1 { format!(" (and {} more)", count - 1) } else { String::new() };
            self.objections.push((self.rule, format!("{id}{others}: {reason}")));
        }
    }

    /// Asks for a hold under which nothing of the render is written either.
    pub fn hold_everything(&mut self, reason: String) {
        self.objections.push((self.rule, reason));
        self.blocks_writes = true;
    }
}

impl<'a> Candidate<'a> {
    fn new(id: &'a ObjectId, entry: &'a Entry, departure: &'a Departure, facts: &'a Facts) -> Self {
        let found = facts.live.get(id).map(Option::as_ref);
        let verdict = match found {
            Some(None) => Some(Verdict::Gone),
            Some(Some(live)) if entry.is(&live.uid, live.nonce.as_deref()) => {
                live.terminating.as_ref().map(|finalizers| Verdict::Terminating(finalizers.join(", ")))
            }
            _ => None,
        };
        Self {
            id,
            entry,
            departure,
            live: found.flatten(),
            verdict,
            charges: Vec::new(),
            waits: None,
            needed: None,
            fleet_wide: false,
        }
    }

    /// Whether it counts toward a hold: it has not been through the guard yet, and is no routine replacement.
    pub fn counts(&self) -> bool {
        let is_spent_hook = self.entry.hook.is_some() && self.live.is_some_and(|live| live.finished);
        let is_routine = self.departure.cause == Cause::Hook || self.departure.superseded || is_spent_hook;
        !is_routine && !self.departure.is_cleared()
    }

    /// The most careful of what its recorded and its live options say about this deletion.
    pub fn keep(&self) -> Keep {
        let on_prune = self.entry.on_prune.max(self.live.map_or(Keep::No, |live| live.on_prune));
        let on_cascade = self.entry.on_cascade.max(self.live.map_or(Keep::No, |live| live.on_cascade));
        match self.departure.cause {
            Cause::Prune => on_prune,
            // What must never be pruned should not go with its Application either.
            Cause::Cascade if on_prune != Keep::Always => on_cascade,
            _ => on_prune.max(on_cascade),
        }
    }
}
