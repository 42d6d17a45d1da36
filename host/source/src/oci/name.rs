//! The names of registries, repositories and tags.

use reqwest::Url;

use crate::Digest;
use crate::net::parse_url;

pub(crate) struct Name {
    /// The root, over https.
    pub registry: Url,
    pub path: String,
}

impl Name {
    /// `host/path`, with or without `oci://`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let text = text.strip_prefix("oci://").unwrap_or(text).trim_end_matches('/');
        let (host, path) = text.split_once('/').unwrap_or((text, ""));
        let is_made_of = |text: &str, signs: &str| {
            text.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '[')
                && text.chars().all(|char| char.is_ascii_alphanumeric() || signs.contains(char))
        };
        let is_path = path.is_empty() || path.split('/').all(|part| is_made_of(part, "._-"));
        if !is_made_of(host, ".-_:[]") || !is_path {
            return Err("the URL must be https://, http:// or oci://host/path, with no login");
        }
        // Docker Hub's name is not that of its API.
        let host = if host == "docker.io" { "registry-1.docker.io" } else { host };
        Ok(Self { registry: parse_url(&format!("https://{host}/"))?, path: path.to_owned() })
    }
}

/// The repository, and its digest or else its tag.
pub(crate) fn split_reference(text: &str) -> (&str, Option<&str>) {
    let (named, digest) = match text.rsplit_once('@') {
        Some((named, digest)) if Digest::parse(digest).is_some() => (named, Some(digest)),
        _ => (text, None),
    };
    match named.rsplit_once(':') {
        Some((repository, tag)) if !tag.contains('/') && repository.trim_start_matches("oci://").contains('/') => {
            (repository, digest.or(Some(tag)))
        }
        _ => (named, digest),
    }
}

pub(crate) fn is_tag(text: &str) -> bool {
    (1..=128).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text.chars().all(|char| char.is_ascii_alphanumeric() || "._-".contains(char))
}
