//! Runs a plugin natively, for unit tests.

use std::{cell::RefCell, collections::BTreeMap};

use crate::{DirEntry, EntryKind, Host, Level, Metadata, Node, Output, Plugin, path, plugin};

/// A host with files and variables in memory, and no cluster.
#[derive(Debug, Default)]
pub struct MemoryHost {
    files: BTreeMap<String, Vec<u8>>,
    variables: BTreeMap<String, String>,
    logs: RefCell<Vec<(Level, String)>>,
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

    /// Renders the folder `path`, with `params` as a JSON object.
    pub fn render<P: Plugin>(&self, path: &str, params: &str, input: Option<Vec<Node>>) -> Output {
        plugin::run::<P>(path.to_owned(), params, input, self)
    }

    pub fn logs(&self) -> Vec<(Level, String)> {
        self.logs.borrow().clone()
    }

    /// The paths of the files below a folder, from that folder.
    fn below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = path::child(&inside(folder), "");
        self.files.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }
}

/// The real host ends the render here.
fn inside(path: &str) -> String {
    path::join("", path).unwrap_or_else(|| panic!("{path} is outside the repository"))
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

    fn log(&self, level: Level, message: &str) {
        self.logs.borrow_mut().push((level, message.to_owned()));
    }
}
