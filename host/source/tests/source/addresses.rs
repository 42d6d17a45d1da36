//! Nothing here opens a connection: a bad address is refused before that.

use holdfast_source::{Credentials, Remote, redact_url};

use crate::support::{Client, assert_fails};

#[test]
fn redaction_hides_whatever_could_be_a_secret_and_nothing_else() {
    for (url, shown) in [
        ("https://me:secret@git.test/repo", "https://***@git.test/repo"),
        ("https://secret@git.test/repo", "https://***@git.test/repo"),
        ("https://me:se/c@r?et@git.test/repo", "https://***@git.test/repo"),
        ("https://git.test/repo?token=secret", "https://git.test/repo?***"),
        ("ssh://me:secret@git.test/repo", "ssh://***@git.test/repo"),
        ("me:secret@git.test:repo", "***@git.test:repo"),
    ] {
        assert_eq!(redact_url(url), shown);
    }
    for url in ["https://git.test:8443/repo", "git@git.test:team/repo", "ssh://git@git.test:22/repo", "/srv/a:b@c"] {
        assert_eq!(redact_url(url), url);
    }
}

#[test]
fn an_address_cannot_carry_options_or_commands_and_its_refusal_shows_no_password() {
    let client = Client::new();
    let credentials = Credentials { ssh_private_key: Some("unused".into()), ..Credentials::default() };
    let get =
        |url: &str| client.sources.repositories().get(&Remote { url: url.into(), credentials: credentials.clone() });
    for url in [
        "",
        "-oProxyCommand=true:repo",
        "ssh://-oProxyCommand=true/repo",
        "ssh://%2Doption@git.test/repo",
        "ssh://git.test$(true)/repo",
        "git@git.test:--help",
        "ext::true",
        "git://git.test/repo",
        "https://git.test/repo\n",
        "https://me:secret@git.test:port/repo",
        "https://me:123/secret@git.test/repo",
        "me:secret@git.test:repo",
    ] {
        let message = get(url).expect_err(url).to_string();
        assert!(message.starts_with("cannot use the repository") && !message.contains("secret"), "{message}");
    }
    for url in ["git@git.test:team/repo.git", "ssh://git@[::1]:2222/~me/repo", "https://me@git.test/a%20b/_git/c"] {
        assert!(get(url).is_ok(), "{url}");
    }
    let keyless = Remote { url: "git@git.test:repo".into(), credentials: Credentials::default() };
    assert_fails(client.sources.repositories().get(&keyless), "ssh needs a private key");
}
