//! What one commit changed against another, found without opening the folders that are the same.

use std::any::Any;

use gix::objs::tree::EntryKind;

use super::snapshot_tree::SnapshotTree;
use crate::Tree;

/// A commit that changes more than this is taken to change everything.
const MAX_CHANGES: usize = 100_000;

/// The path of each file or link that differs, and of each entry that only one has. A folder whose listing differs
/// is there too, with a `/` after it. `None` unless both are git commits that can be read.
pub fn changed_paths(before: &dyn Tree, now: &dyn Tree) -> Option<Vec<String>> {
    let commit = |tree: &dyn Tree| (tree as &dyn Any).downcast_ref::<SnapshotTree>().map(|tree| tree.commit(None));
    let (before, now) = (commit(before)?, commit(now)?);
    let (mut changes, mut pending, mut opened) = (Vec::new(), vec![(String::new(), before.root, now.root)], 0);
    while let Some((folder, was, is)) = pending.pop() {
        let (was, is) = (before.listing(was, &folder).ok()?, now.listing(is, &folder).ok()?);
        let (mut was, mut is) = (was.iter().peekable(), is.iter().peekable());
        while let Some(name) = [was.peek(), is.peek()].into_iter().flatten().map(|(name, _)| *name).min() {
            let [old, new] =
                [&mut was, &mut is].map(|side| side.next_if(|it| it.0 == name).map(|it| (it.1.kind, it.1.id)));
            let path =
                || [folder.as_str(), if folder.is_empty() { "" } else { "/" }, &String::from_utf8_lossy(name)].concat();
            match (old, new) {
                _ if old == new => {}
                (Some((EntryKind::Tree, old)), Some((EntryKind::Tree, new))) => pending.push((path(), old, new)),
                (Some((old, _)), Some((new, _))) if old == new => changes.push(path()),
                _ => changes.extend([path(), format!("{folder}/")]),
            }
        }
        opened += 1;
        (changes.len().max(opened) <= MAX_CHANGES).then_some(())?;
    }
    Some(changes)
}
