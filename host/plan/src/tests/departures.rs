use holdfast_objects::ObjectId;
use serde_json::json;

use super::*;
use crate::{Keep, Occasion};

/// The names that are marked, each with whether it is superseded.
fn marked(inventory: &Inventory) -> Vec<(&str, bool)> {
    inventory.departures().map(|(id, _, departure)| (id.name.as_str(), departure.superseded)).collect()
}

fn after(before: &[ObjectId], now: &[ObjectId]) -> Inventory {
    let mut inventory = synced(&target(before));
    inventory.note_departures(&target(now), &COMMIT);
    inventory
}

#[test]
fn only_config_with_a_new_hash_is_superseded() {
    for (kind, old, new, superseded) in [
        ("ConfigMap", "cfg-2456789bcd", "cfg-fghkmt2456", true),
        ("Secret", "tls-key-0a1b2c", "tls-key-3d4e5f6a", true),
        ("ConfigMap", "cfg-0a1b2", "cfg-3d4e5", false),
        ("ConfigMap", "cfg-staging", "cfg-testing", false),
        ("ConfigMap", "cfg-0a1b2c", "other-3d4e5f", false),
        ("PersistentVolumeClaim", "data-0a1b2c", "data-3d4e5f", false),
    ] {
        assert_eq!(marked(&after(&[id(kind, old)], &[id(kind, new)])), [(old, superseded)]);
    }
    let other_kind = after(&[id("Secret", "cfg-aaaaaa")], &[id("ConfigMap", "cfg-bbbbbb")]);
    assert_eq!(marked(&other_kind), [("cfg-aaaaaa", false)]);
}

#[test]
fn each_new_name_excuses_one_old_name() {
    let [a, b, c] = ["cfg-aaaaaa", "cfg-bbbbbb", "cfg-cccccc"].map(|name| id("ConfigMap", name));
    assert_eq!(marked(&after(&[a.clone(), b.clone()], &[c])), [("cfg-aaaaaa", true), ("cfg-bbbbbb", false)]);
    assert_eq!(marked(&after(&[a.clone(), b], &[a])), [("cfg-bbbbbb", false)]);
}

#[test]
fn going_back_to_a_name_that_is_still_there_supersedes_too() {
    let [a, b] = ["cfg-aaaaaa", "cfg-bbbbbb"].map(|name| target(&[id("ConfigMap", name)]));
    let mut inventory = synced(&a);
    inventory.note_departures(&b, &COMMIT);
    inventory.entries.extend(synced(&b).entries);
    inventory.note_departures(&a, &COMMIT);
    assert_eq!(marked(&inventory), [("cfg-bbbbbb", true)]);
}

#[test]
fn a_later_commit_gives_no_cause_to_an_earlier_loss() {
    let ids = [id("Service", "a"), id("Service", "b")];
    let (mut inventory, fewer) = (synced(&target(&ids)), target(&ids[..1]));
    inventory.note_departures(&fewer, &Occasion { source_changed: false, ..COMMIT });
    inventory.note_departures(&fewer, &COMMIT);
    assert!(inventory.entries[&ids[1]].departure.as_ref().unwrap().uncaused);
}

#[test]
fn an_object_of_unknown_scope_is_not_taken_for_another() {
    let widget = id("Widget", "w");
    let mut inventory = synced(&target(std::slice::from_ref(&widget)));
    inventory.note_departures(&fit([manifest(&widget)], &SPEC, &APIS_WITHOUT_CUSTOM).unwrap(), &COMMIT);
    assert_eq!(marked(&inventory), []);
}

#[test]
fn the_applications_own_options_are_recorded_without_an_apply() {
    let service = id("Service", "web");
    let mut inventory = synced(&target(std::slice::from_ref(&service)));
    let mut spec = SPEC.clone();
    spec.sync_policy.sync_options = vec!["Delete=false".into()];
    inventory.describe_unchanged(&fit([manifest(&service)], &spec, &APIS).unwrap());
    assert_eq!(inventory.entries[&service].on_cascade, Keep::Always);

    // A changed manifest may be part of a suspect render, so its options wait for its apply.
    let changed = annotated(&service, json!({"holdfast.dev/sync-options": "Delete=true"}));
    inventory.describe_unchanged(&fit([changed], &spec, &APIS).unwrap());
    assert_eq!(inventory.entries[&service].on_cascade, Keep::Always);
}

#[test]
fn the_applications_keep_options_reach_an_object_that_has_already_left() {
    let (stays, leaves) = ([id("Service", "a")], id("Service", "b"));
    let mut inventory = after(&[stays[0].clone(), leaves.clone()], &stays);
    let mut careful = target(&stays);
    (careful.options.on_prune, careful.options.on_cascade) = (Keep::Always, Keep::UntilConfirmed);
    inventory.note_departures(&careful, &COMMIT);
    let entry = &inventory.entries[&leaves];
    assert_eq!((entry.on_prune, entry.on_cascade), (Keep::Always, Keep::UntilConfirmed));
}
