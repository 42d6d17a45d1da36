use std::sync::Arc;
use std::time::Instant;

use holdfast_source::{Counts, Credentials};

use crate::support::http::trusting;
use crate::support::origin::Origin;
use crate::support::web::{Behaviour, Web};
use crate::support::{Client, assert_fails, text};

#[test]
fn five_hundred_apps_on_two_branches_share_one_poll_and_fetch_only_what_moved() {
    let origin = Origin::new();
    origin.git("branch stable");
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    let round = |main: &str| {
        let since = Instant::now();
        std::thread::scope(|scope| {
            for (revision, expected) in [("main", main), ("stable", "one")].repeat(10) {
                let repository = client.get(&web.url, &trusting());
                scope.spawn(move || {
                    for _ in 0..25 {
                        assert_eq!(text(&repository.snapshot(revision, since).unwrap(), "app.yaml"), expected);
                    }
                });
            }
        });
        client.get(&web.url, &trusting()).counts()
    };
    assert_eq!(round("one"), Counts { polls: 1, fetches: 1 });
    assert_eq!(round("one"), Counts { polls: 2, fetches: 1 });
    origin.change("two");
    assert_eq!(round("two"), Counts { polls: 3, fetches: 2 });
    assert_eq!(web.seen.lock().unwrap().requests, 2 * (3 + 2));
}

#[test]
fn a_poll_is_reused_until_a_caller_wants_a_later_one() {
    let origin = Origin::new();
    let repository = Client::new().get(origin.url(), &Credentials::default());
    let since = Instant::now();
    let one = repository.snapshot("main", since).unwrap().commit;
    let two = origin.change("two");
    assert_eq!(repository.snapshot("main", since).unwrap().commit, one);
    assert_eq!(repository.snapshot("main", Instant::now()).unwrap().commit, two);
    assert_eq!(repository.snapshot(&one, Instant::now()).unwrap().commit, one);
    assert_eq!(repository.counts(), Counts { polls: 2, fetches: 2 });
}

#[test]
fn failures_are_shared_too() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour { needs_login: true, ..Behaviour::default() }));
    let repository = client.get(&web.url, &trusting());
    let since = Instant::now();
    for revision in ["main", &origin.git("rev-parse HEAD")].repeat(5) {
        assert_fails(repository.snapshot(revision, since), "401");
    }
    assert_eq!(web.seen.lock().unwrap().requests, 2);

    web.behaviour.lock().unwrap().needs_login = false;
    assert_eq!(text(&repository.snapshot("main", Instant::now()).unwrap(), "app.yaml"), "one");
}

#[test]
fn a_repository_is_forgotten_once_it_is_neither_held_nor_asked_for() {
    let (client, origin) = (Client::new(), Origin::new());
    let held = client.get(origin.url(), &Credentials::default());
    let rotated = Arc::downgrade(&client.get(origin.url(), &trusting()));
    client.sources.repositories().forget_unused();
    assert!(rotated.upgrade().is_some());
    client.sources.repositories().forget_unused();
    assert!(rotated.upgrade().is_none());
    assert!(Arc::ptr_eq(&held, &client.get(origin.url(), &Credentials::default())));
}
