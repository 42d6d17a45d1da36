//! The ways to spell where a git repository is.

use std::path::PathBuf;

use gix::url::Scheme;
use reqwest::Url;

use crate::net::{self, Authority};
use crate::remote::secret_userinfo;

pub(super) const SSH_PORT: u16 = 22;

pub(crate) enum Address {
    Local(PathBuf),
    Http(Url),
    Ssh(gix::Url),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return Err("the URL is empty, starts with a dash or has a control character");
        }
        // The parser's own message would quote the URL, password included.
        let url = gix::url::parse(text).map_err(|_| "the URL is malformed")?;
        let has_stray_password = secret_userinfo(text).is_some() && url.path.contains(&b'@');
        match url.scheme {
            Scheme::File if url.host().is_none_or(|host| host == "localhost") => {
                Ok(Self::Local(url.path.to_string().into()))
            }
            _ if has_stray_password || text.contains(['?', '#']) => {
                Err("the URL is ambiguous; percent-encode any / ? # or @ in its password and path")
            }
            Scheme::Https | Scheme::Http => net::parse_url(text).map(Self::Http),
            Scheme::Ssh => Ok(Self::Ssh(url)),
            _ => Err("the URL must be https://, http://, ssh://, user@host:path, file:/// or a path"),
        }
    }

    pub fn authority(&self) -> Option<Authority> {
        match self {
            Self::Local(_) => None,
            Self::Http(url) => Authority::of(url),
            Self::Ssh(url) => Some(Authority::new(url.host_unbracketed()?, url.port.unwrap_or(SSH_PORT))),
        }
    }
}

#[cfg(test)]
mod tests {
    use holdfast_test_inputs::damaged;

    use super::*;
    use crate::oci::{Name, split_reference};
    use crate::redact_url;

    #[test]
    fn a_damaged_address_is_read_or_refused_and_one_that_is_read_never_shows_its_password() {
        let mut accepted = 0;
        for sample in [
            "https://user:hunter2@git.test:8443/team/a.git",
            "ssh://git:hunter2@[::1]:22/~a.git",
            "git@git.test:team/a.git",
            "file:///srv/a.git",
            "oci://registry.test:5000/team/chart:1.0.0@sha256:00",
        ] {
            for copy in damaged(sample.as_bytes(), ":¦/¦//¦://¦@¦?¦#¦%¦%2f¦[¦]¦\\¦-¦.¦ ¦\t¦é¦ssh¦99999", 3000)
            {
                let text = &*String::from_utf8_lossy(&copy);
                let shown = redact_url(text);
                let _ = Name::parse(split_reference(text).0);
                let Ok(address) = Address::parse(text) else { continue };
                accepted += usize::from(address.authority().is_some());
                let password = match &address {
                    Address::Http(url) => url.password(),
                    Address::Ssh(url) => url.password(),
                    Address::Local(_) => None,
                };
                let is_secret = password.is_some_and(|password| password.contains("hunter2"));
                assert!(!is_secret || shown.matches("hunter2").count() < text.matches("hunter2").count(), "{text}");
            }
        }
        assert!(accepted > 1000);
    }
}
