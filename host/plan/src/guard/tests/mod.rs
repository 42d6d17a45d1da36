//! The simulation tries the rules together. The other tests pin the edges that it leaves loose.

mod edges;
mod holds;
mod simulation;
mod thresholds;

use std::sync::Arc;

use holdfast_objects::ObjectId;

use super::{Facts, Live, Review, Roll, Sibling, Siblings, review};
use crate::{
    Hold, Inventory, Target,
    tests::{COMMIT, id, synced, target},
};

fn services(prefix: &str, count: usize) -> Vec<ObjectId> {
    (0..count).map(|at| id("Service", &format!("{prefix}{at}"))).collect()
}

/// One synced Application, all of whose objects exist.
struct App {
    inventory: Inventory,
    facts: Facts,
}

impl App {
    fn of(ids: &[ObjectId]) -> Self {
        let inventory = synced(&target(ids));
        let live = |id: &ObjectId| (id.clone(), Some(Live { uid: format!("uid-{}", id.name), ..Live::default() }));
        Self { inventory, facts: Facts { prune: true, live: ids.iter().map(live).collect(), ..Facts::default() } }
    }

    fn commit(&mut self, ids: &[ObjectId]) -> Review {
        let target = if ids.is_empty() { Target::default() } else { target(ids) };
        self.inventory.note_departures(&target, &COMMIT);
        self.review(&target)
    }

    fn cascade(&mut self) -> Review {
        self.inventory.note_cascade(true, 0);
        self.review(&Target::default())
    }

    fn review(&mut self, target: &Target) -> Review {
        self.facts.nonce.push('n');
        review(&mut self.inventory, target, &self.facts).unwrap()
    }

    fn hold(&self) -> &Hold {
        self.inventory.hold.as_ref().expect("there is a hold")
    }

    fn rules(&self) -> Vec<&str> {
        self.inventory.hold.iter().flat_map(|hold| &hold.rules).map(String::as_str).collect()
    }

    fn approve(&mut self) {
        self.facts.approvals.insert(self.hold().id.clone());
    }
}

/// An Application that was synced to `before` and now renders `target`.
fn sibling(before: &[ObjectId], target: Target) -> Sibling {
    let inventory = Arc::new(synced(&crate::tests::target(before)));
    Sibling { name: "other".into(), inventory, target: Some(Arc::new(target)), prunes: true, ..Sibling::default() }
}

fn cleared(review: &Review) -> Vec<&str> {
    review.cleared.iter().map(|it| it.id().name.as_str()).collect()
}
