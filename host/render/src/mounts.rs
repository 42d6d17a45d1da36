//! A repository with other trees beside it, each at `/NAME`.

use std::{collections::HashMap, sync::Arc};

use holdfast_source::{ContentId, Entry, File, SharedTree, Stat, Tree, TreeError};
use parking_lot::RwLock;

/// Each source's tree, in which the sources that have a `ref` appear at `/$REF`.
pub fn with_refs(sources: &[(Option<&str>, SharedTree)]) -> Vec<SharedTree> {
    let refs: HashMap<_, _> =
        sources.iter().filter_map(|(name, tree)| Some((format!("/${}", (*name)?), tree.clone()))).collect();
    let mount =
        |root: SharedTree| if refs.is_empty() { root } else { Arc::new(Mounts { root, others: refs.clone().into() }) };
    sources.iter().map(|(_, tree)| mount(tree.clone())).collect()
}

pub(crate) struct Mounts {
    root: SharedTree,
    /// By path, such as `/$values`.
    others: RwLock<HashMap<String, SharedTree>>,
}

impl Mounts {
    pub fn new(root: SharedTree) -> Self {
        Self { root, others: RwLock::default() }
    }

    pub fn add(&self, point: &str, tree: SharedTree) {
        self.others.write().insert(point.to_owned(), tree);
    }

    /// The tree that holds a path, where that tree is, and the path within it.
    fn route<'a>(&self, path: &'a str) -> (SharedTree, &'a str, &'a str) {
        let mounted = || {
            let end = path.strip_prefix('/')?.find('/').map_or(path.len(), |at| at + 1);
            let (point, rest) = path.split_at(end);
            Some((self.others.read().get(point)?.clone(), point, rest.trim_start_matches('/')))
        };
        mounted().unwrap_or_else(|| (self.root.clone(), "", path))
    }
}

impl Tree for Mounts {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        let (tree, _, path) = self.route(path);
        tree.read(path)
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        let (tree, _, path) = self.route(path);
        tree.content_id(path)
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        let (tree, _, path) = self.route(path);
        tree.list(path)
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError> {
        let (tree, point, path) = self.route(path);
        let in_place = |found: Stat| match (point, found.real_path.as_str()) {
            ("", _) => found,
            (_, "") => Stat { real_path: point.to_owned(), ..found },
            (_, inside) => Stat { real_path: format!("{point}/{inside}"), ..found },
        };
        match tree.stat(path) {
            // A plugin may ask whether there is such a `ref`.
            Err(_) if path.strip_prefix("/$").is_some_and(|name| !name.contains('/')) => Ok(None),
            found => Ok(found?.map(in_place)),
        }
    }
}
