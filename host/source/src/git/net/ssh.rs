//! Git over the system's `ssh`, with none of the user's configuration, keys or agent.

use std::io::{BufReader, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use gix::protocol::transport::Protocol;
use gix::protocol::transport::client::git::{self, ConnectMode};
use secrecy::{ExposeSecret, SecretString};

use super::Connection;
use super::limits::Budget;
use super::scratch::Scratch;
use crate::Credentials;
use crate::git::error::{Cause, root_cause};

const OPTIONS: [&str; 9] = [
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "UpdateHostKeys=no",
    "PreferredAuthentications=publickey",
    "IdentitiesOnly=yes",
    "IdentityAgent=none",
    // Relative to the scratch folder, whose own path might hold a space or a `%`.
    "IdentityFile=key",
    "SendEnv=GIT_PROTOCOL",
    "LogLevel=ERROR",
];

/// How long a failing `ssh` gets to say why.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub(super) struct Endpoint {
    user: String,
    host: String,
    port: u16,
    path: String,
    private_key: SecretString,
    known_hosts: Option<String>,
}

impl Endpoint {
    pub fn new(url: &gix::Url, credentials: &Credentials) -> Result<Self, &'static str> {
        let user = url.user().or(credentials.username.as_deref()).unwrap_or("git");
        let host = url.host_unbracketed().unwrap_or_default();
        let path = url.path.to_string();
        let is_plain = |word: &str| {
            word.starts_with(|first| first != '-')
                && word.chars().all(|char| char.is_ascii_alphanumeric() || "._-:@+".contains(char))
        };
        if !is_plain(user) || !is_plain(host) || path.starts_with('-') || path.contains(char::is_control) {
            return Err("the user, host or path could be taken for an option or a command");
        }
        Ok(Self {
            user: user.to_owned(),
            host: host.to_owned(),
            port: url.port.unwrap_or(22),
            path,
            private_key: credentials.ssh_private_key.clone().ok_or("ssh needs a private key, and none is given")?,
            known_hosts: credentials.ssh_known_hosts.clone(),
        })
    }

    pub fn talk<T>(
        &self,
        scratch: &Scratch,
        budget: Budget,
        talk: impl FnOnce(Connection) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        // Sockets, because pipes have no time-outs.
        let (stream, its_stream) = UnixStream::pair()?;
        let (errors, its_errors) = UnixStream::pair()?;
        stream.set_read_timeout(Some(budget.timeouts.silence))?;
        stream.set_write_timeout(Some(budget.timeouts.silence))?;
        errors.set_read_timeout(Some(LAST_WORDS))?;
        let spawned = self
            .command(scratch)?
            .stdin(OwnedFd::from(its_stream.try_clone()?))
            .stdout(OwnedFd::from(its_stream))
            .stderr(OwnedFd::from(its_errors))
            .spawn();
        let _ssh = KillOnDrop(spawned.map_err(|error| format!("cannot run ssh: {error}"))?);

        let reader = BufReader::new(budget.limit(stream.try_clone()?));
        let (path, no_host) = (self.path.as_str(), None::<(&str, _)>);
        let connection =
            git::blocking_io::Connection::new(reader, stream, Protocol::V2, path, no_host, ConnectMode::Process, false);
        talk(Box::new(connection)).map_err(|cause| explain(cause, errors))
    }

    fn command(&self, scratch: &Scratch) -> Result<Command, Cause> {
        let mut command = Command::new("ssh");
        command.current_dir(scratch.path()).env("GIT_PROTOCOL", "version=2").args(["-F", "/dev/null", "-T"]);
        command.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        scratch.write_private("key", &unix_lines(self.private_key.expose_secret()))?;
        if let Some(known_hosts) = &self.known_hosts {
            scratch.write_private("known_hosts", &unix_lines(known_hosts))?;
            command.args(["-o", "UserKnownHostsFile=known_hosts", "-o", "GlobalKnownHostsFile=/dev/null"]);
        }
        command.args(["-l", &self.user, "-p", &self.port.to_string(), "--", &self.host]);
        command.arg(format!("git-upload-pack {}", gix::quote::single(self.path.as_str().into())));
        Ok(command)
    }
}

/// `ssh` rejects a key with CRLF or without a final newline, and both are common in a Secret.
fn unix_lines(text: &str) -> Vec<u8> {
    text.trim().lines().flat_map(|line| line.trim().bytes().chain([b'\n'])).collect()
}

/// A refused host or key reaches us as a stream that ends early. The reason is on standard error.
fn explain(cause: Cause, errors: UnixStream) -> Cause {
    let mut said = Vec::new();
    // On a time-out, what came before it is still the best explanation there is.
    let _ = errors.take(4096).read_to_end(&mut said);
    let said = String::from_utf8_lossy(&said);
    let words: Vec<_> = said.split_whitespace().filter(|word| !word.starts_with('@')).collect();
    let cause = root_cause(&*cause);
    match words.join(" ") {
        said if said.is_empty() => cause.into(),
        said if cause.starts_with("timed out") => format!("{cause}; ssh said: {said}").into(),
        said => format!("ssh said: {said}").into(),
    }
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        // Both fail only if it is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
