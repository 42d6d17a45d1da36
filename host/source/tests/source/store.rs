use std::fs;
use std::sync::Arc;

use crate::support::http::trusting;
use crate::support::origin::Origin;
use crate::support::web::{Behaviour, Web};
use crate::support::{Client, assert_fails, latest, text};

fn noise(seed: u64) -> String {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..100_000).map(|_| rng.alphanumeric()).collect()
}

#[test]
fn a_fetch_brings_neither_history_nor_what_is_here_already() {
    for old_protocol in [false, true] {
        let origin = Origin::new();
        origin.write("untouched", noise(0));
        for seed in 1..5 {
            origin.change(&noise(seed));
        }
        let (client, web) = (Client::new(), Web::serve(&origin, Behaviour { old_protocol, ..Behaviour::default() }));
        client.head(&web.url, &trusting()).unwrap();
        let edited = noise(4) + "edited";
        origin.change(&edited);
        let snapshot = client.head(&web.url, &trusting()).unwrap();
        assert!(text(&snapshot, "app.yaml") == edited && text(&snapshot, "untouched") == noise(0));
        let sizes = web.seen.lock().unwrap().pack_sizes.clone();
        assert!(matches!(sizes[..], [100_000..200_000, ..2_000]), "{sizes:?}, old protocol: {old_protocol}");
    }
}

#[test]
fn a_pack_that_is_cut_short_fails_that_fetch_and_no_later_one() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    client.head(&web.url, &trusting()).unwrap();
    origin.change(&noise(1));
    web.behaviour.lock().unwrap().cuts_packs_short = true;
    assert_fails(client.head(&web.url, &trusting()), "cannot fetch");
    assert!(client.left_on_disk().is_empty());
    web.behaviour.lock().unwrap().cuts_packs_short = false;
    assert!(text(&client.head(&web.url, &trusting()).unwrap(), "app.yaml") == noise(1));
}

#[test]
fn deleting_the_folder_harms_neither_snapshots_nor_later_fetches() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    let old = client.head(&web.url, &trusting()).unwrap();
    fs::remove_dir_all(client.dir.path()).unwrap();
    origin.change("two");
    assert_eq!(text(&client.head(&web.url, &trusting()).unwrap(), "app.yaml"), "two");
    assert_eq!(text(&old, "app.yaml"), "one");
}

#[test]
fn what_a_killed_process_left_is_removed_and_what_a_live_one_uses_is_not() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    let [dead, live] = ["dead", "live"].map(|name| client.dir.path().join(format!("holdfast-scratch-{name}")));
    for folder in [&dead, &live] {
        fs::create_dir(folder).unwrap();
        fs::write(folder.join("half.pack"), "PACK").unwrap();
    }
    let owner = fs::File::open(&live).unwrap();
    owner.lock().unwrap();
    assert_eq!(text(&client.head(&web.url, &trusting()).unwrap(), "app.yaml"), "one");
    assert_eq!(client.left_on_disk(), [live]);
}

#[test]
fn old_commits_are_let_go_unless_a_ref_or_a_snapshot_needs_them() {
    let origin = Origin::new();
    origin.git("tag pinned");
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    let repository = client.get(&web.url, &trusting());
    latest(&repository, "pinned");
    origin.change("held");
    let held = latest(&repository, "main");
    origin.change("dropped");
    let dropped = Arc::downgrade(&latest(&repository, "main").tree);

    for round in (0..64).map(|round| round.to_string()) {
        origin.change(&round);
        assert_eq!(text(&latest(&repository, "main"), "app.yaml"), round);
    }
    assert!(dropped.upgrade().is_none());
    assert_eq!(text(&held, "app.yaml"), "held");
    assert_eq!(text(&latest(&repository, "pinned"), "app.yaml"), "one");
    assert_eq!(repository.counts().fetches, 3 + 64);
}

#[test]
fn a_commit_with_a_damaged_object_is_fetched_again() {
    let origin = Origin::new();
    let repository = Client::new().get(origin.url(), &trusting());
    fs::remove_file(origin.object_file("HEAD:app.yaml")).unwrap();
    assert_fails(latest(&repository, "main").tree.read("app.yaml"), "is missing");
    origin.git("hash-object -w app.yaml");
    assert_eq!(text(&latest(&repository, "main"), "app.yaml"), "one");
    assert_eq!(repository.counts().fetches, 2);
}
