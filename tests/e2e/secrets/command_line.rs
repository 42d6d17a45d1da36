use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    process::{Command, Output},
    thread,
};

use holdfast_test_support::{Repo, VaultServer, config_map, stdout_of};
use serde_json::{Value, json};

use super::{
    other_stores::{age_key, write_encrypted},
    secret,
};

/// Runs `holdfast render` on the repository through a shell, with nothing of the user's in its environment.
pub fn render(repo: &Repo, flags: &str, on_a_terminal: bool) -> Command {
    let line = format!("'{}' render '{}' {flags}", env!("CARGO_BIN_EXE_holdfast"), repo.url());
    let mut command = Command::new(if on_a_terminal { "script" } else { "sh" });
    command.args(if on_a_terminal { vec!["-qec", &line, "/dev/null"] } else { vec!["-c", &line] });
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", repo.path().join("no-home"));
    command.env("HOLDFAST_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("secrets-cli"));
    command
}

pub fn with_vault<'a>(command: &'a mut Command, vault: &VaultServer) -> &'a mut Command {
    command
        .env("VAULT_ADDR", &vault.address)
        .env("VAULT_TOKEN", VaultServer::ROOT_TOKEN)
        .env("VAULT_CACERT", vault.ca_file())
}

#[track_caller]
fn refusal(output: Output) -> String {
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(3), &b""[..]));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn a_pipe_gets_the_values_and_a_terminal_gets_objects_that_cannot_be_applied() {
    let (repo, vault) = (Repo::default(), VaultServer::start());
    vault.put("db", json!({"password": "hunter2!"}));
    repo.write("a.yaml", config_map("url", "db://<path:secret/data/db#password | sha256sum>"));
    repo.write("b.yaml", secret("db", "<path:secret/data/db#password>")).write("c.yaml", config_map("plain", "public"));
    let run = |flags: &str, on_a_terminal| {
        let text = stdout_of(with_vault(
            &mut render(&repo, &format!("--plugin vault -o json {flags}"), on_a_terminal),
            &vault,
        ));
        serde_json::from_str::<Value>(&text).unwrap()
    };
    let piped = run("", false);
    assert_eq!([&piped[1]["kind"], &piped[1]["stringData"]["password"]], ["Secret", "hunter2!"]);
    assert_eq!(run("--show-secrets", true), piped);

    let shown = run("", true);
    assert_eq!([&shown[0]["data"]["key"], &shown[1]["stringData"]["password"]], ["***"; 2]);
    assert!([0, 1].iter().all(|&at| shown[at]["kind"].as_str().unwrap().contains(" (masked")), "{shown}");
    assert_eq!(shown[2], piped[2]);

    assert!(refusal(render(&repo, "--plugin vault", false).output().unwrap()).contains("set VAULT_TOKEN"));
    let untrusted = with_vault(&mut render(&repo, "--plugin vault", false), &vault).env_remove("VAULT_CACERT").output();
    assert!(refusal(untrusted.unwrap()).contains("certificate"));
    repo.write("b.yaml", secret("db", "<path:secret/db#password>"));
    assert!(
        refusal(with_vault(&mut render(&repo, "--plugin vault", false), &vault).output().unwrap()).contains("`/data/`")
    );
}

/// Only Vault Enterprise has namespaces, so this looks at the request. The answer is a proxy's, not Vault's.
#[test]
fn the_vault_namespace_is_sent_and_a_strangers_404_is_not_an_absent_secret() {
    let (repo, listener) = (Repo::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    repo.write("a.yaml", secret("db", "<path:secret/data/a b#password>"));
    let mut command = render(&repo, "--plugin vault", false);
    command
        .env("VAULT_ADDR", format!("http://{}", listener.local_addr().unwrap()))
        .envs([("VAULT_TOKEN", "t"), ("VAULT_NAMESPACE", "team/a")]);
    let server = thread::spawn(move || {
        let mut connection = listener.accept().unwrap().0;
        let head: Vec<_> =
            BufReader::new(&connection).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        connection.write_all(b"HTTP/1.1 404 Not Found\r\ncontent-length: 4\r\n\r\nnope").unwrap();
        head
    });
    assert!(refusal(command.output().unwrap()).contains("SecretUnavailable"));
    let head = server.join().unwrap();
    assert!(
        head[0].starts_with("GET /v1/secret/data/a%20b ") && head.contains(&"x-vault-namespace: team/a".to_owned()),
        "{head:?}"
    );
}

#[test]
fn age_keys_come_from_the_variables_that_sops_uses() {
    let (repo, (identity, recipient)) = (Repo::default(), age_key());
    write_encrypted(&repo, "db.yaml", &secret("db", "hunter2!"), &recipient);
    assert!(refusal(render(&repo, "--plugin sops", false).output().unwrap()).contains("SOPS_AGE_KEY"));
    let run = |on_a_terminal| {
        stdout_of(render(&repo, "--plugin sops", on_a_terminal).env("SOPS_AGE_KEY", identity.replace('\n', "\r\n")))
    };
    assert_eq!(run(false), secret("db", "hunter2!"));
    assert!(!run(true).contains("hunter2"));
}
