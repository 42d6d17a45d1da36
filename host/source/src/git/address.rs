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
