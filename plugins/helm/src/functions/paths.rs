//! Go's `path` package, which is also its `filepath` on Linux.

use super::{Function, ok};
use crate::glob::base_name;

pub const FUNCTIONS: &[Function] = &[
    ("base osBase", "s", |c| match base_name(c.str(0).trim_end_matches('/')) {
        "" => ok(if c.str(0).is_empty() { "." } else { "/" }),
        name => ok(name),
    }),
    ("dir osDir", "s", |c| ok(clean(&c.str(0)[..c.str(0).len() - base_name(c.str(0)).len()]))),
    ("clean osClean", "s", |c| ok(clean(c.str(0)))),
    ("ext osExt", "s", |c| {
        let name = base_name(c.str(0));
        ok(name.rfind('.').map_or("", |at| &name[at..]))
    }),
    ("isAbs osIsAbs", "s", |c| ok(c.str(0).starts_with('/'))),
];

fn clean(path: &str) -> String {
    let (is_rooted, mut parts) = (path.starts_with('/'), Vec::new());
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if is_rooted || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if is_rooted => format!("/{joined}"),
        joined if joined.is_empty() => ".".to_owned(),
        joined => joined,
    }
}
