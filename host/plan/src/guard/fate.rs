//! Turns what the rules said about a candidate into a change to the inventory.

use holdfast_objects::ObjectId;

use super::{
    Cleared, Review,
    case::{Candidate, Verdict},
};
use crate::{Cause, Departure, Inventory, Millis, Standing};

pub enum Fate {
    /// Holdfast's own delete has gone through. It was remembered when it was sent.
    Deleted,
    Vanished,
    LetGo(String),
    /// It stays, for the reason in the note.
    Stays(Departure),
    Cleared(Departure, Cleared),
}

impl Candidate<'_> {
    pub fn fate(self, now: Millis) -> Fate {
        let mut departure = self.departure.clone();
        let cleared = if departure.standing == Standing::Approved { Standing::Approved } else { Standing::Passed };
        let (standing, note) = match self.verdict {
            Some(Verdict::Gone) if departure.deleted_at.is_some() => return Fate::Deleted,
            Some(Verdict::Gone) => return Fate::Vanished,
            Some(Verdict::LetGo(why)) => return Fate::LetGo(why),
            Some(Verdict::Terminating(finalizers)) => {
                departure.deleted_at.get_or_insert(now);
                let waits = if finalizers.is_empty() { "" } else { ", and waits for " };
                (cleared, Some(format!("it is being deleted{waits}{finalizers}")))
            }
            Some(Verdict::HandOver(heir)) => {
                // The sync must not wait for it to go: the heir's own sync may be waiting for ours.
                departure.in_the_way = false;
                (Standing::HandingOver, Some(format!("Application {heir} renders it now")))
            }
            Some(Verdict::Held) if self.charges.is_empty() => {
                let why = match departure.cause {
                    Cause::Prune => "it is no longer rendered",
                    Cause::Cascade => "its Application is being deleted",
                    Cause::Recreate => "it must be replaced to change an immutable field",
                    Cause::Hook => "it is a hook that is due to go",
                };
                (Standing::Held, Some(why.to_owned()))
            }
            Some(Verdict::Held) => (Standing::Held, Some(self.charges.join("; "))),
            // The approver could not be told what it would take along, so that rule must still see it.
            Some(Verdict::Approved) if self.live.is_none() => (Standing::Passed, self.waits),
            Some(Verdict::Approved) => (Standing::Approved, self.waits.or(self.needed)),
            None if self.waits.is_some() && !departure.is_cleared() => (Standing::Undecided, self.waits),
            None => (cleared, self.waits.or(self.needed)),
        };
        departure.fleet_wide |= self.fleet_wide;
        let was_cleared = departure.is_cleared();
        departure.standing = standing;
        match (note, self.live) {
            (None, Some(live)) => {
                // The in-use rule's note stays, so that the inventory is not rewritten for nothing.
                if !was_cleared {
                    departure.note.clear();
                }
                let cleared = Cleared::new(self.id, self.entry, &departure, live);
                Fate::Cleared(departure, cleared)
            }
            (note, _) => Fate::Stays(Departure { note: note.unwrap_or_default(), ..departure }),
        }
    }
}

impl Fate {
    pub fn record(self, id: ObjectId, inventory: &mut Inventory, review: &mut Review, now: Millis) {
        let mut update = |departure| {
            if let Some(entry) = inventory.entries.get_mut(&id) {
                entry.departure = Some(departure);
            }
        };
        match self {
            Self::Stays(departure) => update(departure),
            Self::Cleared(departure, cleared) => {
                update(departure);
                review.cleared.push(cleared);
            }
            Self::Deleted => drop(inventory.entries.remove(&id)),
            Self::Vanished => inventory.part_with(&id, "it was already gone".to_owned(), false, now),
            Self::LetGo(why) => {
                inventory.part_with(&id, format!("not deleted: {why}"), false, now);
                review.let_go.push((id, why));
            }
        }
    }
}
