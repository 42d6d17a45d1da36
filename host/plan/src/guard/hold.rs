//! Begins, keeps or releases the hold that the rules ask for.

use std::mem::take;

use holdfast_objects::ObjectId;

use super::{
    case::{Candidate, Case, Verdict},
    is_precious,
};
use crate::{Hold, Released, short_digest};

pub enum Ruling {
    NoObjection,
    Held(Hold),
    Released { released: Released, loosened: Vec<(ObjectId, String)> },
}

/// One objection holds every deletion that counts: they came with the same render, and are approved together.
fn is_held(candidate: &Candidate) -> bool {
    !candidate.charges.is_empty() || candidate.counts()
}

pub fn settle(case: &mut Case) -> Ruling {
    if case.objections.is_empty() {
        return Ruling::NoObjection;
    }
    let (facts, loosened) = (case.facts, take(&mut case.loosened));
    // An approval for an ordinary object is none for the data that it turns out to own.
    let owns_data = |id| !is_precious(id) && facts.takes_along.contains_key(id);
    let held = case.open().filter(|it| is_held(it));
    let held = held.map(|it| (it.id, &it.entry.uid, it.departure.cause, owns_data(it.id)));
    let set = short_digest(&(held.collect::<Vec<_>>(), &loosened));
    let (id, since) = match &case.inventory.hold {
        Some(earlier) if earlier.set == set => (earlier.id.clone(), earlier.since),
        _ => (format!("{:012x}", short_digest(&(set, &facts.nonce)) >> 16), facts.now),
    };

    if facts.approvals.contains(&id) {
        case.decide(|it| is_held(it).then_some(Verdict::Approved));
        let released = Released { id, at: facts.now, fleet_commits: take(&mut case.fleet_commits) };
        return Ruling::Released { released, loosened };
    }
    case.decide(|it| is_held(it).then_some(Verdict::Held));
    let (mut rules, reasons): (Vec<_>, _) = case.objections.drain(..).map(|(rule, why)| (rule.to_owned(), why)).unzip();
    rules.dedup();
    Ruling::Held(Hold { id, set, since, rules, reasons, blocks_writes: case.blocks_writes, loosened })
}
