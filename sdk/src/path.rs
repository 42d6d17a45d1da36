//! Paths in the repository.

/// Follows `relative` from `folder`, removing `.` and `..`. `None` if it is absolute or leaves the repository.
///
/// ```
/// assert_eq!(holdfast_sdk::path::join("apps/web", "../base/").as_deref(), Some("apps/base"));
/// assert_eq!(holdfast_sdk::path::join("apps", "../.."), None);
/// ```
pub fn join(folder: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The path of an entry that a folder lists.
pub fn child(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}
