use std::sync::{Arc, Mutex};
use std::time::Instant;

use holdfast_source::Provenance::Operator;
use holdfast_source::{Digest, FilePin};

use crate::support::charts::Shop;
use crate::support::http::{PASSWORD, empty, login, serve, trusting};
use crate::support::{Client, assert_fails};

#[test]
fn a_file_is_polled_once_for_all_and_pinned_to_its_digest() {
    let (client, shop, since) = (Client::new(), Shop::private(), Instant::now());
    let (fetcher, url) = (client.holding(login(PASSWORD)), format!("{}/all.yaml", shop.url));
    shop.write("all.yaml", "one");
    let one = fetcher.file(&url, Operator, since).unwrap();
    assert_eq!(fetcher.file(&url, Operator, Instant::now()).unwrap().digest, Digest::of(b"one"));
    shop.write("all.yaml", "two");
    assert_eq!(fetcher.file(&url, Operator, since).unwrap().digest, one.digest);
    assert_eq!(shop.requests(), ["200 /charts/all.yaml", "304 /charts/all.yaml"]);
    assert_eq!(fetcher.file(&url, Operator, Instant::now()).unwrap().digest, Digest::of(b"two"));
    assert_eq!(one.tree.read(FilePin::PATH).unwrap().unwrap().bytes, b"one");
    assert_fails(client.holding(trusting()).file(&url, Operator, since), "401");
}

#[test]
fn a_date_is_relied_on_only_once_its_second_has_passed() {
    let now = Arc::new(Mutex::new(0));
    let clock = now.clone();
    let url = serve("http", move |request| {
        let date = |second| format!("Mon, 01 Jan 2024 00:00:0{second} GMT");
        let now = *clock.lock().unwrap();
        match request.header("if-modified-since") {
            "" => ("200 OK", format!("Last-Modified: {}\r\nDate: {}", date(0), date(now)), vec![now]),
            _ => empty("304 Not Modified"),
        }
    });
    let client = Client::new();
    for (second, expected) in [(0, 0), (1, 1), (2, 1)] {
        *now.lock().unwrap() = second;
        assert_eq!(
            client.holding(trusting()).file(&url, Operator, Instant::now()).unwrap().digest,
            Digest::of(&[expected])
        );
    }
}

#[test]
fn a_download_is_limited_in_size_and_needs_https() {
    let (client, shop) = (Client::new(), Shop::public());
    let (fetcher, url) = (client.holding(trusting()), format!("{}/plugin.wasm", shop.url));
    shop.write("plugin.wasm", "12345");
    assert_eq!(fetcher.download(&url, Operator, 5).unwrap(), b"12345");
    assert_fails(fetcher.download(&url, Operator, 4), "sent over 4 bytes");
    assert_fails(fetcher.download("http://files.test/plugin.wasm", Operator, 5), "must be https");
    assert_fails(fetcher.download(&format!("{url}-absent?signature=secret"), Operator, 5), "-absent?***: the server");
}

#[test]
fn a_url_cannot_borrow_the_credentials_of_a_folder_that_it_climbs_out_of() {
    let (client, url) = (
        Client::new(),
        serve("http", |request| empty(if request.is_logged_in() { "200 OK" } else { "403 Forbidden" })),
    );
    let team = format!("{url}/team/");
    let fetcher = client.sources.fetcher(move |url| if url.starts_with(&team) { login(PASSWORD) } else { trusting() });
    assert!(fetcher.download(&format!("{url}/team/file"), Operator, 9).is_ok());
    for climb in ["..", "%2E%2e", ".\t."] {
        assert_fails(fetcher.download(&format!("{url}/team/{climb}/other"), Operator, 9), "403");
    }
}
