use std::time::Instant;

use holdfast_source::{Credentials, Fetcher, Provenance, Snapshot};

use crate::support::http::{PASSWORD, login, trusting};
use crate::support::origin::Origin;
use crate::support::sshd::Sshd;
use crate::support::web::{Behaviour, Web};
use crate::support::{Client, assert_fails, text};

/// Records `inner`'s head as a submodule.
fn embed(outer: &Origin, path: &str, url: &str, inner: &Origin) {
    outer.git(&format!("config --file .gitmodules submodule.{path}.path {path}"));
    outer.git(&format!("config --file .gitmodules submodule.{path}.url {url}"));
    std::fs::create_dir_all(outer.path.join(path)).unwrap();
    outer.git(&format!("update-index --add --cacheinfo 160000,{},{path}", inner.git("rev-parse HEAD")));
    outer.commit();
}

fn copy_beside(outer: &Origin, name: &str, inner: &Origin) {
    outer.git(&format!("clone --bare {} ../{name}", inner.url()));
}

fn head(fetcher: &Fetcher, url: &str) -> Snapshot {
    fetcher.git(url, "", Provenance::Operator, Instant::now()).unwrap()
}

/// `vendor/lib` is a submodule that has moved on since, and has a submodule of its own.
fn nested() -> Origin {
    let (outer, lib, deep) = (Origin::new(), Origin::new(), Origin::new());
    deep.change("deep");
    lib.write("app.yaml", "recorded");
    lib.link("up", "../../app.yaml");
    embed(&lib, "deep", "../deep.git", &deep);
    embed(&outer, "vendor/lib", "./../group/lib.git", &lib);
    lib.change("later");
    copy_beside(&outer, "group/lib.git", &lib);
    copy_beside(&outer, "group/deep.git", &deep);
    outer
}

#[test]
fn a_submodule_is_fetched_when_entered_at_the_recorded_commit() {
    let (client, outer, sshd) = (Client::new(), nested(), Sshd::start());
    let web = Web::serve(&outer, Behaviour::default());
    let fetches = || web.seen.lock().unwrap().pack_sizes.len();
    let snapshot = head(&client.holding(trusting()), &web.url);
    assert_eq!((snapshot.tree.list("vendor").unwrap().unwrap().len(), fetches()), (1, 1));
    assert_eq!((text(&snapshot, "vendor/lib/app.yaml"), fetches()), ("recorded".into(), 2));
    assert_eq!(text(&snapshot, "vendor/lib/up"), "one");
    assert!(snapshot.tree.read("vendor/lib/absent").unwrap().is_none());
    for snapshot in [
        snapshot,
        head(&client.holding(trusting()), &web.url),
        head(&client.holding(sshd.credentials()), &sshd.url(&outer)),
    ] {
        assert_eq!(text(&snapshot, "vendor/lib/deep/app.yaml"), "deep");
    }
    assert_eq!(fetches(), 3);
}

#[test]
fn a_submodule_gets_only_the_credentials_that_the_lookup_gives_for_its_url() {
    let (client, outer) = (Client::new(), nested());
    let web = Web::serve(&outer, Behaviour { needs_login: true, ..Behaviour::default() });
    assert_eq!(text(&head(&client.holding(login(PASSWORD)), &web.url), "vendor/lib/app.yaml"), "recorded");
    let only_parent = client.sources.fetcher(|url| if url.ends_with("/repo") { login(PASSWORD) } else { trusting() });
    assert_fails(head(&only_parent, &web.url).tree.list("vendor/lib"), "401");
    let with_password = web.url.replace("://", "://deploy:s3cret%2Fp%40ss@");
    assert_fails(head(&client.holding(trusting()), &with_password).tree.list("vendor/lib"), "401");
}

#[test]
fn a_submodule_that_cannot_be_fetched_is_an_error_for_those_who_enter_it() {
    let (client, outer, lib) = (Client::new(), Origin::new(), Origin::new());
    let (web, elsewhere) = (Web::serve(&outer, Behaviour::default()), Web::serve(&lib, Behaviour::default()));
    let cases = [
        ("gone", "../gone", "404"),
        ("high", "../../../lib", "climbs above its host"),
        ("local", lib.url(), "the outbound policy refuses this local path"),
        ("loopback", &elsewhere.url, "the outbound policy refuses the local address"),
        ("undeclared", "../lib", ".gitmodules gives no URL"),
    ];
    cases.iter().for_each(|(path, url, _)| embed(&outer, path, url, &lib));
    outer.git("config --file .gitmodules --remove-section submodule.undeclared");
    outer.commit();
    let snapshot = head(&client.holding(trusting()), &web.url);
    for (path, _, expected) in cases {
        assert_fails(snapshot.tree.list(path), &format!("{path}: is a git submodule that cannot be fetched"));
        assert_fails(snapshot.tree.content_id(&format!("{path}/app.yaml")), expected);
    }
    assert_eq!(text(&snapshot, "app.yaml"), "one");
}

#[test]
fn a_local_submodule_needs_its_folder_allowed() {
    let (client, outer) = (Client::new(), nested());
    assert_fails(head(&client.holding(Credentials::default()), outer.url()).tree.list("vendor/lib"), "outbound policy");
    let client = client.restart(&[outer.parent.path().to_str().unwrap()]);
    assert_eq!(text(&head(&client.holding(Credentials::default()), outer.url()), "vendor/lib/deep/app.yaml"), "deep");
}
