//! The real `sops` and `age`, with keys made for one test.

use std::{
    fs,
    io::Write,
    path::PathBuf,
    process::{Command, Stdio},
};

use holdfast_plugin_sops::Sops;
use holdfast_sdk::{Output, testing::MemoryHost, yaml};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

pub const ONLY_DATA: &[&str] = &["--encrypted-regex", "^(data|stringData)$"];

pub struct Keys {
    folder: TempDir,
    pub recipient: String,
}

fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>, String> {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().expect("sops and age are installed");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() { Ok(output.stdout) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}

impl Keys {
    pub fn new() -> Self {
        let mut keys = Self { folder: TempDir::new().unwrap(), recipient: String::new() };
        keys.recipient = keys.add();
        keys
    }

    /// Makes one more key, and gives its recipient.
    pub fn add(&self) -> String {
        let key = String::from_utf8(run(&mut Command::new("age-keygen"), b"").unwrap()).unwrap();
        fs::write(self.file(), fs::read_to_string(self.file()).unwrap_or_default() + &key).unwrap();
        key.lines().find_map(|line| line.strip_prefix("# public key: ")).unwrap().to_owned()
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("keys.txt")
    }

    pub fn configure(&self, config: &Json) {
        fs::write(self.folder.path().join(".sops.yaml"), config.to_string()).unwrap();
    }

    pub fn sops(&self, arguments: &[&str], name: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
        fs::write(self.folder.path().join(name), content).unwrap();
        let mut sops = Command::new("sops");
        sops.current_dir(&self.folder).env("SOPS_AGE_KEY_FILE", self.file()).args(arguments).arg(name);
        run(&mut sops, b"").unwrap()
    }

    pub fn encrypt(&self, name: &str, content: impl AsRef<[u8]>, options: &[&str]) -> String {
        String::from_utf8(self.sops(&[options, &["--age", &self.recipient, "-e"]].concat(), name, content)).unwrap()
    }

    pub fn decrypt(&self, name: &str, encrypted: &str) -> Vec<u8> {
        self.sops(&["-d"], name, encrypted)
    }

    /// The documents that `sops decrypt` prints, as Kubernetes reads them.
    pub fn expected(&self, name: &str, encrypted: &str) -> Json {
        json!(yaml::parse(name, str::from_utf8(&self.decrypt(name, encrypted)).unwrap()).unwrap())
    }

    pub fn host(&self) -> MemoryHost {
        let file = self.file();
        MemoryHost::default()
            .decrypting(move |wrapped| run(Command::new("age").args(["-d", "-i"]).arg(&file), wrapped).ok())
    }

    /// Renders a folder with one file, as the first stage.
    pub fn render(&self, name: &str, content: &str) -> Result<Json, String> {
        shown(self.host().file(&format!("app/{name}"), content).render::<Sops>("app", "{}", None))
    }
}

pub fn shown(output: Output) -> Result<Json, String> {
    let lines = |faults: Vec<_>| faults.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    output.map(|objects| json!(objects)).map_err(lines)
}

/// The first ciphertext after `key`.
pub fn ciphertext<'a>(encrypted: &'a str, key: &str) -> &'a str {
    let rest = encrypted.split_once(key).unwrap().1;
    let rest = &rest[rest.find("ENC[").unwrap()..];
    &rest[..=rest.find(']').unwrap()]
}
