//! The rule that looks at what one commit does to every Application.

use std::collections::BTreeSet;

use crate::{
    Cause, Millis,
    guard::{
        case::{Candidate, Case},
        siblings::{Change, includes},
    },
};

/// How long a busy controller may take to bring a commit to its last Application.
const STRAGGLER_LAG: Millis = 60_000;

/// A slip in a shared base takes a little from each of many Applications. One approval releases them all.
pub fn fleet_wide(case: &mut Case) {
    let changes: BTreeSet<_> = case.open().filter_map(change_of).collect();
    let facts = case.facts;
    for change @ (_, commit) in changes {
        let is_part = |it: &Candidate| change_of(it) == Some(change);
        let count = 1 + facts.siblings.count_deleting(change, case.target);
        // Once held it stays held, although the count falls as Applications break or are deleted.
        if count <= facts.limits.max_applications && !case.open().any(|it| is_part(it) && it.departure.fleet_wide) {
            continue;
        }
        let since = case.open().filter(|it| is_part(it)).map(|it| it.departure.since).min().unwrap_or_default();
        // An approval from before the deletions were seen was for another time that this commit was deployed,
        // unless this Application has only now got round to the commit.
        let mut farewells = case.inventory.farewells.iter();
        let lag = if farewells.any(|it| includes(&it.commit, commit) && it.at < since) { 0 } else { STRAGGLER_LAG };
        let mut releases = facts.siblings.iter().filter_map(|it| it.inventory.released.as_ref());
        if releases.any(|released| released.fleet_commits.contains(commit) && released.at + lag >= since) {
            continue;
        }
        let why = format!(
            "commit {commit:.10} deletes from {count} Applications; approving this hold releases that for all of them"
        );
        case.hold_deletions(|it| is_part(it).then(|| why.clone()));
        case.open_mut().filter(|it| is_part(it)).for_each(|it| it.fleet_wide = true);
        case.fleet_commits.insert(commit.to_owned());
    }
}

fn change_of<'a>(candidate: &Candidate<'a>) -> Option<Change<'a>> {
    let (previous, commit) = (&candidate.departure.previous_commit, &candidate.departure.commit);
    let changed = previous.split(',').zip(commit.split(',')).find(|(previous, commit)| previous != commit);
    changed.filter(|_| candidate.counts() && candidate.departure.cause == Cause::Prune)
}
