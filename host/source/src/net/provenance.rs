//! Who wrote a URL, which decides whether the outbound policy applies to it.

use std::net::IpAddr;

use reqwest::Url;

use crate::git::Address;
use crate::oci;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provenance<'a> {
    /// Its own host and port, or its local path, are beyond the policy. What it leads to elsewhere is not.
    Operator,
    /// Found in what this URL of the operator's holds. On the same host and port, it counts as the operator's.
    ContentOf(&'a str),
    /// Anyone may have written it.
    Content,
}

impl Provenance<'_> {
    /// `authority` is where the URL will connect; a local path has none.
    pub(crate) fn trusts(self, authority: Option<Authority>) -> bool {
        match self {
            Self::Operator => true,
            Self::ContentOf(parent) => authority.is_some() && authority == Authority::of_any(parent),
            Self::Content => false,
        }
    }
}

#[derive(PartialEq, Eq)]
pub(crate) struct Authority {
    /// In lower case, and without brackets.
    pub host: String,
    pub port: u16,
}

impl Authority {
    pub fn new(host: &str, port: u16) -> Self {
        Self { host: host.trim_matches(['[', ']']).to_ascii_lowercase(), port }
    }

    pub fn of(url: &Url) -> Option<Self> {
        Some(Self::new(url.host_str()?, url.port_or_known_default()?))
    }

    /// Of a registry, a chart repository or a git repository.
    fn of_any(url: &str) -> Option<Self> {
        match oci::Name::parse(url) {
            Ok(name) => Self::of(&name.registry),
            Err(_) => Address::parse(url).ok()?.authority(),
        }
    }

    /// Only what says so itself: any other name may resolve elsewhere the next time.
    pub fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.host.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    }
}
