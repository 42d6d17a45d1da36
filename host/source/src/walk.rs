//! Follows a path one name at a time. Git trees and folders both go through here, so they cannot disagree.

use crate::{Kind, Stat, TreeError};

/// As on Linux.
const MAX_LINKS: usize = 40;

pub(crate) enum Node<Id> {
    File(Id),
    Directory(Id),
    Link(Vec<u8>),
}

pub(crate) trait Nodes {
    /// What the implementation needs, besides the path, to find a node again.
    type Id: Copy;

    fn root(&self) -> Self::Id;

    /// Looks in one directory, without following a link. `path` is the child's, and has no links in it.
    fn child(&self, parent: Self::Id, path: &str) -> Result<Option<Node<Self::Id>>, TreeError>;
}

pub(crate) struct Found<Id> {
    pub id: Id,
    pub kind: Kind,
    pub real_path: String,
}

impl<Id> From<Found<Id>> for Stat {
    fn from(found: Found<Id>) -> Self {
        Self { kind: found.kind, real_path: found.real_path }
    }
}

/// Git's own folder can hold credentials, and is in no commit. Some file systems ignore case.
pub(crate) fn is_hidden(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b".git")
}

/// The parent's path and the name.
pub(crate) fn split(real_path: &str) -> (&str, &str) {
    real_path.rsplit_once('/').unwrap_or(("", real_path))
}

pub(crate) fn find_kind<N: Nodes>(nodes: &N, path: &str, kind: Kind) -> Result<Option<Found<N::Id>>, TreeError> {
    Ok(find(nodes, path)?.filter(|found| found.kind == kind))
}

pub(crate) fn find<N: Nodes>(nodes: &N, path: &str) -> Result<Option<Found<N::Id>>, TreeError> {
    let mut walk = Walk { nodes, asked: path, real_path: String::new(), trail: Vec::new(), links: 0 };
    walk.follow(path, None)?;
    Ok(walk.here().map(|(kind, id)| Found { id, kind, real_path: walk.real_path }))
}

struct Walk<'a, N: Nodes> {
    nodes: &'a N,
    asked: &'a str,
    real_path: String,
    /// What each name of `real_path` is; `None` where nothing is there.
    trail: Vec<Option<(Kind, N::Id)>>,
    links: usize,
}

impl<N: Nodes> Walk<'_, N> {
    fn here(&self) -> Option<(Kind, N::Id)> {
        self.trail.last().copied().unwrap_or(Some((Kind::Directory, self.nodes.root())))
    }

    /// `link` is the link whose target `path` is. As in a URL, `..` undoes a name that leads nowhere,
    /// so a path that climbs out is an error whether or not the folders on its way exist.
    fn follow(&mut self, path: &str, link: Option<&str>) -> Result<(), TreeError> {
        if path.starts_with('/') {
            return Err(self.leaves_root(link));
        }
        for name in path.split('/') {
            match name {
                "" | "." => {}
                ".." if self.trail.is_empty() => return Err(self.leaves_root(link)),
                ".." => self.leave(),
                name => self.enter(name)?,
            }
        }
        Ok(())
    }

    fn enter(&mut self, name: &str) -> Result<(), TreeError> {
        let parent = self.here();
        if !self.real_path.is_empty() {
            self.real_path.push('/');
        }
        self.real_path.push_str(name);
        let child = match parent {
            Some((Kind::Directory, parent)) if !is_hidden(name.as_bytes()) && !name.contains('\0') => {
                self.nodes.child(parent, &self.real_path)?
            }
            _ => None,
        };
        self.trail.push(match child {
            Some(Node::File(id)) => Some((Kind::File, id)),
            Some(Node::Directory(id)) => Some((Kind::Directory, id)),
            Some(Node::Link(target)) if !target.is_empty() => return self.follow_link(&target),
            Some(Node::Link(_)) | None => None,
        });
        Ok(())
    }

    fn follow_link(&mut self, target: &[u8]) -> Result<(), TreeError> {
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(TreeError::LinkLoop { path: self.asked.to_owned() });
        }
        let link = self.real_path.clone();
        let target = str::from_utf8(target).map_err(|_| TreeError::non_utf8(&link, target))?;
        self.real_path.truncate(split(&link).0.len());
        self.follow(target, Some(&link))
    }

    fn leave(&mut self) {
        self.trail.pop();
        self.real_path.truncate(split(&self.real_path).0.len());
    }

    fn leaves_root(&self, link: Option<&str>) -> TreeError {
        let path = self.asked.to_owned();
        match link {
            Some(link) => TreeError::LinkLeavesRoot { path, link: link.to_owned() },
            None => TreeError::LeavesRoot { path },
        }
    }
}
