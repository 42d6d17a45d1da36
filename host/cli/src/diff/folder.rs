//! Finds the Applications in a file or a folder.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use anyhow::{Context, ensure};
use holdfast_manifest::{Node, into_objects, yaml};
use holdfast_source::{Folder, Kind, SharedTree, Tree};

use super::checkout::Checkout;
use crate::local::{
    declared::{Beside, is_application, namespace_of},
    root,
};

/// An Application's namespace and name.
pub type Key = (String, String);

/// Where `-f` points.
pub struct Place {
    /// Unless it is in the checkout and not ignored, so that each revision has its own.
    outside: Option<SharedTree>,
    path: String,
}

#[derive(Default)]
pub struct Found {
    pub applications: BTreeMap<Key, Node>,
    /// By namespace.
    beside: BTreeMap<String, Beside>,
}

impl Place {
    pub fn of(checkout: &Checkout, file: Option<&Path>) -> anyhow::Result<Self> {
        let Some(file) = file else { return Ok(Self { outside: None, path: String::new() }) };
        if let Ok((_, path)) = root::split(file, Some(&checkout.root))
            && !checkout.ignores(&path)?
        {
            return Ok(Self { outside: None, path });
        }
        let real = file.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
        let (folder, name) = (real.parent().unwrap_or(&real), real.file_name().unwrap_or_default());
        Ok(Self { outside: Some(Arc::new(Folder::open(folder)?)), path: name.to_string_lossy().into_owned() })
    }

    /// `namespace` is for those that name none.
    pub fn search(&self, checkout: &dyn Tree, namespace: &str) -> anyhow::Result<Found> {
        let (tree, mut objects, mut found) =
            (self.outside.as_deref().unwrap_or(checkout), Vec::new(), Found::default());
        collect(tree, &self.path, &mut objects)?;
        let (mut applications, others): (Vec<_>, Vec<_>) = objects.into_iter().partition(is_application);
        // One that names no repository is a patch, if there is another for it to patch.
        let is_partial = |it: &Node| it.at(&["spec", "source", "repoURL"]).or(it.at(&["spec", "sources"])).is_none();
        applications.sort_by_key(is_partial);
        for application in applications {
            let key = key_of(&application, namespace);
            if let Some(other) = found.applications.get(&key) {
                ensure!(
                    *other == application || is_partial(&application),
                    "Application {} is declared at {} and differently at {}; give -f the folder of one cluster",
                    key.1,
                    other.origin,
                    application.origin
                );
            }
            found.applications.entry(key).or_insert(application);
        }
        for (namespace, _) in found.applications.keys() {
            if !found.beside.contains_key(namespace) {
                let is_there = |object: &&Node| object.namespace().is_none_or(|it| it == namespace || it == "argocd");
                // One that is a template or a patch is of no use to an Application.
                let usable = others.iter().filter(is_there).filter(|it| Beside::among([*it].into_iter()).is_ok());
                found.beside.insert(namespace.clone(), Beside::among(usable)?);
            }
        }
        Ok(found)
    }
}

impl Found {
    pub fn beside(&self, (namespace, _): &Key) -> Beside {
        self.beside.get(namespace).cloned().unwrap_or_default()
    }
}

pub fn key_of(application: &Node, namespace: &str) -> Key {
    (namespace_of(application, namespace).to_owned(), application.name().unwrap_or_default().to_owned())
}

fn collect(tree: &dyn Tree, path: &str, objects: &mut Vec<Node>) -> anyhow::Result<()> {
    let Some(entries) = tree.list(path)? else { return read(tree, path, objects) };
    // A chart's files are templates. The Applications that it makes are found when it is rendered.
    if entries.iter().any(|entry| entry.name == "Chart.yaml") {
        return Ok(());
    }
    for entry in entries.iter().filter(|entry| !entry.name.starts_with('.')) {
        let path = if path.is_empty() { entry.name.clone() } else { format!("{path}/{}", entry.name) };
        match entry.kind {
            Kind::Directory => collect(tree, &path, objects)?,
            _ if ![".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end)) => {}
            // A link that leaves the repository is nothing that a commit could deploy.
            Kind::Symlink if tree.stat(&path).is_err() => {}
            Kind::File | Kind::Symlink => read(tree, &path, objects)?,
        }
    }
    Ok(())
}

/// A broken file is an error only if it seems to hold an Application, which would otherwise pass for deleted.
fn read(tree: &dyn Tree, path: &str, objects: &mut Vec<Node>) -> anyhow::Result<()> {
    let Some(file) = tree.read(path)? else { return Ok(()) };
    // Without its zeros, UTF-16 shows enough to be refused by name.
    let text = String::from_utf8_lossy(&file.bytes).replace('\0', "");
    let around = |c: char| c.is_whitespace() || c == '"' || c == '\'';
    let declares = |kind: &str| {
        let kinds = text.split("kind").skip(1).filter_map(|rest| rest.trim_start_matches(around).strip_prefix(':'));
        kinds
            .filter_map(|rest| rest.trim_start_matches(around).strip_prefix(kind))
            .any(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    let has_application = declares("Application") && (text.contains("holdfast.dev/") || text.contains("argoproj.io/"));
    if has_application || declares("ConfigMap") || text.contains("/secret-type") {
        match yaml::decode(path, &file.bytes).and_then(|text| yaml::parse(path, text)).and_then(into_objects) {
            Ok(found) => objects.extend(found),
            Err(fault) => ensure!(!has_application, fault),
        }
    }
    Ok(())
}
