use super::*;

fn claims() -> [ObjectId; 4] {
    ["a", "b", "c", "d"].map(|name| id("PersistentVolumeClaim", name))
}

#[test]
fn the_same_set_keeps_its_id() {
    let (ids, mut app) = (claims(), App::of(&claims()));
    app.commit(&ids[1..]);
    let first = app.hold().clone();
    app.facts.now += 60_000;
    app.commit(&[&ids[1..], &services("new", 2)].concat());
    assert_eq!(*app.hold(), first);
}

#[test]
fn an_approval_lapses_when_the_set_changes_and_is_not_revived_when_it_changes_back() {
    for between in [0, 2] {
        let (ids, mut app) = (claims(), App::of(&claims()));
        app.commit(&ids[1..]);
        let first = app.hold().id.clone();
        app.approve();
        for from in [between, 1] {
            let review = app.commit(&ids[from..]);
            assert!(review.cleared.is_empty() && review.released.is_none());
        }
        assert_ne!(app.hold().id, first);
    }
}

#[test]
fn an_approval_works_once() {
    let (ids, mut app) = (claims(), App::of(&claims()));
    app.commit(&ids[1..]);
    app.approve();
    assert_eq!(cleared(&app.commit(&ids[1..])), ["a"]);
    app.commit(&ids);
    assert!(app.commit(&ids[1..]).cleared.is_empty());
}

#[test]
fn a_hold_says_which_rule_which_objects_and_how_to_approve() {
    let (ids, mut app) = (claims(), App::of(&claims()));
    app.inventory.basis = Some(crate::Basis { commit: "0123456789abcdef".into(), files: 0, spec: 0, plugins: 0 });
    app.commit(&ids[1..]);
    let expected = "Irreplaceable at commit 0123456789: PersistentVolumeClaim shop/a: its data would be lost. \
                    Held: PersistentVolumeClaim shop/a. To go ahead: holdfast approve shop --id";
    assert_eq!(app.hold().explain("shop", &app.inventory), format!("{expected} {}", app.hold().id));
}

#[test]
fn nothing_stays_held_once_pruning_is_turned_off() {
    let (ids, mut app) = (claims(), App::of(&claims()));
    app.commit(&ids[1..]);
    app.facts.prune = false;
    app.commit(&ids[1..]);
    assert_eq!((app.inventory.held().count(), app.rules()), (0, vec![]));
}

#[test]
fn one_approval_releases_a_fleet_wide_hold_unless_it_is_older_than_the_deletions() {
    for (seen_at, expected) in [(5, vec!["b0"]), (15, vec!["b0"]), (70_000, vec![])] {
        let (a, b) = (services("a", 2), services("b", 2));
        let [mut first, mut second] = [App::of(&a), App::of(&b)];
        (first.facts.limits.max_applications, second.facts.limits.max_applications) = (1, 1);
        (first.facts.siblings, first.facts.now) = (Siblings::from_iter([sibling(&b, target(&b[1..]))]), 10);
        first.commit(&a[1..]);
        first.approve();
        assert_eq!(cleared(&first.commit(&a[1..])), ["a0"]);

        second.facts.siblings =
            Siblings::from_iter([Sibling { inventory: first.inventory.into(), ..sibling(&a, target(&a[1..])) }]);
        second.inventory.note_departures(&target(&b[1..]), &crate::Occasion { now: seen_at, ..COMMIT });
        assert_eq!(cleared(&second.commit(&b[1..])), expected);
    }
}

#[test]
fn an_approval_covers_no_data_that_the_hold_could_not_name() {
    for is_used_while_unreadable in [true, false] {
        let ids = [id("Database", "db"), id("Service", "a"), id("Service", "b"), id("Service", "c")];
        let mut app = App::of(&ids);
        let database = app.facts.live.remove_entry(&ids[0]);
        app.commit(&ids[3..]);
        app.approve();
        if is_used_while_unreadable {
            assert_eq!(cleared(&app.commit(&ids[3..])), ["a", "b"]);
        }
        app.facts.live.extend(database);
        app.facts.takes_along.insert(ids[0].clone(), "PersistentVolumeClaim shop/data".into());
        assert!(!cleared(&app.commit(&ids[3..])).contains(&"db"));
        assert!(app.rules().contains(&"Irreplaceable"));
    }
}
