//! Paths come from manifests, so they are checked before they become URLs.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const NOT_PLAIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.trim_matches('/').split('/')
}

/// Whether a path is one of `allowed` or below one. `*` in those stands for any one segment.
pub fn is_allowed(allowed: &[String], path: &str) -> bool {
    allowed.iter().any(|prefix| {
        let mut rest = segments(path);
        segments(prefix).all(|wanted| rest.next().is_some_and(|found| wanted == "*" || wanted == found))
    })
}

pub(crate) fn encode(path: &str) -> Result<String, String> {
    if segments(path).any(|segment| matches!(segment, "" | "." | "..")) {
        return Err("the path has an empty, `.` or `..` part".to_owned());
    }
    Ok(segments(path).map(|segment| utf8_percent_encode(segment, NOT_PLAIN).to_string()).collect::<Vec<_>>().join("/"))
}

/// Vault's own endpoints, also within a child namespace. `auth/token/lookup-self` would give away the token.
pub(crate) fn is_vaults_own(path: &str) -> bool {
    let path = path.to_lowercase();
    matches!(segments(&path).next(), Some("auth" | "sys" | "identity" | "cubbyhole"))
        || path.contains("auth/token/lookup")
}
