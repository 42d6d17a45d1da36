//! A remote's address and the credentials for it.

use std::fmt;

use secrecy::{ExposeSecret, SecretString};

#[derive(Clone, Default)]
pub struct Remote {
    pub url: String,
    pub credentials: Credentials,
}

#[derive(Clone, Default)]
pub struct Credentials {
    pub username: Option<String>,
    pub password: Option<SecretString>,
    pub ssh_private_key: Option<SecretString>,
    /// Replaces the system's and the user's `known_hosts`.
    pub ssh_known_hosts: Option<String>,
    /// A PEM bundle, trusted in addition to the system's roots.
    pub ca_pem: Option<String>,
}

impl Remote {
    /// Equal for remotes that may share what they fetch. A trusted URL reaches what another may not, so it counts.
    pub(crate) fn identity(&self, is_trusted: bool) -> blake3::Hash {
        let address = [Some(self.url.trim_end_matches('/')), is_trusted.then_some("trusted")];
        let mut hasher = blake3::Hasher::new();
        for part in address.into_iter().chain(self.credentials.parts().map(|(_, part)| part)) {
            hasher.update(&part.map_or(usize::MAX, str::len).to_le_bytes());
            hasher.update(part.unwrap_or_default().as_bytes());
        }
        hasher.finalize()
    }
}

impl Credentials {
    pub fn is_empty(&self) -> bool {
        self.parts().iter().all(|(_, part)| part.is_none())
    }

    fn parts(&self) -> [(&'static str, Option<&str>); 5] {
        let Self { username, password, ssh_private_key, ssh_known_hosts, ca_pem } = self;
        [
            ("username", username.as_deref()),
            ("password", password.as_ref().map(ExposeSecret::expose_secret)),
            ("ssh_private_key", ssh_private_key.as_ref().map(ExposeSecret::expose_secret)),
            ("ssh_known_hosts", ssh_known_hosts.as_deref()),
            ("ca_pem", ca_pem.as_deref()),
        ]
    }
}

/// Names the parts that are set. Even the username is withheld, since some hosts take a token there.
impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.parts().iter().filter_map(|(name, part)| part.map(|_| name))).finish()
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("url", &redact_url(&self.url)).field("credentials", &self.credentials).finish()
    }
}

/// The URL with `***` for whatever could be a password or token. It works on malformed URLs too.
pub fn redact_url(url: &str) -> String {
    let mut url = url.to_owned();
    if let Some(userinfo) = secret_userinfo(&url) {
        url.replace_range(userinfo, "***");
    }
    if let Some(query) = url.find('?').filter(|_| url.contains("://")) {
        url.replace_range(query + 1.., "***");
    }
    url
}

/// Runs to the last `@`, because an unescaped password may hold a `/` or another `@`.
pub(crate) fn secret_userinfo(url: &str) -> Option<std::ops::Range<usize>> {
    if url.starts_with(['/', '.']) || url.starts_with("file:///") {
        return None;
    }
    let end = url.split("@sha256:").next()?.rfind('@')?;
    let start = url[..end].find("://").map_or(0, |scheme| scheme + 3);
    let userinfo = &url[start..end];
    let name_may_be_token = start > 0 && !url[..start].contains("ssh") && !userinfo.contains('/');
    (userinfo.contains(':') || name_may_be_token).then_some(start..end)
}
