//! The rules that put a deletion off until something else has changed.

use std::collections::HashMap;

use crate::{
    Cause, Scope,
    guard::case::{Candidate, Case, Verdict},
    some_of,
};

/// While discovery fails, neither an object's identity nor its existence is guessed.
pub fn unknown_scope(case: &mut Case) {
    let facts = case.facts;
    let unplaced = case.target.objects.iter().find(|wanted| wanted.scope == Scope::Unknown);
    for candidate in case.open_mut() {
        if !facts.live.contains_key(candidate.id) {
            candidate.waits = Some("the API server cannot say whether it exists".to_owned());
        } else if let Some(wanted) = unplaced.filter(|_| candidate.departure.is_final()) {
            let group = &wanted.id.group;
            candidate.waits =
                Some(format!("discovery of {group} failed, so the render's objects cannot be told apart"));
        }
    }
}

/// Deleting a Namespace or CRD deletes what is in it, which no approval can allow while a render wants that.
pub fn holds_rendered_objects(case: &mut Case) {
    let (mut namespaces, mut kinds) = (HashMap::new(), HashMap::new());
    for (at, it) in case.candidates.iter().enumerate().filter(|(_, it)| it.verdict.is_none()) {
        if it.id.group_kind() == ("", "Namespace") {
            namespaces.insert(it.id.name.as_str(), at);
        }
        if let Some((group, kind)) = it.live.and_then(|live| live.defines.as_ref()) {
            kinds.insert((group.as_str(), kind.as_str()), at);
        }
    }
    if namespaces.is_empty() && kinds.is_empty() {
        return;
    }
    for id in case.rendered() {
        for &at in namespaces.get(id.namespace.as_str()).into_iter().chain(kinds.get(&id.group_kind())) {
            case.candidates[at].needed.get_or_insert_with(|| format!("{id} is still rendered, and would go with it"));
        }
    }
    // A cascade that waited for another Application to move out might never end.
    case.decide(|it| it.needed.clone().filter(|_| it.departure.cause == Cause::Cascade).map(Verdict::LetGo));
}

/// An object may be moving to an Application that is broken. The wait ends in a hold, never in a delete.
pub fn sibling_not_rendered(case: &mut Case) {
    let facts = case.facts;
    let stuck = some_of(facts.siblings.awaited().map(|(name, why)| format!("{name} ({why})")), 3);
    if stuck.is_empty() {
        return;
    }
    let why = format!("it may be moving to an Application that has not rendered this commit: {stuck}");
    let may_move = |it: &Candidate| it.departure.is_final() && !it.departure.is_cleared();
    let since = case.open().filter(|it| may_move(it) && it.counts()).map(|it| it.departure.since).min();
    let deadline = since.map(|since| since + facts.limits.sibling_timeout);
    // If there is a hold anyway, its approver should know this too.
    if deadline.is_some_and(|deadline| facts.now >= deadline) || !case.objections.is_empty() {
        case.hold_deletions(|it| (may_move(it) && (it.counts() || !it.charges.is_empty())).then(|| why.clone()));
    } else {
        case.wake_at = deadline;
    }
    for candidate in case.open_mut().filter(|it| may_move(it) && it.charges.is_empty()) {
        candidate.waits.get_or_insert_with(|| why.clone());
    }
}
