use serde_json::json;

use super::*;
use crate::{
    Cause, Departure, HookRun, Standing,
    guard::loosened,
    tests::{APIS, APIS_WITHOUT_CUSTOM, CUSTOM, SPEC, fit, manifest},
};

impl App {
    fn live(&mut self, id: &ObjectId) -> &mut Live {
        self.facts.live.get_mut(id).unwrap().as_mut().unwrap()
    }
}

#[test]
fn a_cluster_scoped_object_is_handed_to_a_sibling_that_could_not_discover_its_scope() {
    let ids = [id("Widget", "w"), id("Service", "s")];
    let mut app = App::of(&ids);
    let undiscovered = fit([manifest(&ids[0])], &SPEC, &APIS_WITHOUT_CUSTOM).unwrap();
    app.facts.siblings = Siblings::from_iter([sibling(&services("own", 1), undiscovered)]);
    assert!(app.commit(&ids[1..]).cleared.is_empty());
    assert_eq!(app.inventory.entries[&ids[0]].departure.as_ref().unwrap().standing, Standing::HandingOver);
}

#[test]
fn an_object_that_is_still_rendered_under_another_group_is_let_go() {
    let ids = [id("Database", "same"), id("Service", "same")];
    let review = App::of(&ids).commit(&ids[1..]);
    assert!(review.cleared.is_empty() && review.let_go[0].1.contains("another API group"), "{review:?}");
}

#[test]
fn a_cascade_lets_go_of_a_namespace_that_a_sibling_renders_into() {
    let mut app = App::of(&[id("Namespace", "shop"), id("Service", "web")]);
    app.facts.siblings = Siblings::from_iter([sibling(&services("own", 1), target(&services("own", 1)))]);
    let review = app.cascade();
    assert_eq!((cleared(&review), &review.let_go[0].0), (vec!["web"], &id("Namespace", "shop")));
}

#[test]
fn no_approval_deletes_a_crd_whose_instances_are_rendered() {
    let ids = [id("CustomResourceDefinition", "databases.example.com"), id("Database", "db"), id("Service", "s")];
    let mut app = App::of(&ids);
    app.live(&ids[0]).defines = Some((CUSTOM.into(), "Database".into()));
    app.commit(&ids[1..]);
    app.approve();
    assert!(app.commit(&ids[1..]).cleared.is_empty());
    assert_eq!(cleared(&app.commit(&ids[2..])), ["databases.example.com", "db"]);
}

#[test]
fn waiting_for_a_broken_sibling_ends_in_a_hold() {
    let ids = services("s", 2);
    let mut app = App::of(&ids);
    app.facts.siblings = Siblings::from_iter([Sibling { unrendered: Some("suspended".into()), ..Sibling::default() }]);
    app.facts.now = 299_999;
    let review = app.commit(&ids[1..]);
    assert_eq!((cleared(&review), review.wake_at, app.rules()), (vec![], Some(300_000), vec![]));
    app.facts.now = 300_000;
    assert!(app.commit(&ids[1..]).cleared.is_empty());
    assert_eq!(app.rules(), ["SiblingNotRendered"]);
}

#[test]
fn only_finished_hooks_count_toward_no_hold() {
    for (finished, rules) in [(true, vec![]), (false, vec!["MassDeletion"])] {
        let ids = [id("Job", "a"), id("Job", "b"), id("Job", "c"), id("Service", "s")];
        let mut app = App::of(&ids);
        for job in &ids[..3] {
            app.inventory.entries.get_mut(job).unwrap().hook = Some(HookRun { run: "1".into(), succeeded: None });
            app.live(job).finished = finished;
        }
        app.commit(&ids[3..]);
        assert_eq!(app.rules(), rules);
    }
}

#[test]
fn re_creation_and_hooks_need_an_approval_to_lose_data() {
    for cause in [Cause::Recreate, Cause::Hook] {
        let ids = [id("PersistentVolumeClaim", "data")];
        let mut app = App::of(&ids);
        app.inventory.entries.get_mut(&ids[0]).unwrap().departure = Some(Departure::new(cause, "new", 0));
        assert!(app.commit(&ids).cleared.is_empty());
        assert_eq!(app.rules(), ["Irreplaceable"]);
    }
}

#[test]
fn only_raising_a_threshold_of_a_child_in_any_namespace_loosens_its_guard() {
    for (namespace, guard, expected) in [
        (holdfast_api::HOME, json!({"maxDeletions": 21, "maxPercent": 10}), vec!["raises maxDeletions to 21"]),
        (holdfast_api::HOME, json!({"maxDeletions": 20, "siblingTimeout": "1s"}), vec![]),
        ("shop", json!({"maxDeletions": 21}), vec!["raises maxDeletions to 21"]),
    ] {
        let mut child = manifest(&ObjectId { namespace: namespace.into(), ..id("Application", "child") });
        child["spec"] = json!({"source": {"repoURL": "/git"}, "guard": guard});
        let found = loosened(&Inventory::default(), &fit([child], &SPEC, &APIS).unwrap(), &<_>::default());
        assert_eq!(found.iter().map(|(_, how)| how).collect::<Vec<_>>(), expected);
    }
}
