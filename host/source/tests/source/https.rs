use std::io::Write;
use std::time::{Duration, Instant};

use holdfast_source::{Credentials, Remote, Timeouts};

use crate::support::http::{PASSWORD, login, trusting};
use crate::support::origin::Origin;
use crate::support::web::{Behaviour, Web};
use crate::support::{Client, assert_fails, listen, silent_port, text};

fn private(origin: &Origin) -> Web {
    Web::serve(origin, Behaviour { needs_login: true, ..Behaviour::default() })
}

#[test]
fn a_private_authority_is_trusted_only_when_given() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), Web::serve(&origin, Behaviour::default()));
    assert_eq!(text(&client.head(&web.url, &trusting()).unwrap(), "app.yaml"), "one");
    assert_fails(client.head(&web.url, &Credentials::default()), "certificate");
    assert_fails(client.head(&web.url.replace("127.0.0.1", "localhost"), &trusting()), "not valid for name");
    let garbage = Credentials { ca_pem: Some("garbage".into()), ..Credentials::default() };
    assert_fails(client.head(&web.url, &garbage), "the CA bundle is not PEM");
    assert_fails(client.head(&format!("{}-absent", web.url), &trusting()), "404 Not Found");
}

#[test]
fn a_caller_without_the_credentials_cannot_read_what_another_fetched() {
    let origin = Origin::new();
    let (client, web, since) = (Client::new(), private(&origin), Instant::now());
    let commit = client.head(&web.url, &login(PASSWORD)).unwrap().commit;
    for credentials in [trusting(), login("wrong")] {
        for revision in ["main", &commit] {
            assert_fails(client.get(&web.url, &credentials).snapshot(revision, since), "missing or were refused");
        }
    }
}

#[test]
fn a_password_in_the_url_works_and_is_shown_nowhere() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), private(&origin));
    let url = web.url.replace("://", "://deploy:s3cret%2Fp%40ss@");
    // Global, because a subscriber for one thread misses events that other threads reached first.
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_ansi(false);
    subscriber.with_writer(log.reopen().map(std::sync::Mutex::new).unwrap()).init();

    let snapshot = client.head(&url, &trusting()).unwrap();
    let error = client.head(&format!("{url}-absent"), &trusting()).unwrap_err();
    let remote = Remote { url: url.clone(), credentials: login(PASSWORD) };
    let log = String::from_utf8_lossy(&std::fs::read(log.path()).unwrap()).into_owned();
    let fetched = format!("fetched url={} commit={}", web.url.replace("://", "://***@"), snapshot.commit);
    assert_eq!(log.matches(&fetched).count(), 1);
    let shown = format!("{log} {error} {error:?} {remote:?} {:?}", client.get(&url, &trusting()));
    assert!(!shown.contains("s3cret"), "{shown}");
    assert!(client.left_on_disk().is_empty());
}

#[test]
fn credentials_follow_a_redirect_only_within_their_own_host() {
    let origin = Origin::new();
    let (client, home) = (Client::new(), private(&origin));
    let moved = |web: &Web| web.url.replace("/repo", "/moved");
    let redirect = |from: &Web, to: String| from.behaviour.lock().unwrap().moved_to = Some(to);
    redirect(&home, home.url.clone());
    assert_eq!(text(&client.head(&moved(&home), &login(PASSWORD)).unwrap(), "app.yaml"), "one");

    let elsewhere = Web::serve(&origin, Behaviour::default());
    let client = client.restart(&[&elsewhere.url]);
    redirect(&home, moved(&elsewhere));
    redirect(&elsewhere, elsewhere.url.clone());
    origin.change("two");
    assert_eq!(text(&client.head(&moved(&home), &login(PASSWORD)).unwrap(), "app.yaml"), "two");
    assert_eq!(elsewhere.seen.lock().unwrap().logins, 0);

    redirect(&home, Web::serve_in_the_clear(&origin).url);
    assert_fails(client.head(&moved(&home), &login(PASSWORD)), "redirected to a URL that is not https");
    redirect(&home, moved(&home));
    assert_fails(client.head(&moved(&home), &login(PASSWORD)), "redirected too many times");
}

#[test]
fn plain_http_takes_credentials_only_to_loopback() {
    let origin = Origin::new();
    let (client, web) = (Client::new(), Web::serve_in_the_clear(&origin));
    assert_eq!(text(&client.head(&web.url, &Credentials::default()).unwrap(), "app.yaml"), "one");
    assert_eq!(text(&client.head(&web.url, &login(PASSWORD)).unwrap(), "app.yaml"), "one");
    let remote = Remote { url: "http://git.test/repo".into(), credentials: login(PASSWORD) };
    assert_fails(client.sources.repositories().get(&remote), "plain http");
}

/// Begins a list of refs, and leaves the rest to `then`.
fn stalling(then: fn(&mut std::net::TcpStream)) -> String {
    let port = listen(move |mut stream| {
        let request = std::io::BufRead::lines(std::io::BufReader::new(&stream));
        request.map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/x-git-upload-pack-advertisement\r\n\r\n";
        stream.write_all(format!("{head}000eversion 2\n").as_bytes()).unwrap();
        then(&mut stream);
    });
    format!("http://127.0.0.1:{port}/repo")
}

#[test]
fn a_server_that_hangs_or_never_finishes_times_out() {
    let (client, none) = (Client::impatient(), Credentials::default());
    assert_fails(client.head(&format!("https://127.0.0.1:{}/repo", silent_port()), &trusting()), "sent nothing for");
    let hangs = stalling(|stream| drop(std::io::copy(stream, &mut std::io::sink())));
    assert_fails(client.head(&hangs, &none), "sent nothing for");

    let endless = stalling(|stream| while stream.write_all(b"0009more\n").is_ok() {});
    let client = Client::with_timeouts(Timeouts { total: Duration::from_millis(200), ..Timeouts::default() });
    assert_fails(client.head(&endless, &none), "timed out: not done after");
}
