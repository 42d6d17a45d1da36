//! The real `sshd` on the node, serving a repository to its pods.

use std::{
    fs,
    process::{Command, Stdio},
};

use holdfast_api::HOME;
use holdfast_test_support::{Node, Repo, stdout_of};
use serde_json::{Value, json};

const GIT_ACCOUNT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../source/tests/source/support/git_account.c");

/// Returns the Secret that has the repository's URL and keys. The server ends with the node.
pub fn serve(node: &Node, repo: &Repo) -> Value {
    let dir = node.dir().join("sshd");
    fs::create_dir(&dir).unwrap();
    for name in ["host", "client"] {
        stdout_of(Command::new("ssh-keygen").current_dir(&dir).args(["-q", "-t", "ed25519", "-N", "", "-f", name]));
    }
    let compiler = std::env::var("CC").unwrap_or("cc".into());
    stdout_of(Command::new(compiler).current_dir(&dir).args(["-shared", "-fPIC", "-o", "account.so", GIT_ACCOUNT]));
    let (at, address, path) = (dir.display(), Node::ADDRESS, std::env::var("PATH").unwrap());
    let config = format!(
        "ListenAddress {address}\nHostKey {at}/host\nAuthorizedKeysFile {at}/client.pub\nPidFile none\n\
         StrictModes no\nPermitUserRC no\nAcceptEnv GIT_PROTOCOL\nSetEnv \"PATH={path}\" GIT_CONFIG_NOSYSTEM=1\n"
    );
    fs::write(dir.join("config"), config).unwrap();
    // sshd wants to be started by its full path, and goes to the background by itself.
    let start = r#"cd "$0" && LD_PRELOAD=$PWD/account.so "$(command -v sshd)" -f "$PWD/config" -E "$PWD/log""#;
    let started = node.command("sh").args(["-c", start]).arg(&dir).stdin(Stdio::null()).status().unwrap();
    let read = |name| fs::read_to_string(dir.join(name)).unwrap();
    assert!(started.success(), "{}", read("log"));

    json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "git", "namespace": HOME, "labels": {"holdfast.dev/secret-type": "repository"}},
        "stringData": {
            "url": format!("ssh://git@{address}{}", repo.url()),
            "sshPrivateKey": read("client"),
            "sshKnownHosts": format!("{address} {}", read("host.pub")),
        },
    })
}
