//! Begins, keeps and releases the hold that the rules ask for.

use super::{Candidate, Case, Verdict};
use crate::{Hold, Inventory, Released, short_digest};

/// Returns the id of the hold, if an Approval released it.
pub(super) fn settle(case: &mut Case, inventory: &mut Inventory) -> Option<String> {
    let earlier = inventory.hold.take();
    if case.objections.is_empty() {
        return None;
    }
    let is_held = |it: &Candidate| !it.charges.is_empty() || (it.counts() && !it.departure.is_cleared());
    let objects: Vec<_> =
        case.open().filter(|it| is_held(it)).map(|it| (it.id, &it.entry.uid, it.departure.cause)).collect();
    let set = short_digest(&(objects, &case.loosened));
    let (id, since) = match earlier {
        Some(hold) if hold.set == set => (hold.id, hold.since),
        _ => (format!("{:012x}", short_digest(&(set, &case.facts.nonce)) >> 16), case.facts.now),
    };

    if case.facts.approvals.contains(&id) {
        case.decide(|it| is_held(it).then_some(Verdict::Approved));
        inventory.allowed_guards.extend(case.loosened.iter().cloned());
        inventory.released =
            Some(Released { id: id.clone(), at: case.facts.now, fleet_commits: case.fleet_commits.clone() });
        return Some(id);
    }
    case.decide(|it| is_held(it).then_some(Verdict::Held));
    for departure in inventory.entries.values_mut().filter_map(|entry| entry.departure.as_mut()) {
        departure.fleet_wide |= case.fleet_commits.contains(&departure.commit);
    }
    let (mut rules, reasons): (Vec<_>, _) =
        case.objections.drain(..).map(|(rule, reason)| (rule.to_owned(), reason)).unzip();
    rules.dedup();
    inventory.hold = Some(Hold {
        id,
        set,
        since,
        rules,
        reasons,
        blocks_writes: case.blocks_writes,
        loosened: case.loosened.clone(),
    });
    None
}
