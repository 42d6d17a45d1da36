//! Keeps URLs that the operator did not write away from this machine and its cloud's metadata service.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use ipnet::IpNet;

use crate::error::Cause;

/// Two clouds keep their metadata service outside the link-local ranges.
const OTHER_METADATA: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254))];

/// The default allows no exceptions.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    allowances: Vec<Allowance>,
}

/// An exception: `host`, `host:port`, a CIDR range, or a folder that starts with `/` or `.`.
#[derive(Clone, Debug)]
pub struct Allowance(Allowed);

#[derive(Clone, Debug)]
enum Allowed {
    Name(String, Option<u16>),
    Addresses(IpNet, Option<u16>),
    Folder(PathBuf),
}

impl Policy {
    pub fn new(allowances: impl IntoIterator<Item = Allowance>) -> Self {
        Self { allowances: allowances.into_iter().collect() }
    }

    /// Whether a connection may go to `address`, which `host` resolved to. Does no I/O.
    pub fn permits(&self, host: &str, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        let fits = |port: &Option<u16>| port.is_none_or(|port| port == address.port());
        let allows = |Allowance(allowed): &Allowance| match allowed {
            Allowed::Name(name, port) => name.eq_ignore_ascii_case(host) && fits(port),
            Allowed::Addresses(range, port) => range.contains(&ip) && fits(port),
            Allowed::Folder(_) => false,
        };
        !is_local(ip) || self.allowances.iter().any(allows)
    }

    /// The addresses of a host that may be connected to. The caller must use these, and not look the name up again.
    pub fn resolve(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Cause> {
        self.keep_permitted(host, (host, port).to_socket_addrs()?.collect())
    }

    pub(super) fn keep_permitted(&self, host: &str, addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, Cause> {
        let (permitted, refused): (Vec<_>, Vec<_>) =
            addresses.iter().partition(|&&address| self.permits(host, address));
        match refused.first() {
            Some(address) if permitted.is_empty() => Err(refusal(&format!("the local address {address}"))),
            _ => Ok(permitted),
        }
    }

    /// A path without its links, if that is in an allowed folder. The refusal does not tell whether it exists.
    pub(crate) fn real_path(&self, path: &Path) -> Result<PathBuf, Cause> {
        let is_allowed = |real: &PathBuf| {
            self.allowances.iter().any(|Allowance(allowed)| match allowed {
                Allowed::Folder(folder) => folder.canonicalize().is_ok_and(|folder| real.starts_with(folder)),
                _ => false,
            })
        };
        let real = Some(path).filter(|path| path.is_absolute()).and_then(|path| path.canonicalize().ok());
        real.filter(is_allowed).ok_or_else(|| refusal("this local path"))
    }

    /// Differs between policies, so that what one let a process download is not there for a stricter one.
    pub(super) fn fingerprint(&self) -> String {
        format!("{:?}", self.allowances)
    }
}

fn refusal(what: &str) -> Cause {
    format!("the outbound policy refuses {what}; the operator can allow it with --allow-address").into()
}

fn is_local(ip: IpAddr) -> bool {
    OTHER_METADATA.contains(&ip)
        || match ip {
            IpAddr::V4(ip) => ip.is_loopback() || ip.is_link_local() || ip.octets()[0] == 0,
            IpAddr::V6(ip) => {
                let is_local_inside = embedded_ipv4(ip).is_some_and(|inner| is_local(inner.into()));
                ip.is_loopback() || ip.is_unspecified() || ip.is_unicast_link_local() || is_local_inside
            }
        }
}

/// The mapped, compatible and NAT64 forms.
fn embedded_ipv4(ip: Ipv6Addr) -> Option<Ipv4Addr> {
    let [.., a, b, c, d] = ip.octets();
    let is_nat64 = ip.segments().starts_with(&[0x64, 0xff9b, 0, 0, 0, 0]);
    ip.to_ipv4().or(is_nat64.then(|| Ipv4Addr::new(a, b, c, d)))
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let allowed = Allowed::parse(text);
        allowed.map(Self).ok_or_else(|| format!("{text:?} is not a host, host:port, CIDR range or /folder"))
    }
}

impl Allowed {
    fn parse(text: &str) -> Option<Self> {
        let one = |ip: IpAddr, port| Some(Self::Addresses(ip.to_canonical().into(), port));
        if text.starts_with(['/', '.']) {
            return std::path::absolute(text).ok().map(Self::Folder);
        }
        if let Ok(range) = text.parse() {
            return Some(Self::Addresses(range, None));
        }
        if let Ok(address) = text.parse::<SocketAddr>() {
            return one(address.ip(), Some(address.port()));
        }
        if let Ok(ip) = text.trim_matches(['[', ']']).parse() {
            return one(ip, None);
        }
        let (name, port) = match text.split_once(':') {
            Some((name, port)) => (name, Some(port.parse().ok()?)),
            None => (text, None),
        };
        let is_name = !name.is_empty() && name.chars().all(|char| char.is_ascii_alphanumeric() || "-._".contains(char));
        is_name.then(|| Self::Name(name.to_owned(), port))
    }
}
