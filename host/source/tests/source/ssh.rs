use holdfast_source::Credentials;

use crate::support::origin::Origin;
use crate::support::sshd::Sshd;
use crate::support::{Client, assert_fails, silent_port, text};

#[test]
fn a_key_works_with_crlf_or_no_final_newline_and_does_not_stay_on_disk() {
    let (client, origin, sshd) = (Client::new(), Origin::new(), Sshd::start());
    let key = sshd.key("client");
    for key in [key.replace('\n', "\r\n"), key.trim_end().to_owned()] {
        let credentials = Credentials { ssh_private_key: Some(key.into()), ..sshd.credentials() };
        assert_eq!(text(&client.head(&sshd.url(&origin), &credentials).unwrap(), "app.yaml"), "one");
        assert!(client.left_on_disk().is_empty());
    }
}

#[test]
fn an_unknown_or_changed_host_key_is_refused() {
    let (client, origin, sshd) = (Client::new(), Origin::new(), Sshd::start());
    for ssh_known_hosts in [None, Some(String::new()), sshd.known_as("stranger.pub")] {
        let credentials = Credentials { ssh_known_hosts, ..sshd.credentials() };
        assert_fails(client.head(&sshd.url(&origin), &credentials), "Host key verification failed");
    }
}

#[test]
fn a_key_that_the_server_does_not_know_is_refused_without_a_prompt() {
    let (client, origin, sshd) = (Client::new(), Origin::new(), Sshd::start());
    let credentials = Credentials { ssh_private_key: Some(sshd.key("stranger").into()), ..sshd.credentials() };
    assert_fails(client.head(&sshd.url(&origin), &credentials), "Permission denied");
    assert!(client.left_on_disk().is_empty());
}

#[test]
fn a_path_reaches_git_and_not_the_shell() {
    let (client, origin, sshd) = (Client::new(), Origin::new(), Sshd::start());
    let odd = origin.parent.path().join("it's;$(true)");
    assert_fails(client.head(&sshd.url_of(&odd), &sshd.credentials()), "does not appear to be a git repository");
    std::fs::rename(&origin.path, &odd).unwrap();
    assert_eq!(text(&client.head(&sshd.url_of(&odd), &sshd.credentials()).unwrap(), "app.yaml"), "one");
}

#[test]
fn a_server_that_hangs_times_out() {
    let credentials = Credentials { ssh_private_key: Some("unused".into()), ..Credentials::default() };
    let url = format!("ssh://git@127.0.0.1:{}/repo", silent_port());
    assert_fails(Client::impatient().head(&url, &credentials), "timed out");
}
