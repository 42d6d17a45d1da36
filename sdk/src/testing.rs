//! Runs a plugin natively, for unit tests.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
};

use serde_json::Value;

use crate::{
    Diagnostic, DirEntry, EntryKind, Host, Level, Metadata, Node, Output, Phrases, Plugin, Remote, SecretData, SeedAge,
    path, plugin,
};

type Decrypt = Box<dyn Fn(&[u8]) -> Option<Vec<u8>>>;

type OtherPlugin = Box<dyn Fn(&str, &str, &Value) -> Vec<Node>>;

/// A host with files, variables, secrets and live objects in memory.
#[derive(Default)]
pub struct MemoryHost {
    files: BTreeMap<String, Vec<u8>>,
    variables: BTreeMap<String, String>,
    secrets: BTreeMap<(String, Option<String>), SecretData>,
    decrypt: Option<Decrypt>,
    remotes: BTreeMap<String, String>,
    other_plugin: Option<OtherPlugin>,
    live: Vec<Value>,
    seed: ([u8; 32], SeedAge),
    expiry: Cell<Option<u64>>,
    logs: RefCell<Vec<(Level, String)>>,
    phrases: RefCell<Phrases>,
    is_tainted: Cell<bool>,
}

impl MemoryHost {
    pub fn file(mut self, path: &str, content: impl Into<Vec<u8>>) -> Self {
        self.files.insert(inside(path), content.into());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Puts a JSON object at a path of every store.
    pub fn stored(mut self, path: &str, version: Option<&str>, json: &str) -> Self {
        let data = serde_json::from_str(json).expect("a secret is a JSON object");
        self.secrets.insert((path.to_owned(), version.map(str::to_owned)), data);
        self
    }

    pub fn decrypting(self, decrypt: impl Fn(&[u8]) -> Option<Vec<u8>> + 'static) -> Self {
        Self { decrypt: Some(Box::new(decrypt)), ..self }
    }

    /// Makes a remote stand for a folder that starts with `/`, which [`file`](Self::file) fills.
    pub fn remote(mut self, remote: Remote<'_>, folder: &str) -> Self {
        self.remotes.insert(format!("{remote:?}"), folder.to_owned());
        self
    }

    /// Answers [`Host::render_with`], from the plugin's name, the folder and the parameters.
    pub fn rendering_with(self, render: impl Fn(&str, &str, &Value) -> Vec<Node> + 'static) -> Self {
        Self { other_plugin: Some(Box::new(render)), ..self }
    }

    /// Puts an object into the cluster.
    pub fn live(mut self, object: Value) -> Self {
        self.live.push(object);
        self
    }

    pub fn seeded(self, seed: [u8; 32], age: SeedAge) -> Self {
        Self { seed: (seed, age), ..self }
    }

    /// The earliest time given to [`Host::expires`].
    pub fn expiry(&self) -> Option<u64> {
        self.expiry.get()
    }

    /// Renders the folder `path`, with `params` as a JSON object. Diagnostics are withheld as the real host would.
    pub fn render<P: Plugin>(&self, path: &str, params: &str, input: Option<Vec<Node>>) -> Output {
        self.is_tainted.set(false);
        self.phrases.take();
        let shown = |fault: Diagnostic| {
            if self.is_tainted.get() { Diagnostic::new(self.phrases.borrow().show(&fault.message)) } else { fault }
        };
        plugin::run::<P>(path.to_owned(), params, input, self).map_err(|faults| faults.into_iter().map(shown).collect())
    }

    pub fn logs(&self) -> Vec<(Level, String)> {
        self.logs.borrow().clone()
    }

    fn in_cluster(&self, api_version: &str, kind: &str, namespace: &str) -> impl Iterator<Item = &Value> {
        let is_there = move |object: &Value| namespace.is_empty() || object["metadata"]["namespace"] == namespace;
        self.live
            .iter()
            .filter(move |object| object["apiVersion"] == api_version && object["kind"] == kind && is_there(object))
    }

    fn taint_by(&self, object: &Value) {
        self.is_tainted.set(self.is_tainted.get() || object["kind"] == "Secret");
    }

    /// The paths of the files below a folder, from that folder.
    fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = path::child(&inside(folder), "");
        self.files.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }
}

/// The real host ends the render here.
fn inside(path: &str) -> String {
    path::clean(path).unwrap_or_else(|| panic!("{path} is outside the repository"))
}

impl Host for MemoryHost {
    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.files.get(&inside(path)).cloned()
    }

    fn list(&self, path: &str) -> Option<Vec<DirEntry>> {
        let entries: BTreeMap<_, _> = self
            .below(path)
            .map(|rest| rest.split_once('/').map_or((rest, EntryKind::File), |(name, _)| (name, EntryKind::Directory)))
            .collect();
        (!entries.is_empty())
            .then(|| entries.into_iter().map(|(name, kind)| DirEntry { name: name.into(), kind }).collect())
    }

    fn stat(&self, path: &str) -> Option<Metadata> {
        let real_path = inside(path);
        let is_file = self.files.contains_key(&real_path);
        let kind = if is_file { EntryKind::File } else { self.below(path).next().map(|_| EntryKind::Directory)? };
        Some(Metadata { kind, real_path })
    }

    fn fetch(&self, remote: Remote<'_>) -> String {
        self.remotes.get(&format!("{remote:?}")).unwrap_or_else(|| panic!("{remote:?} cannot be fetched")).clone()
    }

    fn render_with(&self, plugin: &str, path: &str, params: &Value) -> Vec<Node> {
        self.other_plugin.as_ref().unwrap_or_else(|| panic!("there is no plugin {plugin}"))(plugin, path, params)
    }

    fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).or_else(|| self.variables.get(name.strip_prefix("ARGOCD_ENV_")?)).cloned()
    }

    fn variable_names(&self) -> Vec<String> {
        self.variables.keys().cloned().collect()
    }

    fn app_name(&self) -> String {
        self.variable("ARGOCD_APP_NAME").unwrap_or_else(|| "test".to_owned())
    }

    fn namespace(&self) -> Option<String> {
        self.variable("ARGOCD_APP_NAMESPACE")
    }

    fn revision(&self) -> Option<String> {
        self.variable("ARGOCD_APP_REVISION")
    }

    fn kube_version(&self) -> Option<String> {
        self.variable("KUBE_VERSION")
    }

    fn api_versions(&self) -> Option<Vec<String>> {
        self.variable("KUBE_API_VERSIONS").map(|list| list.split(',').map(str::to_owned).collect())
    }

    fn seed(&self) -> [u8; 32] {
        self.is_tainted.set(true);
        self.seed.0
    }

    fn seed_age(&self) -> SeedAge {
        self.seed.1
    }

    fn expires(&self, at: u64) {
        self.expiry.set(Some(self.expiry.get().map_or(at, |earlier| earlier.min(at))));
    }

    fn live_object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        let found = self.in_cluster(api_version, kind, namespace).find(|object| object["metadata"]["name"] == name);
        found.inspect(|object| self.taint_by(object)).cloned()
    }

    fn live_objects(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let mut found: Vec<_> =
            self.in_cluster(api_version, kind, namespace).inspect(|object| self.taint_by(object)).cloned().collect();
        found
            .sort_by_key(|object| ["namespace", "name"].map(|key| object["metadata"][key].as_str().map(str::to_owned)));
        found
    }

    fn log(&self, level: Level, message: &str) {
        self.logs.borrow_mut().push((level, message.to_owned()));
    }

    fn prepare(&self, phrases: &[String]) {
        if !self.is_tainted.get() {
            self.phrases.borrow_mut().extend(phrases.iter().cloned());
        }
    }

    fn secret(&self, _: &str, path: &str, version: Option<&str>) -> Option<SecretData> {
        let found = self.secrets.get(&(path.to_owned(), version.map(str::to_owned)));
        found.inspect(|_| self.is_tainted.set(true)).cloned()
    }

    fn decrypt(&self, _: &str, ciphertext: &[u8]) -> Option<Vec<u8>> {
        self.decrypt.as_ref()?(ciphertext).inspect(|_| self.is_tainted.set(true))
    }
}
