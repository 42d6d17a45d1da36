//! The rule that looks at what one commit does to every Application.

use std::collections::{BTreeSet, HashSet};

use holdfast_objects::ObjectId;

use super::{Candidate, Case, Sibling};
use crate::{Cause, Departure, Keep, Occasion, Standing};

pub(super) fn fleet_wide(case: &mut Case) {
    let by_commit = |it: &Candidate| {
        it.is_new() && it.departure.cause == Cause::Prune && it.departure.commit != it.departure.previous_commit
    };
    let changes: BTreeSet<_> = case.open().filter(|it| by_commit(it)).map(|it| change(it.departure)).collect();
    if changes.is_empty() {
        return;
    }
    let facts = case.facts;
    let own = case.target.objects.iter().map(|wanted| &wanted.id);
    let claimed: HashSet<_> = own.chain(facts.siblings.iter().flat_map(Sibling::claims)).collect();

    for (previous, commit) in changes {
        let is_part = |it: &Candidate| by_commit(it) && change(it.departure) == (previous, commit);
        let count = 1 + facts.siblings.iter().filter(|it| deletes(it, previous, commit, &claimed)).count();
        if count <= facts.limits.max_applications && !case.open().any(|it| is_part(it) && it.departure.fleet_wide) {
            continue;
        }
        // An approval from before the deletions were seen was for another time that this commit was deployed.
        let since = case.open().filter(|it| is_part(it)).map(|it| it.departure.since).min().unwrap_or_default();
        let mut releases = facts.siblings.iter().filter_map(|it| it.inventory.released.as_ref());
        if releases.any(|released| released.fleet_commits.contains(commit) && released.at >= since) {
            continue;
        }
        let why = format!(
            "commit {commit:.10} deletes from {count} Applications; approving this hold releases that for all of them"
        );
        case.charge(|it| is_part(it).then(|| why.clone()));
        case.fleet_commits.insert(commit.to_owned());
    }
}

fn change(departure: &Departure) -> (&str, &str) {
    (&departure.previous_commit, &departure.commit)
}

/// Whether the sibling deletes, will delete or has deleted anything for the same change.
/// Of two quick commits it may have seen only one, so either end of the change will do.
fn deletes(sibling: &Sibling, previous: &str, commit: &str, claimed: &HashSet<&ObjectId>) -> bool {
    let (Some(its_commit), Some(target)) = (&sibling.prunes_at, &sibling.target) else { return false };
    if sibling.inventory.farewells.iter().any(|farewell| farewell.counted && farewell.commit == commit) {
        return true;
    }
    if sibling.inventory.entries.keys().all(|id| claimed.contains(id)) {
        return false;
    }
    let mut inventory = (*sibling.inventory).clone();
    inventory.note_departures(
        target,
        &Occasion { now: 0, commit: its_commit, previous_commit: previous, source_changed: true },
    );
    inventory.departures().any(|(id, entry, departure)| {
        let is_same = departure.commit == commit
            || (departure.previous_commit == previous && departure.standing != Standing::Approved);
        let counts = departure.cause == Cause::Prune
            && !departure.superseded
            && entry.hook.is_none()
            && entry.on_prune != Keep::Always;
        is_same && counts && !claimed.contains(id)
    })
}
