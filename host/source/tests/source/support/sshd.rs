//! The real `sshd`, started for each connection to a loopback port.

use std::fs;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};

use holdfast_source::Credentials;
use tempfile::TempDir;

use super::origin::Origin;
use super::{listen, run, tool};

pub struct Sshd {
    pub port: u16,
    dir: TempDir,
}

impl Sshd {
    pub fn start() -> Self {
        Self::start_with("AcceptEnv GIT_PROTOCOL")
    }

    pub fn with_old_protocol() -> Self {
        Self::start_with("")
    }

    fn start_with(setting: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let home = dir.path().to_owned();
        for name in ["host", "client", "stranger"] {
            run(tool("ssh-keygen", &home).args(["-q", "-t", "ed25519", "-N", "", "-f", name]), b"");
        }
        let compiler = std::env::var("CC").unwrap_or("cc".into());
        let compile = ["-shared", "-fPIC", "-o", "git_account.so", "-x", "c", "-"];
        run(tool(&compiler, &home).args(compile), include_bytes!("git_account.c"));
        let (at, git) = (home.display(), on_path("git-upload-pack"));
        let config = format!(
            "HostKey {at}/host\nAuthorizedKeysFile {at}/client.pub\nStrictModes no\nPermitUserRC no\n\
             SetEnv \"PATH={}\" GIT_CONFIG_NOSYSTEM=1\n{setting}\n",
            git.parent().unwrap().display()
        );
        fs::write(home.join("config"), config).unwrap();

        let port = listen(move |socket| {
            let mut sshd = tool(on_path("sshd").to_str().unwrap(), &home);
            sshd.arg("-i").arg("-f").arg(home.join("config")).arg("-E").arg(home.join("log"));
            sshd.env("LD_PRELOAD", home.join("git_account.so"));
            sshd.stdin(OwnedFd::from(socket.try_clone().unwrap())).stdout(OwnedFd::from(socket)).status().unwrap();
        });
        Self { port, dir }
    }

    pub fn url(&self, origin: &Origin) -> String {
        self.url_of(&origin.path)
    }

    pub fn url_of(&self, path: &Path) -> String {
        format!("ssh://git@127.0.0.1:{}{}", self.port, path.display())
    }

    /// `host`, `client` or `stranger`, with `.pub` for the public half.
    pub fn key(&self, name: &str) -> String {
        fs::read_to_string(self.dir.path().join(name)).unwrap()
    }

    pub fn known_as(&self, public_key: &str) -> Option<String> {
        Some(format!("[127.0.0.1]:{} {}", self.port, self.key(public_key)))
    }

    pub fn credentials(&self) -> Credentials {
        let ssh_private_key = Some(self.key("client").into());
        Credentials { ssh_private_key, ssh_known_hosts: self.known_as("host.pub"), ..Credentials::default() }
    }
}

fn on_path(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).map(|dir| dir.join(program)).find(|path| path.exists()).expect(program)
}
