//! Decides what counts as the repository.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::Context;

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

pub fn given(root: &Path) -> anyhow::Result<PathBuf> {
    root.canonicalize().with_context(|| format!("--root {}", root.display()))
}

pub fn work_tree(inside: &Path) -> Option<PathBuf> {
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
