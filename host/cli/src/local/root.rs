//! Decides what counts as the repository.

use std::{
    collections::HashSet,
    env,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use anyhow::Context;
use holdfast_source::{Folder, Remote, Repositories};

use super::Opened;

/// The root, and the path from it to `dir`.
pub fn split(dir: &Path, root: Option<&Path>) -> anyhow::Result<(PathBuf, String)> {
    let (existing, missing) = resolve(dir)?;
    let root = match root {
        Some(root) => given(root)?,
        None => {
            let here = || env::current_dir().ok().filter(|here| existing.starts_with(here));
            let fallback =
                || if existing.is_dir() { &existing } else { existing.parent().unwrap_or(&existing) }.to_owned();
            work_tree(&existing).or_else(here).unwrap_or_else(fallback)
        }
    };
    let inside = existing.strip_prefix(&root).ok();
    let inside = inside.with_context(|| format!("{} is not inside the root, {}", dir.display(), root.display()))?;
    let path: PathBuf = inside.iter().chain(&missing).collect();
    Ok((root, path.to_str().with_context(|| format!("{} is not UTF-8", path.display()))?.to_owned()))
}

fn given(root: &Path) -> anyhow::Result<PathBuf> {
    root.canonicalize().with_context(|| format!("--root {}", root.display()))
}

fn work_tree(inside: &Path) -> Option<PathBuf> {
    inside.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

/// The real path of as much of `dir` as exists, and the rest. The renderer reports the rest, with a suggestion.
fn resolve(dir: &Path) -> anyhow::Result<(PathBuf, PathBuf)> {
    let absolute = std::path::absolute(dir)?;
    let found = absolute
        .ancestors()
        .find_map(|part| Some((part.canonicalize().ok()?, absolute.strip_prefix(part).ok()?.to_owned())));
    found.with_context(|| format!("cannot reach {}", dir.display()))
}

/// For an Application, whose `path` is from the root: the one given, else the current folder's work tree.
pub fn of_checkout(root: Option<&Path>) -> anyhow::Result<PathBuf> {
    let here = env::current_dir()?;
    root.map_or_else(|| Ok(work_tree(&here).unwrap_or(here.clone())), given)
}

/// The files as they are now, at the commit that is checked out if there is one.
pub fn open(root: &Path, left_out: HashSet<String>) -> anyhow::Result<Opened> {
    let (tree, root) = (Arc::new(Folder::open(root)?.without(left_out)), root.to_owned());
    let head = move || {
        let remote = Remote { url: root.to_str()?.to_owned(), credentials: <_>::default() };
        // A local repository is opened in place, so the folder for stores is never used.
        Some(Repositories::new(PathBuf::new()).get(&remote).ok()?.snapshot("HEAD", Instant::now()).ok()?.commit)
    };
    Ok(Opened { tree, commit: Arc::new(head) })
}
