//! Repository credentials, from Secrets in Argo CD's format.

use holdfast_api::{SECRET_TYPE_LABELS, trimmed_url};
use holdfast_source::Credentials;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;

use crate::sharing::SharedWith;

pub(crate) fn secret_type(secret: &Secret) -> Option<&str> {
    SECRET_TYPE_LABELS.iter().find_map(|label| secret.labels().get(*label)).map(String::as_str)
}

pub struct RepositorySecret {
    url: String,
    /// It is for every repository below its URL.
    is_prefix: bool,
    credentials: Credentials,
    pub(crate) shared_with: SharedWith,
}

impl RepositorySecret {
    pub fn of(secret: &Secret) -> Option<Self> {
        let is_prefix = match secret_type(secret)? {
            "repository" => false,
            "repo-creds" => true,
            _ => return None,
        };
        let text = |key: &str| String::from_utf8(secret.data.as_ref()?.get(key)?.0.clone()).ok();
        // `--from-file` and `echo | base64` leave a line feed at the end.
        let line = |key| text(key).map(|text| text.trim_end_matches(['\r', '\n']).to_owned());
        let credentials = Credentials {
            username: line("username"),
            password: line("password").map(Into::into),
            ssh_private_key: text("sshPrivateKey").map(Into::into),
            ssh_known_hosts: text("sshKnownHosts"),
            ca_pem: text("ca.crt"),
        };
        Some(Self {
            url: trimmed_url(&line("url")?).to_owned(),
            is_prefix,
            credentials,
            shared_with: SharedWith::of(secret),
        })
    }
}

/// The Secret for exactly this URL, or else the one with the longest prefix of it.
pub fn choose<'a>(secrets: impl Iterator<Item = &'a RepositorySecret>, url: &str) -> Credentials {
    let fits = |secret: &&RepositorySecret| match trimmed_url(url).strip_prefix(&secret.url) {
        Some("") => true,
        // The prefix must end where a part of the URL does, or it would fit other hosts.
        Some(rest) => {
            secret.is_prefix
                && (rest.starts_with('/')
                    || secret.url.ends_with(':')
                    || (rest.starts_with(':') && !url.contains("://")))
        }
        None => false,
    };
    let best = secrets.filter(fits).max_by_key(|secret| (!secret.is_prefix, secret.url.len()));
    best.map(|secret| secret.credentials.clone()).unwrap_or_default()
}

/// What is the same for every way of writing a repository's URL.
pub fn repository_name(url: &str) -> String {
    let url = trimmed_url(url);
    let url = url.split_once("://").map_or(url, |(_, rest)| rest).trim_end_matches('/');
    url.rsplit_once('@').map_or(url, |(_, rest)| rest).replace(':', "/").to_lowercase()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;

    use super::*;

    fn secret(kind: &str, url: &str, username: &str) -> Option<RepositorySecret> {
        let mut secret = Secret::default();
        secret.labels_mut().insert(SECRET_TYPE_LABELS[1].to_owned(), kind.to_owned());
        let data = [("url", url), ("username", username)];
        secret.data = Some(data.map(|(key, text)| (key.to_owned(), ByteString(format!("{text}\n").into()))).into());
        RepositorySecret::of(&secret)
    }

    #[test]
    fn credentials_go_only_to_the_repositories_that_they_name() {
        let secrets = [
            secret("repo-creds", "https://git.example.com", "host"),
            secret("repo-creds", "https://git.example.com/team/", "team"),
            secret("repository", "https://git.example.com/team/web.git", "web"),
            secret("repo-creds", "git@git.example.com", "ssh"),
            secret("cluster", "https://other.example.com", "cluster"),
        ];
        for (url, expected) in [
            ("https://git.example.com/team/web", Some("web")),
            ("https://git.example.com/team/web/sub.git", Some("team")),
            ("https://git.example.com/team-b/db.git", Some("host")),
            ("git@git.example.com:team/web.git", Some("ssh")),
            ("https://git.example.com.example.org/web.git", None),
            ("https://git.example.com:8443/web.git", None),
            ("https://git.example.com@example.org/web.git", None),
            ("https://other.example.com", None),
        ] {
            assert_eq!(choose(secrets.iter().flatten(), url).username.as_deref(), expected, "{url}");
        }
    }
}
