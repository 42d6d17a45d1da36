//! What one poll saw, and which of it a revision means.

use std::collections::HashMap;

use gix::ObjectId;
use holdfast_versions::{Range, Version};

use super::GitError;

/// What every poll lists. Other namespaces, such as one with a ref per pull request, can be huge.
pub(super) const USUAL_PREFIXES: [&str; 3] = ["HEAD", "refs/heads/", "refs/tags/"];

#[derive(Clone, Copy)]
pub(super) struct Target {
    /// What the ref holds, perhaps a tag object. Older servers send nothing else.
    pub advertised: ObjectId,
    /// The same with tags peeled off, if the origin said.
    pub peeled: ObjectId,
}

impl From<ObjectId> for Target {
    fn from(id: ObjectId) -> Self {
        Self { advertised: id, peeled: id }
    }
}

/// By full name.
pub(super) type Refs = HashMap<String, Target>;

/// `refs/pull/` for `refs/pull/7/head`; nothing for a revision that the usual prefixes cover.
pub(super) fn unusual_prefix(revision: &str) -> Option<&str> {
    let rest = revision.strip_prefix("refs/")?;
    let prefix = rest.find('/').map_or(revision, |slash| &revision[..="refs/".len() + slash]);
    let is_plain = prefix.len() < 100 && prefix.bytes().all(|byte| byte.is_ascii_graphic());
    (is_plain && !USUAL_PREFIXES.contains(&prefix)).then_some(prefix)
}

pub(super) fn resolve(refs: &Refs, revision: &str, url: &str) -> Result<Target, GitError> {
    let revision = if revision.is_empty() { "HEAD" } else { revision };
    if let Some(target) = refs.get(revision) {
        return Ok(*target);
    }
    let under = |prefix: &str| refs.get(&[prefix, revision].concat());
    let (branch, tag) = (under("refs/heads/"), under("refs/tags/"));
    let (url, name) = (|| url.to_owned(), || revision.to_owned());
    // Git would pick the tag, which lets anyone who may push tags take over a protected branch's apps.
    if branch.is_some() && tag.is_some() {
        return Err(GitError::AmbiguousRevision { url: url(), revision: name() });
    }
    if let Some(target) = branch.or(tag) {
        return Ok(*target);
    }
    if (4..40).contains(&revision.len()) && revision.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err(GitError::AbbreviatedCommit { url: url(), revision: name() });
    }
    // A bare `1.2` names a tag that is missing, and is not taken for `1.2.x`.
    let Some(range) = Range::parse(revision).ok().filter(|_| Version::parse(revision).is_err()) else {
        return Err(GitError::UnknownRevision { url: url(), revision: name() });
    };
    let tags = refs.iter().filter_map(|(name, target)| Some((name.strip_prefix("refs/tags/")?, *target)));
    range.highest(tags).ok_or_else(|| GitError::EmptyRange { url: url(), revision: name() })
}
