//! Which live item of a list is which item of the manifest's.

use serde_json::Value;

use super::marks::Selection;
use crate::holders::Holders;
use crate::json::positions_by_name;

/// Beyond this many candidate pairs, items with no identity are paired in order instead of by likeness.
const MAX_COMPARISONS: usize = 10_000;

pub struct Pairing {
    /// For each item of the manifest, its position live.
    pub live_positions: Vec<Option<usize>>,
    /// Whether items were told apart by keys of their own.
    pub by_identity: bool,
}

pub fn pair(desired: &[Value], live: &[Value], selection: Selection, holders: &Holders) -> Pairing {
    let keys = holders.item_keys();
    let (live_positions, by_identity) = match (positions_by_name(desired), positions_by_name(live)) {
        _ if !keys.is_empty() => (by_keys(desired, live, &keys), true),
        (Some(_), Some(named)) => {
            (desired.iter().map(|item| named.get(item["name"].as_str()?).copied()).collect(), true)
        }
        _ => (by_likeness(desired, live, selection), false),
    };
    Pairing { live_positions, by_identity }
}

/// The manifest may leave a key to its default, as with a port's protocol. Such items choose after the others.
fn by_keys(desired: &[Value], live: &[Value], keys: &[String]) -> Vec<Option<usize>> {
    let mut order: Vec<_> = (0..desired.len()).collect();
    order.sort_by_key(|&at| keys.iter().any(|key| desired[at][key].is_null()));
    let (mut positions, mut taken) = (vec![None; desired.len()], vec![false; live.len()]);
    for at in order {
        let agrees = |item: &Value| keys.iter().all(|key| desired[at][key].is_null() || desired[at][key] == item[key]);
        if let Some(found) = (0..live.len()).find(|&other| !taken[other] && agrees(&live[other])) {
            (positions[at], taken[found]) = (Some(found), true);
        }
    }
    positions
}

/// Only selected items are paired, so that one that a rule picks by its value never replaces one that it does not.
fn by_likeness(desired: &[Value], live: &[Value], selection: Selection) -> Vec<Option<usize>> {
    let in_desired = |at| selection.item(Some(at), Some(at), None);
    let ours: Vec<_> = (0..desired.len()).filter(|&at| !in_desired(at).is_empty()).collect();
    let theirs: Vec<_> = (0..live.len()).filter(|&at| !selection.item(Some(at), None, Some(at)).is_empty()).collect();
    let mut candidates: Vec<_> = ours.iter().copied().zip(theirs.iter().copied()).collect();
    if ours.len() * theirs.len() <= MAX_COMPARISONS {
        candidates.extend(ours.iter().flat_map(|&at| theirs.iter().map(move |&other| (at, other))));
        // The sort is stable, so pairs in order win a tie. An item that is replaced whole keeps the live order.
        candidates.sort_by_cached_key(|&(at, other)| {
            std::cmp::Reverse(if in_desired(at).is_whole() { 0 } else { likeness(&desired[at], &live[other]) })
        });
    }
    let (mut positions, mut taken) = (vec![None; desired.len()], vec![false; live.len()]);
    for (at, other) in candidates {
        if positions[at].is_none() && !taken[other] {
            (positions[at], taken[other]) = (Some(other), true);
        }
    }
    positions
}

/// How many scalars two values have in common.
fn likeness(one: &Value, other: &Value) -> usize {
    match (one, other) {
        (Value::Object(fields), _) => fields.iter().map(|(key, field)| likeness(field, &other[key])).sum(),
        (Value::Array(items), _) => items.iter().enumerate().map(|(at, item)| likeness(item, &other[at])).sum(),
        _ => usize::from(one == other),
    }
}
