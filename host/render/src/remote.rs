//! A git revision, a chart or a file that is somewhere else.

use std::time::Instant;

use holdfast_api::Source;
use holdfast_objects::digest;
use holdfast_source::{Fetcher, Provenance, Snapshot, redact_url};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Remote {
    Git { url: String, revision: String },
    Chart { repository: String, name: String, version: String },
    File { url: String },
}

impl Remote {
    /// `revision` is the source's own, or one that it was pinned to.
    pub fn of(source: &Source, revision: &str) -> Self {
        let (url, revision) = (source.repo_url.clone(), revision.to_owned());
        match source.is_chart() {
            true => Self::Chart { repository: url, name: source.chart.clone().unwrap_or_default(), version: revision },
            false => Self::Git { url, revision },
        }
    }

    /// A poll that began at or after `not_before` is not repeated.
    pub fn fetch(
        &self,
        fetcher: &Fetcher,
        provenance: Provenance<'_>,
        not_before: Instant,
    ) -> Result<Snapshot, String> {
        match self {
            Self::Git { url, revision } => {
                fetcher.git(url, revision, provenance, not_before).map_err(|why| why.to_string())
            }
            Self::File { url } => {
                let pin = fetcher.file(url, provenance, not_before).map_err(|why| why.to_string())?;
                Ok(Snapshot { commit: pin.digest.to_string(), floats: true, tree: pin.tree })
            }
            Self::Chart { repository, name, version } => {
                let wanted = version.split_once('@').map_or(version.as_str(), |(tag, _)| tag);
                let pin =
                    fetcher.chart(repository, name, wanted, provenance, not_before).map_err(|why| why.to_string())?;
                // A tag that can move does not say what it was.
                let commit = if pin.floats && pin.version == wanted {
                    format!("{wanted}@{}", pin.digest)
                } else {
                    pin.version.clone()
                };
                if wanted != version && commit != *version {
                    return Err(format!("the tag {wanted} of the chart {name} has moved since it was {version}"));
                }
                Ok(Snapshot { commit, floats: pin.floats, tree: pin.tree(not_before).map_err(|why| why.to_string())? })
            }
        }
    }

    /// Where its files appear. Users see this in messages, and it is the same whatever the remote is pinned to.
    pub(crate) fn mount_point(&self) -> String {
        let (name, version) = match self {
            Self::Git { url, revision } => (redact_url(url), revision.as_str()),
            Self::Chart { name, version, .. } => (name.clone(), version.as_str()),
            Self::File { url } => (redact_url(url.split('?').next().unwrap_or(url)), ""),
        };
        let name = name.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default().trim_end_matches(".git");
        let plain = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric() && !"-._".contains(c), "_");
        let at = if version.is_empty() { "" } else { "@" };
        format!("/{:.60}{at}{:.40}~{:.12}", plain(name), plain(version), digest(self).to_hex())
    }
}
