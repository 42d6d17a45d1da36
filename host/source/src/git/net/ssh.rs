//! Git over the system's `ssh`, with none of the user's configuration, keys or agent.

use std::io::{BufReader, Read};
use std::net::{IpAddr, TcpStream};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use gix::protocol::transport::Protocol;
use gix::protocol::transport::client::git::{self, ConnectMode};
use secrecy::{ExposeSecret, SecretString};

use super::Connection;
use super::scratch::Scratch;
use crate::Credentials;
use crate::error::{Cause, root_cause};
use crate::git::address::SSH_PORT;
use crate::net::{Budget, Network};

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
    is_trusted: bool,
}

impl Endpoint {
    pub fn new(url: &gix::Url, credentials: &Credentials, is_trusted: bool) -> Result<Self, &'static str> {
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
            port: url.port.unwrap_or(SSH_PORT),
            path,
            private_key: credentials.ssh_private_key.clone().ok_or("ssh needs a private key, and none is given")?,
            known_hosts: credentials.ssh_known_hosts.clone(),
            is_trusted,
        })
    }

    pub fn talk<T>(
        &self,
        network: &Network,
        budget: Budget,
        talk: impl FnOnce(Connection) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let address = if self.is_trusted { None } else { Some(self.permitted_address(network)?) };
        let scratch = Scratch::new(&network.dir)?;
        // Sockets, because pipes have no time-outs.
        let (stream, its_stream) = UnixStream::pair()?;
        let (errors, its_errors) = UnixStream::pair()?;
        stream.set_read_timeout(Some(budget.timeouts.silence))?;
        stream.set_write_timeout(Some(budget.timeouts.silence))?;
        errors.set_read_timeout(Some(LAST_WORDS))?;
        let spawned = self
            .command(&scratch, address)?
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

    /// `ssh` takes one address, so where a name has several, this is the first that answers.
    fn permitted_address(&self, network: &Network) -> Result<IpAddr, Cause> {
        let addresses = network.policy.resolve(&self.host, self.port)?;
        let (last, others) = addresses.split_last().ok_or("the host has no address")?;
        let answers = |address: &&_| TcpStream::connect_timeout(address, network.timeouts.silence).is_ok();
        Ok(others.iter().find(answers).unwrap_or(last).ip())
    }

    fn command(&self, scratch: &Scratch, address: Option<IpAddr>) -> Result<Command, Cause> {
        let mut command = Command::new("ssh");
        command.current_dir(scratch.path()).env("GIT_PROTOCOL", "version=2").args(["-F", "/dev/null", "-T"]);
        command.args(OPTIONS.iter().flat_map(|option| ["-o", option]));
        scratch.write_private("key", &unix_lines(self.private_key.expose_secret()))?;
        if let Some(known_hosts) = &self.known_hosts {
            scratch.write_private("known_hosts", &unix_lines(known_hosts))?;
            command.args(["-o", "UserKnownHostsFile=known_hosts", "-o", "GlobalKnownHostsFile=/dev/null"]);
        }
        // Left to look the name up itself, `ssh` might get an answer that the policy has not seen.
        if let Some(address) = address {
            let (host, port) = (self.host.to_lowercase(), self.port);
            let known_as = if port == SSH_PORT { host } else { format!("[{host}]:{port}") };
            command.args(["-o", &format!("HostName={address}"), "-o", &format!("HostKeyAlias={known_as}")]);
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
