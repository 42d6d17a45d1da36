//! What a kustomization may read.

use holdfast_sdk::{Diagnostic, EntryKind, Host, Metadata, Origin, Remote, path};

use crate::{
    Result,
    fields::Located,
    read::Source,
    remote::{self, RemoteFolder},
};

/// A kustomization's folder, and the chain of those that included it.
pub struct Folder<'a> {
    pub host: &'a dyn Host,
    /// From the repository's root, or in a fetched folder, with no links in it.
    pub path: String,
    parent: Option<&'a Folder<'a>>,
    /// Files must be in or below this folder.
    restricted: bool,
    /// A URL led here.
    is_clone: bool,
}

pub enum Found<'a> {
    File(Source),
    Folder(Folder<'a>),
}

impl<'a> Folder<'a> {
    pub fn top(host: &'a dyn Host, path: &str, restricted: bool) -> Result<Self> {
        let found = host.stat(path).filter(|found| found.kind == EntryKind::Directory);
        let path = found.ok_or_else(|| Origin::file(path).error("there is no such folder"))?.real_path;
        Ok(Self { host, path, parent: None, restricted, is_clone: false })
    }

    pub fn name(&self) -> &str {
        if self.path.is_empty() { "the repository's root" } else { &self.path }
    }

    pub fn depth(&self) -> usize {
        self.chain().count()
    }

    pub fn has(&self, entry: &str) -> bool {
        self.stat(entry).is_some()
    }

    fn has_file(&self, entry: &str) -> bool {
        self.stat(entry).is_some_and(|found| found.kind == EntryKind::File)
    }

    fn stat(&self, entry: &str) -> Option<Metadata> {
        self.host.stat(&path::join(&self.path, entry)?)
    }

    pub fn bytes(&self, entry: &Located) -> Result<Vec<u8>> {
        self.load(entry).map(|(_, bytes)| bytes)
    }

    pub fn source(&self, entry: &Located) -> Result<Source> {
        self.load(entry).and_then(|(path, bytes)| Source::file(&path, bytes))
    }

    pub fn folder(&self, entry: &Located) -> Result<Folder<'_>> {
        match RemoteFolder::parse(entry) {
            Some(remote) => self.enter_remote(entry, &remote),
            None => self.enter(entry, self.find(entry)?),
        }
    }

    pub fn open(&self, entry: &Located) -> Result<Found<'_>> {
        if remote::is_on_the_web(entry) && remote::looks_like_a_file(entry) {
            return self.source(entry).map(Found::File);
        }
        // Only what has no scheme can be a file's name as well.
        if let Some(remote) = RemoteFolder::parse(entry).filter(|_| entry.contains("://") || !self.has_file(entry)) {
            return self.enter_remote(entry, &remote).map(Found::Folder);
        }
        match self.find(entry)? {
            found if found.kind == EntryKind::Directory => self.enter(entry, found).map(Found::Folder),
            found => Source::file(&found.real_path, self.read(entry, &found)?).map(Found::File),
        }
    }

    /// A file's path and bytes.
    fn load(&self, entry: &Located) -> Result<(String, Vec<u8>)> {
        if remote::is_on_the_web(entry) {
            let path = self.host.fetch(Remote::File { url: entry });
            let bytes = self.host.read(&path).ok_or_else(|| entry.error("the download is not a file"))?;
            return Ok((path, bytes));
        }
        let found = self.find(entry)?;
        self.read(entry, &found).map(|bytes| (found.real_path, bytes))
    }

    fn chain(&self) -> impl Iterator<Item = &Folder<'a>> {
        std::iter::successors(Some(self), |folder| folder.parent)
    }

    /// The chain as far back as the last URL. Kustomize clones anew for each, so only these can contain one another.
    fn checkout(&self) -> impl Iterator<Item = &Folder<'a>> {
        std::iter::successors(Some(self), |folder| folder.parent.filter(|_| !folder.is_clone))
    }

    fn find(&self, entry: &Located) -> Result<Metadata> {
        let name = &entry.text;
        if name.is_empty() {
            return Err(entry.error("the path is empty"));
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
            let is_own = path::root_of(path).is_empty();
            let or_allow = if is_own { ", or set the parameter `loadRestrictor: LoadRestrictionsNone`" } else { "" };
            let name = self.name();
            return Err(entry
                .error(format!("{path} is not in or below {name}; include a folder with a kustomization{or_allow}")));
        }
        let bytes = (found.kind == EntryKind::File).then(|| self.host.read(path)).flatten();
        bytes.ok_or_else(|| entry.error(format!("{path} is a folder, and a file is needed here")))
    }

    fn enter(&self, entry: &Located, found: Metadata) -> Result<Folder<'_>> {
        let inner = self.inner(entry, found)?;
        match self.checkout().find(|outer| contains(&inner.path, &outer.path)) {
            Some(outer) if outer.path == inner.path => Err(inner.includes_itself(entry)),
            Some(outer) => {
                Err(entry.error(format!("a cycle: {} contains {}, which includes it", inner.name(), outer.name())))
            }
            None => Ok(inner),
        }
    }

    fn enter_remote(&self, entry: &Located, remote: &RemoteFolder) -> Result<Folder<'_>> {
        let path = path::clean(remote.path).ok_or_else(|| entry.error("the URL's path leaves its repository"))?;
        let root = self.host.fetch(Remote::Git { url: &remote.url, revision: &remote.revision });
        let found = path::join(&root, &path).and_then(|path| self.host.stat(&path));
        let found = found.ok_or_else(|| entry.error(format!("the repository has no {path}")))?;
        // Someone else's kustomization stays restricted, whatever the Application allows its own.
        let inner = Folder { restricted: true, is_clone: true, ..self.inner(entry, found)? };
        if self.chain().any(|outer| outer.path == inner.path) { Err(inner.includes_itself(entry)) } else { Ok(inner) }
    }

    fn inner(&self, entry: &Located, found: Metadata) -> Result<Folder<'_>> {
        if found.kind != EntryKind::Directory {
            return Err(entry.error(format!("{} is a file, and a folder is needed here", found.real_path)));
        }
        Ok(Folder {
            host: self.host,
            path: found.real_path,
            parent: Some(self),
            restricted: self.restricted,
            is_clone: false,
        })
    }

    fn includes_itself(&self, entry: &Located) -> Diagnostic {
        entry.error(format!("a cycle: {} includes itself", self.name()))
    }
}

fn contains(folder: &str, path: &str) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}
