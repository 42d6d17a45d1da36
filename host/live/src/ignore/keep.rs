//! Copies selected fields from a live object into its manifest.
//!
//! Leaving a field out of the manifest would not do: an apply drops whatever its manager held and no longer sends.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::marks::Selection;
use super::pairing::pair;
use crate::holders::Holders;
use crate::json::Lenient;
use crate::{MANAGER, OUR_LABELS, SERVER_METADATA};

pub fn keep_live(desired: &mut Value, live: &Value, selection: Selection, holders: &Holders) {
    let protected: Vec<_> = protected_paths()
        .map(|path| {
            let value = path.iter().try_fold(&*desired, |value, key| value.get(key)).cloned();
            (path, value)
        })
        .collect();
    *desired = kept(Some(desired.take()), Some(live), selection, holders).unwrap_or_default();
    for (path, value) in protected {
        restore(desired, &path, value);
    }
}

/// What stays as the manifest has it, however much a rule selects.
fn protected_paths() -> impl Iterator<Item = Vec<&'static str>> {
    let top = ["apiVersion", "kind", "status"].map(|key| vec![key]);
    let metadata = ["name", "namespace", "deletionTimestamp", "deletionGracePeriodSeconds"].into_iter();
    let metadata = metadata.chain(SERVER_METADATA).map(|key| vec!["metadata", key]);
    top.into_iter().chain(metadata).chain(OUR_LABELS.map(|key| vec!["metadata", "labels", key]))
}

fn restore(object: &mut Value, path: &[&str], value: Option<Value>) {
    let (Value::Object(fields), [key, rest @ ..]) = (object, path) else { return };
    match (rest, value) {
        ([], Some(value)) => drop(fields.insert((*key).into(), value)),
        ([], None) => drop(fields.remove(*key)),
        (_, Some(value)) => restore(fields.entry(*key).or_insert(Map::new().into()), rest, Some(value)),
        (_, None) => fields.get_mut(*key).into_iter().for_each(|parent| restore(parent, rest, None)),
    }
}

/// What the manifest should have at one place, given what it has and what is live.
fn kept(desired: Option<Value>, live: Option<&Value>, selection: Selection, holders: &Holders) -> Option<Value> {
    // What the manifest does not send stays of itself, unless we held it or send the atom that it is part of.
    let stays = desired.is_none() && !holders.includes(MANAGER) && !holders.is_within_atom();
    if selection.is_empty() || stays {
        return desired;
    }
    if selection.is_whole() {
        return live.cloned();
    }
    let was_empty = desired.as_ref().is_some_and(is_empty);
    let exists_on_both_sides = desired.as_ref().is_some_and(|value| !value.is_null()) && live.is_some();
    let live = live.unwrap_or(&Value::Null);
    let edited = match (desired, live) {
        (Some(Value::Object(fields)), _) => kept_fields(fields, live, selection, holders),
        (Some(Value::Array(items)), _) => kept_items(items, live.items(), selection, holders),
        (None | Some(Value::Null), Value::Object(_)) => kept_fields(Map::new(), live, selection, holders),
        (None | Some(Value::Null), Value::Array(live)) => kept_items(Vec::new(), live, selection, holders),
        (scalar, _) => return scalar,
    };
    // A map or list that was there only for the sake of ignored fields would be a difference itself.
    (exists_on_both_sides || was_empty || !is_empty(&edited)).then_some(edited)
}

fn kept_fields(mut fields: Map<String, Value>, live: &Value, selection: Selection, holders: &Holders) -> Value {
    for key in selection.keys().collect::<BTreeSet<_>>() {
        if let Some(value) = kept(fields.remove(key), live.get(key), selection.field(key), &holders.field(key)) {
            fields.insert(key.clone(), value);
        }
    }
    fields.into()
}

fn kept_items(desired: Vec<Value>, live: &[Value], selection: Selection, holders: &Holders) -> Value {
    let pairing = pair(&desired, live, selection, holders);
    let item_holders = holders.items(live);
    let mut items = Vec::new();
    for (at, (item, &in_live)) in desired.into_iter().zip(&pairing.live_positions).enumerate() {
        let selection = selection.item(Some(at), Some(at), in_live);
        items.extend(match in_live {
            Some(other) => kept(Some(item), Some(&live[other]), selection, &item_holders[other]),
            // A new item is created as written, like a new object: a container without its image would be refused.
            None => (!selection.is_whole()).then_some(item),
        });
    }
    let paired: BTreeSet<_> = pairing.live_positions.iter().flatten().collect();
    for at in (0..live.len()).filter(|at| !paired.contains(at)) {
        // A pointer means the manifest's item at that position, if it has one.
        let pointed = (!pairing.by_identity || at >= pairing.live_positions.len()).then_some(at);
        let selection = selection.item(pointed, None, Some(at));
        // An item that git removed goes, even if some field of it is ignored.
        if selection.is_whole()
            && let Some(item) = kept(None, Some(&live[at]), selection, &item_holders[at])
        {
            items.insert(at.min(items.len()), item);
        }
    }
    items.into()
}

fn is_empty(value: &Value) -> bool {
    value.as_object().is_some_and(Map::is_empty) || value.as_array().is_some_and(Vec::is_empty)
}
