use std::collections::BTreeSet;

use super::*;
use crate::Fleet;

/// `a` and `b` both render one Service, and neither holds it yet.
fn rivals() -> (Fleet, [Arc<str>; 2], ObjectId, Inventory) {
    let (mut fleet, apps, service) = (Fleet::default(), ["a", "b"].map(Arc::from), id("Service", "web"));
    let target = Arc::new(target(std::slice::from_ref(&service)));
    for app in &apps {
        fleet.set_target(app, Some(target.clone()));
    }
    (fleet, apps, service, synced(&target))
}

fn writers(fleet: &Fleet, id: &ObjectId) -> Vec<&'static str> {
    ["a", "b"].into_iter().filter(|app| !fleet.rival(app, id).is_some_and(|rival| rival.wins)).collect()
}

#[test]
fn the_first_to_reserve_an_object_writes_it() {
    let (mut fleet, [a, b], service, _) = rivals();
    assert_eq!(fleet.reserve(&b, [&service].into_iter()), BTreeSet::from([a.clone()]));
    assert_eq!(fleet.reserve(&a, [&service].into_iter()), BTreeSet::new());
    assert_eq!(writers(&fleet, &service), ["b"]);
    fleet.reserve(&b, [].into_iter());
    assert_eq!(writers(&fleet, &service), ["a", "b"]);
}

#[test]
fn of_two_holders_a_record_beats_an_intent_and_then_the_lower_uid_wins() {
    let (mut fleet, [a, b], service, recorded) = rivals();
    let mut intent = recorded.clone();
    intent.entries.get_mut(&service).unwrap().uid = None;
    fleet.set_inventory(&b, Arc::new(recorded.clone()));
    fleet.set_inventory(&a, Arc::new(intent));
    assert_eq!(writers(&fleet, &service), ["b"]);
    fleet.set_inventory(&a, Arc::new(recorded));
    assert_eq!(writers(&fleet, &service), ["a"]);
}

#[test]
fn a_holder_keeps_an_object_while_broken_and_yields_once_it_stops_rendering_it() {
    let (mut fleet, [a, b], service, recorded) = rivals();
    fleet.set_inventory(&b, Arc::new(recorded));
    assert_eq!(fleet.set_target(&b, None), BTreeSet::new());
    assert_eq!(writers(&fleet, &service), ["b"]);
    assert_eq!(fleet.set_target(&b, Some(Arc::default())), BTreeSet::from([a]));
    assert_eq!(fleet.rival("a", &service), None);
}

#[test]
fn rivals_agree_only_on_the_same_content() {
    let (mut fleet, [_, b], service, _) = rivals();
    assert!(fleet.rival("a", &service).unwrap().agrees);
    let other = fit([annotated(&service, json!({"team": "b"}))], &SPEC, &APIS).unwrap();
    fleet.set_target(&b, Some(Arc::new(other)));
    assert!(!fleet.rival("a", &service).unwrap().agrees);
}

#[test]
fn an_heir_learns_whether_holdfast_created_the_object() {
    for adopted in [false, true] {
        let (mut fleet, [a, _], service, mut recorded) = rivals();
        recorded.entries.get_mut(&service).unwrap().adopted = adopted;
        fleet.set_inventory(&a, Arc::new(recorded));
        fleet.remove(&a);
        assert_eq!(fleet.created("heir", &service, "uid-web"), !adopted);
        assert!(!fleet.created("heir", &service, "a-later-object"));
    }
}
