use std::time::Instant;

use holdfast_source::{Credentials, Digest};

use crate::support::charts::{Shop, helm, pin};
use crate::support::http::trusting;
use crate::support::origin::Origin;
use crate::support::{Client, assert_fails, latest, run, text};

#[test]
fn a_range_picks_the_version_that_helm_picks() {
    let versions =
        "3.0.0-rc.1 2.1.0 v2.0.0 2.0.0-beta.2 1.10.0+build.5 1.3.0 1.2.9 1.2.3 1.0.0 0.3.0 0.2.5 0.0.4 0.0.3";
    let ranges = [
        "*",
        "1.x",
        "1.2",
        "1",
        "=1.2.3",
        "2.0.0",
        "v1.3.0",
        "1.10.0",
        "~1.2.3",
        "~> 1",
        "~0.0.0",
        "^1.2",
        "^0.2.1",
        "^0.0.3",
        "^0.0",
        "^0",
        ">2",
        ">1.2 <2",
        "<=1.2",
        "<1.2.x",
        ">= 1.0, < 1.3",
        "1.0 - 1.2",
        "!=2.x",
        "<2.1 !=2.0.0",
        "0.x || 1.2.x",
        ">=0.0.0-0",
        ">1.0.0-0 <2.0.0",
        "3.x",
    ];
    let (client, shop, digest) = (Client::new(), Shop::public(), Digest::of(b""));
    let entry =
        |version| format!("  - {{apiVersion: v2, name: app, version: {version}, digest: '{digest}', urls: [x]}}\n");
    shop.write(
        "index.yaml",
        format!("apiVersion: v1\nentries:\n  app:\n{}", versions.split(' ').map(entry).collect::<String>()),
    );
    shop.write("ca.crt", trusting().ca_pem.unwrap());
    run(helm(shop.dir.path()).args(["repo", "add", "shop", &shop.url, "--ca-file", "ca.crt"]), b"");
    for range in ranges {
        let found = run(helm(shop.dir.path()).args(["search", "repo", "-o", "json", "--version", range]), b"");
        let found: serde_json::Value = serde_json::from_str(&found).unwrap();
        let ours = pin(&client.holding(trusting()), &shop.url, range).ok().map(|pin| pin.version);
        assert_eq!(ours.as_deref(), found[0]["version"].as_str(), "{range}");
    }
    assert_fails(pin(&client.holding(trusting()), &shop.url, ">= one"), "is not a range of versions");
}

#[test]
fn a_revision_may_be_a_range_of_tags_but_a_name_comes_first() {
    let origin = Origin::new();
    for tag in ["v1.2.0", "1.10.0", "v2.0.0-rc.1", "nightly"] {
        origin.change(tag);
        origin.git(&format!("tag --annotate --message release {tag}"));
    }
    let repository = Client::new().get(origin.url(), &Credentials::default());
    for (range, expected) in [("1.x", "1.10.0"), ("~1.2", "v1.2.0"), ("*", "1.10.0"), (">=1.0.0-0", "v2.0.0-rc.1")] {
        assert_eq!(text(&latest(&repository, range), "app.yaml"), expected);
    }
    assert_fails(repository.snapshot("^3", Instant::now()), "has no tag in the range");
    assert_fails(repository.snapshot("1.2", Instant::now()), "has no branch, tag or ref");
    origin.git("branch 1.x");
    let branch = latest(&repository, "1.x");
    assert_eq!(text(&branch, "app.yaml"), "nightly");
    assert!(branch.floats && !latest(&repository, &branch.commit).floats);
}
