//! Finds the files that an Application names, by Argo CD's rules.

use holdfast_sdk::{Diagnostic, EntryKind, Host, path};

use crate::{Params, Result, glob::Glob};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// A glob's matches come in order of name, without those that are listed by name or matched earlier.
pub fn expand(params: &Params, folder: &str, host: &dyn Host) -> Result<Vec<String>> {
    let paths = params.value_files.iter().map(|name| resolve(name, folder, host)).collect::<Result<Vec<_>>>()?;
    let mut files = Vec::new();
    for pattern in &paths {
        let Some(wildcard) = pattern.strip_prefix(folder).unwrap_or(pattern).find(WILDCARDS) else {
            files.push(pattern.clone());
            continue;
        };
        let fixed = &pattern[..wildcard + if pattern.starts_with(folder) { folder.len() } else { 0 }];
        let start = fixed.rsplit_once('/').map_or("", |(start, _)| start);
        let found = matches(start, pattern[start.len()..].trim_start_matches('/'), host)?;
        if found.is_empty() && !params.ignore_missing_value_files {
            return Err(Diagnostic::new(format!("no value file matches {pattern}")));
        }
        for file in found {
            if !paths.contains(&file) && !files.contains(&file) {
                files.push(file);
            }
        }
    }
    Ok(files)
}

/// A folder's own files come before those of the folders in it.
fn matches(folder: &str, pattern: &str, host: &dyn Host) -> Result<Vec<String>> {
    let (first, rest) = pattern.split_once('/').map_or((pattern, None), |(first, rest)| (first, Some(rest)));
    let glob = Glob::new(first).ok_or_else(|| Diagnostic::new(format!("`valueFiles` has an invalid glob: {first}")))?;
    let mut found = if first == "**" { matches(folder, rest.unwrap_or("*"), host)? } else { Vec::new() };
    for entry in host.list(folder).unwrap_or_default().into_iter().filter(|entry| glob.matches(&entry.name)) {
        let child = path::child(folder, &entry.name);
        match (entry.kind, rest) {
            (EntryKind::Directory, _) if first == "**" => found.extend(matches(&child, pattern, host)?),
            _ if first == "**" => {}
            (EntryKind::Directory | EntryKind::Symlink, Some(rest)) => found.extend(matches(&child, rest, host)?),
            (EntryKind::File | EntryKind::Symlink, None) => found.push(child),
            _ => {}
        }
    }
    Ok(found)
}

pub fn resolve(name: &str, folder: &str, host: &dyn Host) -> Result<String> {
    let refuse = |why: &str| Diagnostic::new(format!("the file {name} {why}"));
    if name.contains("://") {
        return Err(refuse("is a URL, which is not supported; commit the file, or add its repository to `sources`"));
    }
    let is_ref = |word: &str| {
        let variable = word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').next();
        variable.is_some_and(|variable| !variable.is_empty() && host.variable(variable).is_none())
    };
    let reference = name.split_once('/').filter(|(first, _)| first.strip_prefix('$').is_some_and(is_ref));
    let resolved = match (reference, substitute(name, host)) {
        (Some((source, rest)), _) => {
            let root = format!("/{source}");
            host.stat(&root).ok_or_else(|| refuse(&format!("needs a source with `ref: {}`", &source[1..])))?;
            path::join(&root, substitute(rest, host).trim_start_matches('/'))
        }
        (None, name) if name.starts_with('/') => path::join(path::root_of(folder), name.trim_start_matches('/')),
        (None, name) => path::join(folder, &name),
    };
    resolved.ok_or_else(|| refuse("is outside the repository"))
}

/// As in Argo CD, an unknown name gives nothing.
pub fn substitute(text: &str, host: &dyn Host) -> String {
    holdfast_sdk::variables::substitute(host, text, |_| {})
}
