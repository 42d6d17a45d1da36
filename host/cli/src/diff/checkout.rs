//! The user's git repository, and which of the Applications' sources it stands for.

use std::{
    collections::{BTreeSet, HashSet},
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

use anyhow::{Context, ensure};
use holdfast_api::Source;
use holdfast_controller::repository_name;
use holdfast_objects::Refusal;
use holdfast_source::redact_url;

use crate::local::{Local, Opened, Subject, root};

/// What a report calls the files as they are now.
pub const WORK_TREE: &str = "work tree";

pub struct Checkout {
    pub root: PathBuf,
    /// Of the repositories that it stands for.
    names: OnceLock<HashSet<String>>,
    refs: OnceLock<HashSet<String>>,
}

/// The checkout at one revision.
pub struct Revision {
    /// A commit's id, or [`WORK_TREE`].
    pub name: String,
    pub opened: Opened,
}

pub fn is_default_branch(revision: &str) -> bool {
    matches!(revision.trim_start_matches("refs/heads/"), "" | "HEAD" | "main" | "master")
}

impl Checkout {
    pub fn new(root: Option<&Path>) -> anyhow::Result<Self> {
        Ok(Self { root: root::of_checkout(root)?, names: OnceLock::new(), refs: OnceLock::new() })
    }

    /// With no revision, the work tree, less what git ignores: no commit would deploy that.
    pub fn at(&self, local: &Local, revision: Option<&str>) -> anyhow::Result<Revision> {
        let Some(revision) = revision else {
            let ignored =
                self.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])?;
            let ignored = ignored.iter().flat_map(|list| list.split_terminator('\0'));
            let ignored = ignored.map(|path| path.trim_end_matches('/').to_owned()).collect();
            return Ok(Revision { name: WORK_TREE.into(), opened: root::open(&self.root, ignored)? });
        };
        let commit =
            self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        let commit = commit.with_context(|| {
            format!("{} has no revision {revision}; in a shallow clone, `git fetch` it first", self.root.display())
        })?;
        let source = Source { repo_url: self.root.display().to_string(), ..Source::default() };
        let opened =
            local.fetch(&Subject::default(), &source, commit.trim()).map_err(|why| anyhow::anyhow!(why.message))?;
        Ok(Revision { name: commit.trim().to_owned(), opened })
    }

    pub fn ignores(&self, path: &str) -> anyhow::Result<bool> {
        Ok(self.git(&["check-ignore", "--quiet", "--", &format!("./{path}")])?.is_some())
    }

    /// Settles which repository this is. A wrong guess would make every diff empty, so doubt is an error.
    pub fn identify<'a>(&self, given: Option<&str>, sources: impl Iterator<Item = &'a Source>) -> anyhow::Result<()> {
        let sources: Vec<_> = sources.filter(|source| !source.is_chart()).collect();
        let remotes = self.git(&["remote", "--verbose"])?.unwrap_or_default();
        let (remotes, root) =
            (remotes.lines().filter_map(|line| line.split_whitespace().nth(1)), self.root.display().to_string());
        let mut ours: HashSet<_> = match given {
            Some(url) => [repository_name(url)].into(),
            None => remotes.chain([root.as_str()]).map(repository_name).collect(),
        };
        // A fork or a mirror has another URL, and the sources' folders.
        let has_folder =
            |source: &&&Source| !matches!(&*source.path, "" | ".") && self.root.join(&source.path).is_dir();
        if !sources.iter().any(|source| ours.contains(&repository_name(&source.repo_url))) && !sources.is_empty() {
            let likely: BTreeSet<_> =
                sources.iter().filter(has_folder).map(|it| repository_name(&it.repo_url)).collect();
            let urls: BTreeSet<_> = sources.iter().map(|source| redact_url(&source.repo_url)).collect();
            ensure!(
                given.is_some() || likely.len() == 1,
                "which repository is this checkout? The Applications name {}. Say which with --repo-url, \
                 or give its own URL there if it is none of them",
                holdfast_plan::some_of(urls, 5)
            );
            ours.extend(likely.into_iter().filter(|_| given.is_none()));
        }
        self.names.get_or_init(|| ours);
        Ok(())
    }

    /// Whether a source's files are the checkout's. Every branch counts as the one that is being compared.
    pub fn is_followed_by(&self, source: &Source) -> bool {
        self.is_repository_of(source) && !self.is_pinned(&source.target_revision)
    }

    /// A source at its own revision: from the checkout's history if that has it, which needs no credentials.
    pub fn fetch(&self, local: &Local, subject: &Subject, source: &Source) -> Result<Opened, Refusal> {
        let revision = &source.target_revision;
        let known = self.is_repository_of(source).then(|| {
            [revision.clone(), format!("origin/{revision}")].iter().find_map(|name| self.at(local, Some(name)).ok())
        });
        known.flatten().map_or_else(|| local.fetch(subject, source, revision), |known| Ok(known.opened))
    }

    fn is_repository_of(&self, source: &Source) -> bool {
        !source.is_chart() && self.names.get().is_some_and(|names| names.contains(&repository_name(&source.repo_url)))
    }

    /// A shallow clone may lack the tags, so what looks like a version or a range counts too, unless it is a branch.
    fn is_pinned(&self, revision: &str) -> bool {
        if is_default_branch(revision) {
            return false;
        }
        let list = || self.git(&["for-each-ref", "--format=%(refname)"]).ok().flatten().unwrap_or_default();
        let refs = self.refs.get_or_init(|| list().lines().map(str::to_owned).collect());
        let is_under = |prefix: &str| refs.contains(&format!("refs/{prefix}/{revision}"));
        let is_version =
            holdfast_versions::Range::parse(revision).is_ok() && !is_under("heads") && !is_under("remotes/origin");
        let is_commit = revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_commit || is_version || revision.starts_with("refs/tags/") || is_under("tags")
    }

    /// Git reads revisions and remotes as its user has configured them. `None` if it fails.
    fn git(&self, args: &[&str]) -> anyhow::Result<Option<String>> {
        let output = Command::new("git").current_dir(&self.root).args(args).output().context("cannot run git")?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned()))
    }
}
