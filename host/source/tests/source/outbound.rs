//! Only servers that these tests start are connected to. Other addresses go to the classifier, which does no I/O.

use std::net::SocketAddr;
use std::time::Instant;

use holdfast_source::Provenance::{Content, ContentOf, Operator};
use holdfast_source::{Allowance, Credentials, Policy};

use crate::support::charts::Shop;
use crate::support::http::{ok, serve, trusting};
use crate::support::origin::Origin;
use crate::support::sshd::Sshd;
use crate::support::web::{Behaviour, Web};
use crate::support::{Client, assert_fails, authority, text};

const REFUSED: &str = "the outbound policy refuses";

fn permits(allowed: &[&str], host: &str, ip: &str, port: u16) -> bool {
    Policy::new(allowed.iter().map(|text| text.parse().unwrap()))
        .permits(host, SocketAddr::new(ip.parse().unwrap(), port))
}

#[test]
fn local_addresses_are_refused_in_every_form() {
    let local = "127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 169.254.169.254 100.100.100.200 :: ::1 fe80::1 fd00:ec2::254 \
                 ::ffff:127.0.0.1 ::ffff:169.254.0.1 ::127.0.0.1 64:ff9b::169.254.0.1";
    for ip in local.split_whitespace() {
        assert!(!permits(&[], "any.test", ip, 443), "{ip}");
    }
    for ip in ["192.0.2.1", "10.0.0.1", "2001:db8::1", "fd00::1", "::ffff:192.0.2.1", "64:ff9b::192.0.2.1"] {
        assert!(permits(&[], "any.test", ip, 443), "{ip}");
    }
}

#[test]
fn an_allowance_covers_what_it_names_and_no_more() {
    for allowed in ["Git.Test", "git.test:443", "127.0.0.1", "127.0.0.1:443", "127.0.0.0/8"] {
        assert!(permits(&[allowed], "git.test", "::ffff:127.0.0.1", 443), "{allowed}");
    }
    for allowed in ["test", "git.test:444", "127.0.0.2", "127.0.0.1:444", "127.1.0.0/16", "[::1]:443", "::1", "/"] {
        assert!(!permits(&[allowed], "git.test", "127.0.0.1", 443), "{allowed}");
    }
    for malformed in ["", "https://git.test", "git.test:port", "10.0.0.0/99", "*.test"] {
        assert_fails(malformed.parse::<Allowance>(), "is not a host");
    }
}

#[test]
fn what_the_operator_fetched_is_not_there_for_content() {
    let (client, origin, shop, since) = (Client::new(), Origin::new(), Shop::public(), Instant::now());
    let (fetcher, web) = (client.holding(trusting()), Web::serve(&origin, Behaviour::default()));
    let index = format!("{}/index.yaml", shop.url);
    shop.publish("1.0.0");
    let commit = fetcher.git(&web.url, "main", Operator, since).unwrap().commit;
    fetcher.chart(&shop.url, "app", "1.0.0", Operator, since).unwrap().tree(since).unwrap();
    fetcher.file(&index, Operator, since).unwrap();
    shop.requests();

    for revision in ["main", &commit] {
        assert_fails(fetcher.git(&web.url, revision, Content, since), REFUSED);
    }
    assert_fails(fetcher.chart(&shop.url, "app", "1.0.0", Content, since), REFUSED);
    assert_fails(fetcher.chart(&shop.url.replace("https", "oci"), "app", "1.0.0", Content, since), REFUSED);
    assert_fails(fetcher.pull_component(&shop.url.replace("https", "oci"), Content, 9), REFUSED);
    assert_fails(fetcher.file(&index, ContentOf(&web.url), since), REFUSED);
    assert_fails(fetcher.download(&index, Content, 9), REFUSED);
    assert!(shop.requests().is_empty());
    for parent in [&shop.url, &format!("{}/charts", authority(&shop.url))] {
        assert!(fetcher.file(&index, ContentOf(parent), since).is_ok(), "{parent}");
    }
}

#[test]
fn a_name_counts_as_its_address_and_a_redirect_as_its_target() {
    let target = serve("http", |_| ok("inside"));
    let location = format!("Location: {target}");
    let redirector = serve("http", move |_| ("302 Found", location.clone(), Vec::new()));
    let get =
        |client: &Client, url: &str, provenance| client.holding(Credentials::default()).download(url, provenance, 9);
    let client = Client::new().restart(&[&redirector]);
    for host in ["localhost", "[::ffff:127.0.0.1]", "2130706433", "0x7f.1"] {
        assert_fails(get(&client, &target.replace("127.0.0.1", host), Content), REFUSED);
    }
    for provenance in [Content, Operator] {
        assert_fails(get(&client, &redirector, provenance), REFUSED);
    }
    let client = client.restart(&[&redirector, &target]);
    assert_eq!(get(&client, &redirector.replace("127.0.0.1", "localhost"), Content).unwrap(), b"inside");
}

#[test]
fn ssh_is_under_the_policy_and_still_knows_the_host_by_its_name() {
    let (client, origin, sshd) = (Client::new(), Origin::new(), Sshd::start());
    let url = sshd.url(&origin).replace("127.0.0.1", "localhost");
    let ssh_known_hosts = sshd.known_as("host.pub").map(|line| line.replace("127.0.0.1", "localhost"));
    let credentials = Credentials { ssh_known_hosts, ..sshd.credentials() };
    let head = |client: &Client| client.holding(credentials.clone()).git(&url, "", Content, Instant::now());
    assert_fails(head(&client), REFUSED);
    assert_eq!(text(&head(&client.restart(&[&format!("127.0.0.1:{}", sshd.port)])).unwrap(), "app.yaml"), "one");
}

#[test]
fn a_local_repository_must_really_be_in_an_allowed_folder() {
    let (inside, outside) = (Origin::new(), Origin::new());
    inside.link("link", outside.url());
    let fetcher = Client::new().restart(&[inside.parent.path().to_str().unwrap()]).holding(Credentials::default());
    let head = |url: &str, provenance| fetcher.git(url, "", provenance, Instant::now());
    assert_eq!(text(&head(&format!("file://{}", inside.url()), Content).unwrap(), "app.yaml"), "one");
    assert!(head(outside.url(), Operator).is_ok());
    for url in
        [outside.url().to_owned(), format!("{}/link", inside.url()), format!("{}/../..{}", inside.url(), outside.url())]
    {
        assert_fails(head(&url, ContentOf(outside.url())), REFUSED);
    }
}
