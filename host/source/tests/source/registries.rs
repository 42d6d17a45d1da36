use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use holdfast_source::Provenance::Operator;
use holdfast_source::{Component, Credentials, Digest};
use serde_json::{Value, json};

use crate::support::charts::{Shop, pin, values};
use crate::support::http::{PASSWORD, Reply, Request, empty, login, ok, serve, trusting};
use crate::support::registry::Registry;
use crate::support::{Client, assert_fails, authority};

const WASM: &[u8] = b"\0asm\x0d\0\x01\0";

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn charts_that_helm_pushed_are_found_by_version_range_and_digest() {
    let (client, registry) = (Client::new(), Registry::open());
    let (fetcher, bare) = (client.holding(Credentials::default()), format!("{}/team", registry.host));
    let url = format!("oci://{bare}");
    registry.helm_push("team", "1.0.0");
    assert_eq!(values(&fetcher, &bare, "^1").unwrap(), "is: 1.0.0");
    registry.helm_push("team", "1.1.0+build.5");
    for version in ["^1", "", "1.1.0", "1.1.0+build.5"] {
        assert_eq!(values(&fetcher, &url, version).unwrap(), "is: 1.1.0+build.5");
    }
    assert_eq!(values(&fetcher, &url, &registry.oras(&format!("resolve {bare}/app:1.0.0"))).unwrap(), "is: 1.0.0");
    assert_fails(pin(&fetcher, &url, "2.0.0"), "no version of the chart fits");
    assert_fails(fetcher.pull_component(&format!("{url}/app:1.0.0"), Operator, 9), "0 layers of type application/wasm");

    let shop = Shop::public();
    shop.list_by_hand(&format!("{url}/app:1.0.0"));
    assert_fails(values(&client.holding(trusting()), &shop.url, "1.0.0"), "outbound policy refuses");
    assert_eq!(values(&Client::new().restart(&[&url]).holding(trusting()), &shop.url, "1.0.0").unwrap(), "is: 1.0.0");

    let exact = pin(&fetcher, &url, "1.0.0").unwrap();
    assert_eq!(exact.digest, Digest::of(&fs::read(registry.dir.path().join("app-1.0.0.tgz")).unwrap()));
    drop(registry);
    assert_eq!(values(&fetcher, &url, "1.0.0").unwrap(), "is: 1.0.0");
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn a_registry_may_want_a_password_or_a_token() {
    for registry in [Registry::with_passwords(), Registry::with_tokens()] {
        let client = Client::new().restart(&[if registry.realm.is_empty() { "unused.test" } else { &registry.realm }]);
        let (private, public) = (format!("{}/team", registry.host), format!("{}/public", registry.host));
        registry.helm_push("team", "1.0.0");
        // As in Argo CD, whose Secrets name a registry without a scheme.
        let known_as = private.clone();
        let fetcher = client.sources.fetcher(move |url| if url == known_as { login(PASSWORD) } else { <_>::default() });
        assert_eq!(values(&fetcher, &format!("oci://{private}"), "1.x").unwrap(), "is: 1.0.0");
        for credentials in [trusting(), login("wrong")] {
            assert_fails(values(&client.holding(credentials), &private, "1.0.0"), "missing or were refused");
        }
        if !registry.realm.is_empty() {
            registry.helm_push("public", "2.0.0");
            assert_eq!(values(&client.holding(trusting()), &public, "*").unwrap(), "is: 2.0.0");
            assert_fails(values(&Client::new().holding(trusting()), &public, "*"), "outbound policy refuses");
        }
    }
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn components_pass_between_us_and_oras() {
    let registry = Registry::with_tokens();
    let (client, name) = (Client::new().restart(&[&registry.realm]), format!("{}/public/plugin", registry.host));
    let fetcher = client.holding(login(PASSWORD));
    let component = Component { bytes: WASM, imports: &["a:b/source".into()], exports: &["render".into()] };
    assert_fails(
        client.holding(trusting()).push_component(&format!("{name}:v1"), component),
        "missing or were refused",
    );
    let digest = fetcher.push_component(&format!("oci://{name}:v1"), component).unwrap();

    assert_eq!(registry.oras(&format!("resolve {name}:v1")), digest.to_string());
    let fetch = |what| serde_json::from_str::<Value>(&registry.oras(&format!("manifest {what} {name}:v1"))).unwrap();
    let (manifest, config) = (fetch("fetch"), fetch("fetch-config"));
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(
        manifest["layers"],
        json!([{"mediaType": "application/wasm", "digest": config["layerDigests"][0], "size": 8}])
    );
    assert_eq!(config["component"], json!({"imports": ["a:b/source"], "exports": ["render"]}));

    fs::write(registry.dir.path().join("other.wasm"), "other").unwrap();
    registry.oras(&format!("push {name}:v1 other.wasm:application/wasm"));
    assert_eq!(fetcher.pull_component(&format!("{name}:v1"), Operator, 8).unwrap().bytes, b"other");
    let pinned = fetcher.pull_component(&format!("{name}:v1@{digest}"), Operator, 8).unwrap();
    assert_eq!((pinned.bytes.as_slice(), pinned.digest), (WASM, digest));
    assert_fails(fetcher.pull_component(&format!("{name}@{digest}"), Operator, 7), "sent over 7 bytes");
    assert_fails(fetcher.pull_component(&name, Operator, 8), "no such tag");
}

/// For what the real registry never does. `answer` is given the path below the repository `app`.
fn imitation(answer: impl Fn(&str, &Request) -> Reply + Send + Sync + 'static) -> String {
    authority(&serve("https", move |request| answer(request.target.trim_start_matches("/v2/app/"), request))).to_owned()
}

fn manifest(media_type: &str) -> Reply {
    ok(json!({"layers": [{"mediaType": media_type, "digest": Digest::of(WASM).to_string()}]}).to_string())
}

#[test]
fn tags_are_read_page_by_page_and_once_for_all_callers() {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let host = imitation(move |path, _| {
        log.lock().unwrap().push(path.to_owned());
        match path {
            "tags/list" => {
                ("200 OK", r#"Link: </v2/app/tags/list?last=a>; rel="next""#.into(), br#"{"tags":["1.0.0"]}"#.into())
            }
            "tags/list?last=a" => ok(r#"{"tags":["latest","1.2.0_b"]}"#),
            _ => manifest("application/vnd.cncf.helm.chart.content.v1.tar+gzip"),
        }
    });
    let (client, since) = (Client::new(), Instant::now());
    for range in ["1.x", "^1.1", "1.x"] {
        assert_eq!(client.holding(trusting()).chart(&host, "app", range, Operator, since).unwrap().version, "1.2.0+b");
    }
    assert_eq!(*asked.lock().unwrap(), ["tags/list", "tags/list?last=a", "manifests/1.2.0_b"]);
}

#[test]
fn manifests_and_blobs_must_match_their_digests() {
    let host = imitation(|path, _| if path.starts_with("blobs/") { ok("other") } else { manifest("application/wasm") });
    let fetcher = Client::new().holding(trusting());
    let wrong = Digest::of(b"");
    assert_fails(fetcher.pull_component(&format!("{host}/app@{wrong}"), Operator, 9), &format!("should be {wrong}"));
    assert_fails(
        fetcher.pull_component(&format!("{host}/app"), Operator, 9),
        &format!("should be {}", Digest::of(WASM)),
    );
    assert_fails(fetcher.pull_component(&format!("{host}/../app"), Operator, 9), "oci://host/path");
}

#[test]
fn credentials_go_neither_to_a_plain_realm_nor_to_where_a_blob_is_kept() {
    let stranger = |request: &Request| {
        if request.header("authorization").is_empty() { ok(WASM) } else { empty("400 Bad Request") }
    };
    let (plain, storage) = (serve("http", stranger), serve("https", stranger));
    let fetcher = Client::new().restart(&[&plain, &storage]).holding(login(PASSWORD));
    let host = imitation(move |path, request| match path {
        "manifests/plain" => ("401 Unauthorized", format!("WWW-Authenticate: Bearer realm=\"{plain}\""), Vec::new()),
        _ if !request.is_logged_in() => ("401 Unauthorized", "WWW-Authenticate: Basic realm=\"x\"".into(), Vec::new()),
        "manifests/latest" => manifest("application/wasm"),
        _ => ("307 Temporary Redirect", format!("Location: {storage}"), Vec::new()),
    });
    assert_fails(fetcher.pull_component(&format!("{host}/app:plain"), Operator, 9), "realm is not https");
    assert_eq!(fetcher.pull_component(&format!("{host}/app"), Operator, 9).unwrap().bytes, WASM);
}
