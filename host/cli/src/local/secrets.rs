//! Secrets for a render on this machine: where they come from, and how they are kept off a terminal.

use std::{env, fs, path::PathBuf, sync::OnceLock, time::Duration};

use holdfast_manifest::{Node, Scalar, Value};
use holdfast_objects::{MASK, Object};
use holdfast_render::Secrets;
use holdfast_secrets::{AgeKeys, Connection, Data, Login, Vault};
use k8s_openapi::{ByteString, api::core::v1::Secret};

/// Stands for every store: Vault as its own CLI finds it, and age keys as sops does.
pub struct Environment {
    /// Those in the Application's file.
    secrets: Vec<Secret>,
    vault: OnceLock<Result<Vault, String>>,
    age: OnceLock<Result<AgeKeys, String>>,
}

impl Environment {
    pub fn new(secrets: &[Secret]) -> Self {
        Self { secrets: secrets.to_vec(), vault: OnceLock::new(), age: OnceLock::new() }
    }

    /// Without them, the user's own Vault and keys answer nothing.
    pub fn with_own_stores(self, is_allowed: bool) -> Self {
        if !is_allowed {
            let why = || "your own Vault and keys are not lent to a tenant's Application".to_owned();
            let _ = (self.vault.set(Err(why())), self.age.set(Err(why())));
        }
        self
    }
}

impl Secrets for Environment {
    fn beside(&self, name: &str) -> Result<Option<Data>, String> {
        let secret = self.secrets.iter().find(|secret| secret.metadata.name.as_deref() == Some(name));
        let text = |(key, bytes): (&String, &ByteString)| Some((key.clone(), str::from_utf8(&bytes.0).ok()?.into()));
        Ok(secret.map(|secret| secret.data.iter().flatten().filter_map(text).collect()))
    }

    fn read(&self, _: &str, path: &str, version: Option<&str>) -> Result<Option<Data>, String> {
        self.vault.get_or_init(vault).as_ref()?.read(path, version)
    }

    fn decrypt(&self, _: &str, ciphertext: &[u8]) -> Result<Option<Vec<u8>>, String> {
        self.age.get_or_init(age_keys).as_ref()?.decrypt(ciphertext)
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn file_in(name: &str) -> Result<Option<String>, String> {
    variable(name).map(|path| fs::read_to_string(path).map_err(|why| format!("cannot read {name}: {why}"))).transpose()
}

fn vault() -> Result<Vault, String> {
    let saved = || fs::read_to_string(env::home_dir()?.join(".vault-token")).ok();
    let token = variable("VAULT_TOKEN").or_else(saved).ok_or("set VAULT_TOKEN, or run `vault login`")?;
    let connection = Connection {
        address: variable("VAULT_ADDR").ok_or("set VAULT_ADDR")?,
        namespace: variable("VAULT_NAMESPACE"),
        ca_pem: file_in("VAULT_CACERT")?.or(variable("VAULT_CACERT_BYTES")),
        timeout: Duration::from_secs(10),
        guard: None,
    };
    Vault::new(connection, Login::Token(token.trim().into()))
}

fn age_keys() -> Result<AgeKeys, String> {
    let config = variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".config")));
    let saved = config.and_then(|config| fs::read_to_string(config.join("sops/age/keys.txt")).ok());
    let texts: Vec<_> =
        [variable("SOPS_AGE_KEY"), file_in("SOPS_AGE_KEY_FILE")?, saved].into_iter().flatten().collect();
    if texts.is_empty() {
        return Err("set SOPS_AGE_KEY_FILE or SOPS_AGE_KEY".to_owned());
    }
    AgeKeys::parse(&texts.join("\n"))
}

/// The object without its secret values. One that lost any gets a kind that no cluster has, so that it cannot be applied.
pub fn masked(object: &Object) -> Node {
    let (original, mut node) = (object.node(), object.node());
    if let Some(redactor) = object.redactor() {
        mask(&mut node, &|text| redactor.covers(text));
    }
    for values in ["data", "stringData"].into_iter().filter(|_| object.id.group_kind() == ("", "Secret")) {
        let entries = node.get_mut(values).and_then(Node::as_map_mut).into_iter().flat_map(|map| &mut map.entries);
        entries.for_each(|entry| entry.value = MASK.into());
    }
    if node != original
        && let Some(map) = node.as_map_mut()
    {
        map.insert("kind", format!("{} (masked; --show-secrets or a pipe gives the values)", object.id.kind));
    }
    node
}

fn mask(node: &mut Node, is_secret: &impl Fn(&str) -> bool) {
    match &mut node.value {
        Value::Scalar(scalar) if is_secret(&scalar.text) => *scalar = Scalar::string(MASK),
        Value::Scalar(_) => {}
        Value::List(items) => items.iter_mut().for_each(|item| mask(item, is_secret)),
        Value::Map(map) => map.entries.iter_mut().for_each(|entry| {
            if is_secret(&entry.key) {
                entry.key = MASK.into();
            }
            mask(&mut entry.value, is_secret);
        }),
    }
}
