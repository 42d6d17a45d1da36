//! The one gate that every delete passes. See docs/guard.md.

mod facts;
mod fleet_wide;
mod hold;
mod in_use;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};

use holdfast_objects::{ObjectId, Refusal};

pub use self::{
    facts::{Facts, Limits, Live, Sibling},
    in_use::{CRON_JOB_LAG, Deletion, Kept, Usage},
};
use crate::{Cause, Departure, Entry, Inventory, Millis, Propagation, Standing, Target};

/// What the guard decided. Holds, notes and dropped entries are in the inventory, which must be saved before
/// anything is deleted.
#[derive(Debug, Default)]
pub struct Review {
    pub cleared: Vec<Cleared>,
    /// Objects that were dropped from the inventory and left in the cluster, with why.
    pub let_go: Vec<(ObjectId, String)>,
    /// The id of the hold that an Approval released.
    pub released: Option<String>,
    /// When the same facts would give another answer.
    pub wake_at: Option<Millis>,
}

/// An object that may be deleted unless it is in use.
#[derive(Debug)]
pub struct Cleared {
    id: ObjectId,
    uid: String,
    resource_version: String,
    propagation: Propagation,
    is_final: bool,
}

impl Cleared {
    pub fn id(&self) -> &ObjectId {
        &self.id
    }
}

/// Kinds whose loss cannot be undone by rendering them again.
pub fn is_precious(id: &ObjectId) -> bool {
    matches!(
        id.group_kind(),
        ("", "Namespace" | "PersistentVolume" | "PersistentVolumeClaim")
            | ("apiextensions.k8s.io", "CustomResourceDefinition")
    )
}

/// The child Applications whose guard the render would loosen without an approval. A new child starts from the defaults.
pub fn loosened(
    inventory: &Inventory,
    target: &Target,
    children: &HashMap<ObjectId, Limits>,
) -> Vec<(ObjectId, String)> {
    let looser = target.children.iter().filter_map(|child| {
        let before = children.get(&child.id).copied().unwrap_or_default();
        Some((child.id.clone(), Limits::of(&child.spec.guard).looser_than(&before)?))
    });
    looser.filter(|change| !inventory.allowed_guards.contains(change)).collect()
}

/// Decides the fate of the inventory's departures. A refusal leaves the inventory as it was.
pub fn review(inventory: &mut Inventory, target: &Target, facts: &Facts) -> Result<Review, Refusal> {
    review_by(rules::RULES, inventory, target, facts)
}

fn review_by(
    rules: &[rules::Rule],
    inventory: &mut Inventory,
    target: &Target,
    facts: &Facts,
) -> Result<Review, Refusal> {
    let before = inventory.clone();
    let mut case = Case::new(&before, target, facts);
    for &(name, rule) in rules {
        case.rule = name;
        rule(&mut case);
        if let Some(refusal) = case.refusal {
            return Err(refusal);
        }
    }
    let mut review =
        Review { wake_at: case.wake_at, released: hold::settle(&mut case, inventory), ..Review::default() };
    for candidate in case.candidates {
        candidate.conclude(inventory, facts.now, &mut review);
    }
    if inventory.hold.as_ref().is_some_and(|hold| hold.blocks_writes) {
        review.cleared.clear();
    }
    Ok(review)
}

/// What the rules read and write.
struct Case<'a> {
    inventory: &'a Inventory,
    target: &'a Target,
    facts: &'a Facts,
    candidates: Vec<Candidate<'a>>,
    /// The rule that is running.
    rule: &'static str,
    refusal: Option<Refusal>,
    /// Each rule that wants a hold, with what it found.
    objections: Vec<(&'static str, String)>,
    blocks_writes: bool,
    loosened: Vec<(ObjectId, String)>,
    fleet_commits: BTreeSet<String>,
    wake_at: Option<Millis>,
}

struct Candidate<'a> {
    id: &'a ObjectId,
    entry: &'a Entry,
    departure: &'a Departure,
    live: Option<&'a Live>,
    /// Once it has one, later rules pass it over.
    verdict: Option<Verdict>,
    /// Why nothing can be decided yet.
    waits: Option<String>,
    /// Why it needs an approval.
    charges: Vec<String>,
    /// Why it must stay even if approved.
    needed: Option<String>,
}

enum Verdict {
    Gone,
    Terminating(String),
    LetGo(String),
    HandOver(String),
    Held,
    Approved,
}

impl<'a> Case<'a> {
    fn new(inventory: &'a Inventory, target: &'a Target, facts: &'a Facts) -> Self {
        let candidate = |(id, entry, departure): (_, &'a Entry, _)| {
            let found = facts.live.get(id).map(Option::as_ref);
            let verdict = match found {
                Some(None) => Some(Verdict::Gone),
                Some(Some(Live { terminating: Some(finalizers), uid, nonce, .. }))
                    if entry.is(uid, nonce.as_deref()) =>
                {
                    Some(Verdict::Terminating(finalizers.join(", ")))
                }
                _ => None,
            };
            Candidate {
                id,
                entry,
                departure,
                live: found.flatten(),
                verdict,
                waits: None,
                charges: Vec::new(),
                needed: None,
            }
        };
        Self {
            inventory,
            target,
            facts,
            candidates: inventory
                .departures()
                .filter(|(.., departure)| departure.is_due(facts.prune))
                .map(candidate)
                .collect(),
            rule: "",
            refusal: None,
            objections: Vec::new(),
            blocks_writes: false,
            loosened: Vec::new(),
            fleet_commits: BTreeSet::new(),
            wake_at: None,
        }
    }

    fn open(&self) -> impl Iterator<Item = &Candidate<'a>> {
        self.candidates.iter().filter(|candidate| candidate.verdict.is_none())
    }

    fn decide(&mut self, verdict: impl Fn(&Candidate<'a>) -> Option<Verdict>) {
        for candidate in self.candidates.iter_mut().filter(|candidate| candidate.verdict.is_none()) {
            candidate.verdict = verdict(candidate);
        }
    }

    /// Asks for a hold.
    fn object(&mut self, reason: String) {
        self.objections.push((self.rule, reason));
    }

    /// Asks for a hold on account of each candidate for which there is a reason.
    fn charge(&mut self, reason: impl Fn(&Candidate<'a>) -> Option<String>) {
        let mut charged = Vec::new();
        for candidate in
            self.candidates.iter_mut().filter(|it| it.verdict.is_none() && it.departure.standing != Standing::Approved)
        {
            if let Some(reason) = reason(candidate) {
                charged.push((candidate.id, reason.clone()));
                candidate.charges.push(reason);
            }
        }
        if let Some((id, reason)) = charged.first() {
            let others = if charged.len() > 1 { format!(" (and {} more)", charged.len() - 1) } else { String::new() };
            self.object(format!("{id}{others}: {reason}"));
        }
    }
}

impl Candidate<'_> {
    /// Whether it counts toward a hold, and is part of one.
    fn counts(&self) -> bool {
        let is_spent_hook = self.entry.hook.is_some() && self.live.is_some_and(|live| live.finished);
        let departure = self.departure;
        departure.standing != Standing::Approved
            && departure.cause != Cause::Hook
            && !departure.superseded
            && !is_spent_hook
    }

    /// Writes the candidate's fate into the inventory and the review.
    fn conclude(self, inventory: &mut Inventory, now: Millis, review: &mut Review) {
        let mut departure = self.departure.clone();
        let (standing, note) = match self.verdict {
            Some(Verdict::Gone) if departure.deleted_at.is_some() => return drop(inventory.entries.remove(self.id)),
            Some(Verdict::Gone) => return inventory.part_with(self.id, "it was already gone".to_owned(), false, now),
            Some(Verdict::LetGo(why)) => {
                review.let_go.push((self.id.clone(), why.clone()));
                return inventory.part_with(self.id, format!("not deleted: {why}"), false, now);
            }
            Some(Verdict::Terminating(finalizers)) => {
                departure.deleted_at.get_or_insert(now);
                let waits = if finalizers.is_empty() { String::new() } else { format!(", and waits for {finalizers}") };
                (departure.standing.max_cleared(), Some(format!("it is being deleted{waits}")))
            }
            Some(Verdict::HandOver(heir)) => {
                (Standing::HandingOver, Some(format!("Application {heir} renders it now")))
            }
            Some(Verdict::Held) if self.charges.is_empty() => {
                (Standing::Held, Some("it is part of the hold".to_owned()))
            }
            Some(Verdict::Held) => (Standing::Held, Some(self.charges.join("; "))),
            Some(Verdict::Approved) => (Standing::Approved, self.waits.or(self.needed)),
            None if self.waits.is_some() && !departure.is_cleared() => (Standing::Undecided, self.waits),
            None => (departure.standing.max_cleared(), self.waits.or(self.needed)),
        };
        if let (None, Some(live)) = (&note, self.live) {
            review.cleared.push(Cleared {
                id: self.id.clone(),
                uid: live.uid.clone(),
                resource_version: live.resource_version.clone(),
                propagation: self.entry.propagation,
                is_final: departure.is_final(),
            });
        }
        // A cleared object keeps the note that the in-use rule gave it, so that nothing is rewritten for nothing.
        departure.note =
            note.unwrap_or_else(|| if departure.is_cleared() { departure.note.clone() } else { String::new() });
        departure.standing = standing;
        if let Some(entry) = inventory.entries.get_mut(self.id) {
            departure.fleet_wide |= entry.departure.as_ref().is_some_and(|marked| marked.fleet_wide);
            entry.departure = Some(departure);
        }
    }
}

impl Standing {
    /// Passed, unless it is approved already.
    fn max_cleared(self) -> Self {
        if self == Self::Approved { self } else { Self::Passed }
    }
}
