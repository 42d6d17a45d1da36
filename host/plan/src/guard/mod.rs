//! The one gate that every delete passes. See docs/guard.md.
//!
//! [`review`] opens a `case` on the inventory's departures, runs the `rules` over it in order, settles the `hold`
//! that they ask for, and writes each candidate's `fate` back. What it clears must still pass `in_use`.

mod case;
mod facts;
mod fate;
mod hold;
mod in_use;
mod limits;
mod rules;
mod siblings;
#[cfg(test)]
mod tests;

use holdfast_objects::{ObjectId, Refusal};

use self::{case::Case, hold::Ruling, rules::Rule};
pub use self::{
    facts::{Facts, Live},
    in_use::{CRON_JOB_LAG, Cleared, Deletion, Kept, Usage},
    limits::{Limits, loosened},
    siblings::{Roll, Sibling, Siblings},
};
use crate::{Inventory, Millis, Standing, Target};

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

/// Kinds whose loss cannot be undone by rendering them again.
pub fn is_precious(id: &ObjectId) -> bool {
    matches!(
        id.group_kind(),
        ("", "Namespace" | "PersistentVolume" | "PersistentVolumeClaim")
            | ("apiextensions.k8s.io", "CustomResourceDefinition")
    )
}

/// Decides the fate of the inventory's departures. A refusal leaves the inventory as it was.
pub fn review(inventory: &mut Inventory, target: &Target, facts: &Facts) -> Result<Review, Refusal> {
    review_by(rules::RULES, inventory, target, facts)
}

fn review_by(rules: &[Rule], inventory: &mut Inventory, target: &Target, facts: &Facts) -> Result<Review, Refusal> {
    let mut case = Case::new(inventory, target, facts);
    for &(name, rule) in rules {
        case.rule = name;
        rule(&mut case);
        if let Some(refusal) = case.refusal {
            return Err(refusal);
        }
    }
    let ruling = hold::settle(&mut case);
    let mut review = Review { wake_at: case.wake_at, ..Review::default() };
    let fates: Vec<_> = case.candidates.into_iter().map(|it| (it.id.clone(), it.fate(facts.now))).collect();

    // The earlier hold is over, also for an object that is no candidate now because pruning was turned off.
    inventory.hold = None;
    let departures = inventory.entries.values_mut().filter_map(|entry| entry.departure.as_mut());
    departures.filter(|it| it.standing == Standing::Held).for_each(|it| it.standing = Standing::Undecided);

    for (id, fate) in fates {
        fate.record(id, inventory, &mut review, facts.now);
    }
    match ruling {
        Ruling::NoObjection => {}
        Ruling::Held(hold) => {
            if hold.blocks_writes {
                review.cleared.clear();
            }
            inventory.hold = Some(hold);
        }
        Ruling::Released { released, loosened } => {
            review.released = Some(released.id.clone());
            inventory.released = Some(released);
            inventory.allowed_guards.extend(loosened);
        }
    }
    Ok(review)
}
