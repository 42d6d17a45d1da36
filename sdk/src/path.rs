//! Paths in the repository.

/// Follows `relative` from `folder`, removing `.` and `..`. `None` if it is absolute or leaves the repository.
///
/// ```
/// assert_eq!(holdfast_sdk::path::join("apps/web", "../base/").as_deref(), Some("apps/base"));
/// assert_eq!(holdfast_sdk::path::join("apps", "../.."), None);
/// // A fetched folder is a repository of its own.
/// assert_eq!(holdfast_sdk::path::join("/fetched/web", "../base").as_deref(), Some("/fetched/base"));
/// assert_eq!(holdfast_sdk::path::join("/fetched/web", "../.."), None);
/// ```
pub fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let root = root_of(folder);
    let mut parts = Vec::new();
    for part in folder[root.len()..].split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(if parts.is_empty() { root.to_owned() } else { child(root, &parts.join("/")) })
}

/// The same path with no `.` or `..`. `None` if it leaves the repository.
pub fn clean(path: &str) -> Option<String> {
    join(path, "")
}

/// The fetched folder that a path is in, such as `/name`; empty in the Application's own repository.
pub fn root_of(path: &str) -> &str {
    path.strip_prefix('/').map_or("", |rest| &path[..=rest.find('/').unwrap_or(rest.len())])
}

/// The path of an entry that a folder lists.
pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
