//! The rules that ask for an approval.

use crate::{
    Cause, Departure, Keep,
    departure::stem,
    guard::{Limits, case::Case, is_precious, loosened},
    some_of,
};

/// A render that loses much of an Application is suspect. A cascade is meant to lose all of it.
pub fn mass_deletion(case: &mut Case) {
    let count = case.open().filter(|it| it.counts() && it.departure.cause != Cause::Cascade).count();
    let total = size(case).max(count);
    let Limits { max_deletions, max_percent, .. } = case.facts.limits;
    let is_most = count * 100 > total * max_percent && (count >= 3 || (count == 2 && total == 2));
    if is_most || count > max_deletions {
        case.hold_everything(format!(
            "{count} of {total} objects would be deleted, so the render is suspect and none of it is applied"
        ));
    }
}

/// How many objects the Application has. What is already on its way out, or was never created, would only dilute the
/// share. Hash-named config counts once, whether its new name exists yet or not.
fn size(case: &Case) -> usize {
    let entries = &case.inventory.entries;
    let created = entries.values().filter(|entry| entry.uid.is_some() && entry.hook.is_none());
    let is_going = |departure: &Departure| departure.is_cleared() || departure.superseded;
    let staying = created.clone().filter(|entry| !entry.departure.as_ref().is_some_and(is_going));
    let old_names = created.filter(|entry| entry.departure.as_ref().is_some_and(|it| it.superseded));
    let hashed = case.target.objects.iter().filter(|wanted| stem(&wanted.id).is_some());
    let new_names = hashed.filter(|wanted| entries.get(&wanted.id).is_none_or(|entry| entry.uid.is_none()));
    staying.count() + old_names.zip(new_names).count()
}

/// Nobody asked for a deletion that no commit and no setting explains.
pub fn no_cause_in_source(case: &mut Case) {
    let why = "no file and no setting changed: a plugin's version or the cluster did";
    case.hold_deletions(|it| (it.counts() && it.departure.uncaused).then(|| why.to_owned()));
}

/// Reverting the commit would not bring back data, or what an object holds or owns.
pub fn irreplaceable(case: &mut Case) {
    let facts = case.facts;
    case.hold_deletions(|it| {
        if let Some(along) = facts.takes_along.get(it.id) {
            return Some(format!("it would take along {along}"));
        }
        let why = match it.id.group_kind() {
            _ if it.live.is_some_and(|live| live.cascades) => "it would delete its own objects",
            ("", "PersistentVolumeClaim" | "PersistentVolume") => "its data would be lost",
            _ if is_precious(it.id) => "all that it holds would go with it",
            _ => return None,
        };
        Some(why.to_owned())
    });
}

/// `Prune=confirm`, `Delete=confirm`, or the re-creation of an object that is marked to be kept.
pub fn needs_confirmation(case: &mut Case) {
    let why = "its sync options ask for confirmation";
    case.hold_deletions(|it| (it.departure.cause != Cause::Hook && it.keep() != Keep::No).then(|| why.to_owned()));
}

/// Deleting before applying leaves a gap, and nothing at all if the apply then fails.
pub fn in_the_way(case: &mut Case) {
    let why = "a new object is rejected while it exists, so it would be deleted first";
    case.hold_deletions(|it| it.departure.in_the_way.then(|| why.to_owned()));
}

/// A repository must not be able to raise the thresholds that guard it.
pub fn guard_loosened(case: &mut Case) {
    case.loosened = loosened(case.inventory, case.target, &case.facts.children);
    if !case.loosened.is_empty() {
        let children = some_of(case.loosened.iter().map(|(id, how)| format!("{} {how}", id.name)), 3);
        case.hold_everything(format!(
            "the render loosens a child Application's guard, so none of it is applied: {children}"
        ));
    }
}
