//! Keeps a tenant's Vault address to where the outbound policy lets it lead.

use std::{net::SocketAddr, sync::Arc};

use reqwest::{
    Url,
    dns::{Addrs, Name, Resolve, Resolving},
};

/// From a host and a port to the addresses that may be connected to.
pub type Guard = Arc<dyn Fn(&str, u16) -> Result<Vec<SocketAddr>, String> + Send + Sync>;

/// Asks the guard for each connection, so that a name cannot change its answer after it was checked.
pub(crate) struct Resolver {
    guard: Guard,
    port: u16,
}

impl Resolver {
    pub fn new(guard: Guard, address: &str) -> Result<Self, String> {
        let url = Url::parse(address).map_err(|why| format!("the server is not a URL: {why}"))?;
        let port = url.port_or_known_default().unwrap_or_default();
        // No resolver is asked about an IP address.
        if url.domain().is_none() {
            guard(url.host_str().unwrap_or_default().trim_matches(['[', ']']), port)?;
        }
        Ok(Self { guard, port })
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let addresses =
            (self.guard)(name.as_str(), self.port).map(|addresses| Box::new(addresses.into_iter()) as Addrs);
        Box::pin(std::future::ready(addresses.map_err(Into::into)))
    }
}
