//! Revisions mean the same over every transport and protocol.

use std::time::Instant;

use holdfast_source::{Credentials, Repository};

use crate::support::http::trusting;
use crate::support::origin::Origin;
use crate::support::sshd::Sshd;
use crate::support::web::{Behaviour, Web};
use crate::support::{Client, assert_fails, latest, text};

/// Runs a scenario locally, and over https and ssh in both protocols.
fn everywhere(scenario: impl Fn(&Origin, &Repository)) {
    let client = Client::new();
    let origin = Origin::new();
    scenario(&origin, &client.get(origin.url(), &Credentials::default()));
    for old_protocol in [false, true] {
        let origin = Origin::new();
        let web = Web::serve(&origin, Behaviour { old_protocol, ..Behaviour::default() });
        scenario(&origin, &client.get(&web.url, &trusting()));

        let origin = Origin::new();
        let sshd = if old_protocol { Sshd::with_old_protocol() } else { Sshd::start() };
        scenario(&origin, &client.get(&sshd.url(&origin), &sshd.credentials()));
    }
}

#[test]
fn branches_tags_refs_and_commits_resolve() {
    everywhere(|origin, repository| {
        let one = origin.git("rev-parse HEAD");
        origin.git("tag --annotate --message release v1");
        let two = origin.change("two");
        origin.git("tag light");
        origin.git("branch team/feature");
        origin.git("update-ref refs/pull/7/head HEAD");
        let three = origin.change("three");

        let since = Instant::now();
        let cases = [
            (vec!["v1", "refs/tags/v1", &one], &one, "one"),
            (vec![&two, "light", "team/feature", "refs/pull/7/head"], &two, "two"),
            (vec!["", "HEAD", "main", "refs/heads/main"], &three, "three"),
        ];
        for (revisions, commit, content) in cases {
            for revision in revisions {
                let snapshot = repository.snapshot(revision, since).unwrap();
                assert_eq!((&snapshot.commit, text(&snapshot, "app.yaml").as_str()), (commit, content), "{revision}");
            }
        }
    });
}

#[test]
fn a_force_push_with_garbage_collection_and_a_moved_tag_are_followed() {
    everywhere(|origin, repository| {
        origin.git("tag --annotate --message first stable");
        assert_eq!(text(&latest(repository, "stable"), "app.yaml"), "one");
        origin.git("tag --delete stable");
        let rewritten = origin.rewrite("rewritten");
        origin.git("tag --annotate --message second stable");
        for revision in ["main", "stable"] {
            let snapshot = latest(repository, revision);
            assert_eq!((text(&snapshot, "app.yaml"), snapshot.commit), ("rewritten".into(), rewritten.clone()));
        }
    });
}

#[test]
fn a_commit_that_vanished_between_poll_and_fetch_leads_to_a_new_poll() {
    everywhere(|origin, repository| {
        let since = Instant::now();
        assert_fails(repository.snapshot("absent", since), "has no branch, tag or ref \"absent\"");
        let rewritten = origin.rewrite("rewritten");
        assert_eq!(repository.snapshot("main", since).unwrap().commit, rewritten);
    });
}

#[test]
fn a_revision_that_is_unclear_or_no_commit_is_refused() {
    let origin = Origin::new();
    origin.git("tag main");
    origin.git("tag blob HEAD:app.yaml");
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    for repository in [client.get(origin.url(), &trusting()), client.get(&web.url, &trusting())] {
        let snapshot = |revision: &str| repository.snapshot(revision, Instant::now());
        assert_fails(snapshot("main"), "say refs/heads/main or refs/tags/main");
        assert_fails(snapshot(&origin.git("rev-parse --short HEAD")), "give all 40 digits");
        assert_fails(snapshot("blob"), "is a blob, not a commit");
        assert_fails(snapshot(&"1".repeat(40)), "cannot fetch 1111");
        for revision in ["--upload-pack=true", "HEAD~1", "refs/x\n0000/y", "../HEAD"] {
            assert_fails(snapshot(revision), "has no branch, tag or ref");
        }
        assert_eq!(text(&snapshot("refs/heads/main").unwrap(), "app.yaml"), "one");
    }
}

#[test]
fn a_commit_behind_those_already_fetched_is_complete() {
    let origin = Origin::new();
    let old = origin.git("rev-parse HEAD");
    origin.change("two");
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    let repository = client.get(&web.url, &trusting());
    assert_eq!(text(&latest(&repository, "main"), "app.yaml"), "two");
    assert_eq!(text(&latest(&repository, &old), "app.yaml"), "one");
}

#[test]
fn local_repositories_may_be_bare_empty_absent_or_replaced() {
    let (client, origin, none) = (Client::new(), Origin::empty(), Credentials::default());
    assert_fails(client.head(origin.url(), &none), "has no branch, tag or ref \"HEAD\"");
    let bare = origin.parent.path().join("bare.git");
    let url = format!("file://{}", bare.display());
    assert_fails(client.head(&url, &none), "no git repository can be opened there");
    for content in ["one", "two"] {
        origin.change(content);
        origin.git("clone --bare --no-local . ../bare.git");
        assert_eq!(text(&client.head(&url, &none).unwrap(), "app.yaml"), content);
        std::fs::remove_dir_all(&bare).unwrap();
    }
    assert!(client.left_on_disk().is_empty());
}
