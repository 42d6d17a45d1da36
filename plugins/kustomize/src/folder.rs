//! What a kustomization may read.

use holdfast_sdk::{EntryKind, Host, Metadata, Origin, path, yaml};

use crate::{Result, fields::Located, read::Source};

/// A kustomization's folder, and the chain of those that included it.
pub struct Folder<'a> {
    pub host: &'a dyn Host,
    /// From the repository's root, with no links in it.
    pub path: String,
    parent: Option<&'a Folder<'a>>,
    /// Files must be in or below this folder.
    restricted: bool,
}

pub enum Found<'a> {
    File(Source),
    Folder(Folder<'a>),
}

impl<'a> Folder<'a> {
    pub fn top(host: &'a dyn Host, path: &str, restricted: bool) -> Result<Self> {
        let found = host.stat(path).filter(|found| found.kind == EntryKind::Directory);
        let path = found.ok_or_else(|| Origin::file(path).error("there is no such folder"))?.real_path;
        Ok(Self { host, path, parent: None, restricted })
    }

    pub fn name(&self) -> &str {
        if self.path.is_empty() { "the repository's root" } else { &self.path }
    }

    pub fn depth(&self) -> usize {
        self.chain().count()
    }

    pub fn has(&self, entry: &str) -> bool {
        path::join(&self.path, entry).is_some_and(|path| self.host.stat(&path).is_some())
    }

    pub fn bytes(&self, entry: &Located) -> Result<Vec<u8>> {
        self.read(entry, &self.find(entry)?)
    }

    pub fn source(&self, entry: &Located) -> Result<Source> {
        self.decode(entry, &self.find(entry)?)
    }

    pub fn folder(&self, entry: &Located) -> Result<Folder<'_>> {
        self.enter(entry, self.find(entry)?)
    }

    pub fn open(&self, entry: &Located) -> Result<Found<'_>> {
        match self.find(entry)? {
            found if found.kind == EntryKind::Directory => self.enter(entry, found).map(Found::Folder),
            found => self.decode(entry, &found).map(Found::File),
        }
    }

    fn chain(&self) -> impl Iterator<Item = &Folder<'a>> {
        std::iter::successors(Some(self), |folder| folder.parent)
    }

    fn find(&self, entry: &Located) -> Result<Metadata> {
        let name = &entry.text;
        if name.is_empty() {
            return Err(entry.error("the path is empty"));
        }
        if is_remote(name) {
            return Err(entry.error("remote bases and files are not supported; copy them into the repository"));
        }
        let path = path::join(&self.path, name);
        let path = path.ok_or_else(|| entry.error(format!("`{name}` is outside the repository")))?;
        self.host.stat(&path).ok_or_else(|| entry.error(format!("there is no {path}{}", self.near(&path))))
    }

    fn near(&self, missing: &str) -> String {
        let (folder, name) = missing.rsplit_once('/').unwrap_or(("", missing));
        let siblings = self.host.list(folder).into_iter().flatten();
        let nearest = siblings.map(|sibling| (strsim::osa_distance(name, &sibling.name), sibling.name)).min();
        nearest
            .filter(|(distance, _)| (1..=2).contains(distance))
            .map_or_else(String::new, |(_, name)| format!("; did you mean `{name}`?"))
    }

    fn read(&self, entry: &Located, found: &Metadata) -> Result<Vec<u8>> {
        let path = &found.real_path;
        if self.restricted && !contains(&self.path, path) {
            return Err(entry.error(format!(
                "{path} is not in or below {}; include a folder with a kustomization, or set the parameter \
                 `loadRestrictor: LoadRestrictionsNone`",
                self.name()
            )));
        }
        let bytes = (found.kind == EntryKind::File).then(|| self.host.read(path)).flatten();
        bytes.ok_or_else(|| entry.error(format!("{path} is a folder, and a file is needed here")))
    }

    fn decode(&self, entry: &Located, found: &Metadata) -> Result<Source> {
        let text = yaml::into_text(&found.real_path, self.read(entry, found)?)?;
        Ok(Source { text, start: Origin::file(&found.real_path) })
    }

    fn enter(&self, entry: &Located, found: Metadata) -> Result<Folder<'_>> {
        let inner = Folder { host: self.host, path: found.real_path, parent: Some(self), restricted: self.restricted };
        if found.kind != EntryKind::Directory {
            return Err(entry.error(format!("{} is a file, and a folder is needed here", inner.path)));
        }
        match self.chain().find(|outer| contains(&inner.path, &outer.path)) {
            Some(outer) if outer.path == inner.path => {
                Err(entry.error(format!("a cycle: {} includes itself", inner.name())))
            }
            Some(outer) => {
                Err(entry.error(format!("a cycle: {} contains {}, which includes it", inner.name(), outer.name())))
            }
            None => Ok(inner),
        }
    }
}

fn contains(folder: &str, path: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_remote(entry: &str) -> bool {
    let first = entry.split('/').next().unwrap_or_default();
    entry.contains("://") || first.eq_ignore_ascii_case("github.com") || (first.contains('@') && first.contains(':'))
}
