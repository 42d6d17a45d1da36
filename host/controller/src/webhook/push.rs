//! Which feeds a push concerns.

use std::time::Instant;

use holdfast_plan::short_digest;
use holdfast_render::Remote;
use serde::{Deserialize, Serialize};

use crate::{credentials::repository_name, shared::Shared};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Push {
    /// Whose secret signed it. The operator's speaks for every tenant.
    pub namespace: String,
    /// A [`fingerprint`], so that no name is shown to the Lease's readers. Without one, it may have been any.
    pub repository: Option<u64>,
}

/// `urls` is `None` if they are not known.
pub fn pushes(namespace: &str, urls: Option<Vec<String>>) -> Vec<Push> {
    let push = |repository| Push { namespace: namespace.to_owned(), repository };
    urls.map_or_else(|| vec![push(None)], |urls| urls.iter().map(|url| push(Some(fingerprint(url)))).collect())
}

pub fn poll(shared: &Shared, pushes: &[Push]) {
    // One time for all, so that the feeds of one repository share a poll.
    let heard = Instant::now();
    for of_one_signer in pushes.chunk_by(|a, b| a.namespace == b.namespace) {
        let Some(signer) = shared.known_tenant(&of_one_signer[0].namespace) else { continue };
        let is_pushed = |remote: &Remote| {
            let names = fingerprints(remote);
            of_one_signer.iter().any(|push| push.repository.is_none_or(|it| names.contains(&it)))
        };
        shared.users_of(&signer).iter().for_each(|tenant| tenant.feeds.poll_where(is_pushed, heard));
    }
}

fn fingerprints(remote: &Remote) -> Vec<u64> {
    match remote {
        Remote::Git { url, .. } | Remote::File { url } => vec![fingerprint(url)],
        Remote::Chart { repository, name, .. } => {
            vec![fingerprint(repository), fingerprint(&format!("{}/{name}", repository.trim_end_matches('/')))]
        }
    }
}

/// Leaves out the port, which a server behind a proxy does not know. A false match costs one poll.
fn fingerprint(url: &str) -> u64 {
    let name = repository_name(url);
    let mut parts = name.split('/').filter(|part| !part.is_empty());
    let (host, path): (_, Vec<_>) = (parts.next(), parts.skip_while(|part| part.parse::<u16>().is_ok()).collect());
    short_digest(&(host, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_the_same_however_it_is_spelled() {
        let web = fingerprint("https://git.example.com/team/web.git");
        for url in [
            "git@git.example.com:team/web.git",
            "git@git.example.com:/team/web",
            "ssh://git@git.example.com:2222/team/web.git",
            "https://me@Git.Example.com:443/Team/web/",
        ] {
            assert_eq!(fingerprint(url), web, "{url}");
        }
        for url in ["https://git.example.com/team/web-2", "https://git.example.org/team/web", "git.example.com/team"] {
            assert_ne!(fingerprint(url), web, "{url}");
        }
    }

    #[test]
    fn a_chart_is_named_by_its_repository_or_by_itself() {
        let chart = Remote::Chart { repository: "example.com/charts/".into(), name: "web".into(), version: "*".into() };
        assert_eq!(fingerprints(&chart), ["oci://example.com/charts", "oci://example.com/charts/web"].map(fingerprint));
    }
}
