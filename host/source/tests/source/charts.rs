use std::fs;
use std::time::Instant;

use holdfast_source::{Digest, Kind, Provenance};

use crate::support::charts::{Shop, pin, values};
use crate::support::http::{PASSWORD, login, trusting};
use crate::support::{Client, assert_fails};

const INDEX: &str = "200 /charts/index.yaml";
const UNCHANGED: &str = "304 /charts/index.yaml";
const ARCHIVE: &str = "200 /charts/app-1.0.0.tgz";

#[test]
fn an_exact_version_is_asked_for_once_and_a_range_follows_the_index() {
    let (client, shop) = (Client::new(), Shop::public());
    let (fetcher, archive) = (client.holding(trusting()), shop.publish("1.0.0"));
    let exact = pin(&fetcher, &shop.url, "1.0.0").unwrap();
    assert_eq!((exact.digest, exact.floats), (Digest::of(&fs::read(archive).unwrap()), false));
    let tree = exact.tree(Instant::now()).unwrap();
    let names: Vec<_> = tree.list("").unwrap().unwrap().into_iter().map(|entry| entry.name).collect();
    assert_eq!(names, ["Chart.yaml", "templates", "values.yaml"]);
    assert_eq!(tree.stat("templates/../templates").unwrap().unwrap().kind, Kind::Directory);
    assert_eq!(tree.content_id("values.yaml").unwrap(), Some(tree.read("values.yaml").unwrap().unwrap().id));
    assert_fails(tree.read("../app/Chart.yaml"), "leaves the root");
    assert_eq!(values(&fetcher, &format!("{}/", shop.url), "1.0.0").unwrap(), "is: 1.0.0");
    assert_eq!(shop.requests(), [INDEX, ARCHIVE]);

    assert!(pin(&fetcher, &shop.url, "1.x").unwrap().floats);
    assert_eq!(shop.requests(), [UNCHANGED]);
    shop.publish("1.1.0");
    assert_eq!(values(&fetcher, &shop.url, "1.x").unwrap(), "is: 1.1.0");
    assert_fails(pin(&fetcher, &shop.url, "2.x"), "no version of the chart fits");
    assert_fails(fetcher.chart(&shop.url, "other", "", Provenance::Operator, Instant::now()), "no chart of that name");
}

#[test]
fn many_callers_share_one_poll_and_one_download_and_their_failures() {
    let (client, shop) = (Client::new(), Shop::public());
    let (fetcher, archive) = (client.holding(trusting()), shop.publish("1.0.0"));
    let round = || {
        let since = Instant::now();
        let open = |version| fetcher.chart(&shop.url, "app", version, Provenance::Operator, since)?.tree(since);
        std::thread::scope(|scope| {
            let callers =
                ["1.0.0", "^1", "*", ""].repeat(4).into_iter().map(|version| scope.spawn(move || open(version)));
            callers.collect::<Vec<_>>().into_iter().filter_map(|caller| caller.join().unwrap().ok()).count()
        })
    };
    let away = shop.dir.path().join("away");
    fs::rename(&archive, &away).unwrap();
    assert_eq!(round(), 0);
    assert_eq!(shop.requests(), [INDEX, "404 /charts/app-1.0.0.tgz"]);
    fs::rename(&away, &archive).unwrap();
    assert_eq!(round(), 16);
    assert_eq!(shop.requests(), [UNCHANGED, ARCHIVE]);
}

#[test]
fn the_next_process_downloads_nothing_unless_the_cache_is_damaged() {
    let (mut client, shop) = (Client::new(), Shop::public());
    shop.publish("1.0.0");
    for (damages, expected) in [(false, &[INDEX, ARCHIVE][..]), (true, &[UNCHANGED]), (false, &[INDEX, ARCHIVE])] {
        assert_eq!(values(&client.holding(trusting()), &shop.url, "1.0.0").unwrap(), "is: 1.0.0");
        assert_eq!(shop.requests(), expected);
        for file in fs::read_dir(client.dir.path().join("downloads")).unwrap().flatten().filter(|_| damages) {
            let mut bytes = fs::read(file.path()).unwrap();
            bytes[60] ^= 1;
            fs::write(file.path(), bytes).unwrap();
        }
        client = client.restart(&[]);
    }
}

#[test]
fn an_archive_must_have_the_digest_that_the_index_gives() {
    let (client, shop) = (Client::new(), Shop::public());
    let fetcher = client.holding(trusting());
    let (one, two) = (shop.publish("1.0.0"), shop.publish("2.0.0"));
    fs::copy(two, one).unwrap();
    assert_fails(values(&fetcher, &shop.url, "1.0.0"), "the digest should be sha256:");
    shop.list_by_hand("app-1.0.0.tgz");
    assert_eq!(values(&fetcher, &shop.url, "1.0.0").unwrap(), "is: 2.0.0");
}

#[test]
fn a_private_chart_cannot_be_read_without_its_credentials_even_by_its_digest() {
    let (client, private, public) = (Client::new(), Shop::private(), Shop::public());
    private.publish("1.0.0");
    assert_eq!(values(&client.holding(login(PASSWORD)), &private.url, "1.0.0").unwrap(), "is: 1.0.0");
    for credentials in [trusting(), login("wrong")] {
        assert_fails(values(&client.holding(credentials), &private.url, "1.0.0"), "missing or were refused");
    }
    public.write("index.yaml", fs::read(private.dir.path().join("index.yaml")).unwrap());
    assert_fails(values(&client.holding(trusting()), &public.url, "1.0.0"), "404");
}

#[test]
fn an_archive_on_another_host_is_under_the_policy_and_gets_no_credentials() {
    let (client, home, mirror) = (Client::new(), Shop::private(), Shop::public());
    mirror.write("app-1.0.0.tgz", fs::read(home.publish("1.0.0")).unwrap());
    home.index(&["--json", "--url", &mirror.url]);
    assert_fails(values(&client.holding(login(PASSWORD)), &home.url, "1.0.0"), "outbound policy refuses");
    let client = client.restart(&[&mirror.url]);
    assert_eq!(values(&client.holding(login(PASSWORD)), &home.url, "1.0.0").unwrap(), "is: 1.0.0");
    assert_eq!(mirror.requests(), [ARCHIVE]);
    let client = client.restart(&[]);
    assert_fails(values(&client.holding(login(PASSWORD)), &home.url, "1.0.0"), "outbound policy refuses");

    home.list_by_hand(&format!("file://{}/app-1.0.0.tgz", home.dir.path().display()));
    assert_fails(values(&client.holding(login(PASSWORD)), &home.url, "*"), "neither https nor http");
}

#[test]
fn odd_entries_are_passed_over_and_a_page_that_is_no_index_is_refused() {
    let (client, shop) = (Client::new(), Shop::public());
    let (fetcher, digest) = (client.holding(trusting()), Digest::of(b""));
    let odd = "- null\n  - {version: 3.0.0, urls: []}\n  - {version: [4], urls: [x]}\n  - {version: latest, urls: [x]}";
    let good = format!("- {{appVersion: &v 1.10, version: *v, digest: '{digest}', urls: [x]}}");
    shop.write("index.yaml", format!("# made by hand\nentries:\n  none:\n  app:\n  {odd}\n  {good}\n"));
    assert_eq!(pin(&fetcher, &shop.url, "").unwrap().version, "1.10");
    for page in ["<html>Sign in</html>", "", "entries: {app: [{version: 1"] {
        shop.write("index.yaml", page);
        assert_fails(pin(&fetcher, &shop.url, ""), "is not a chart index");
    }
}
