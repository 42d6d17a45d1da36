//! HTTP clients. They outlive a call so that polls reuse their connections, and they hold no credentials.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use quick_cache::sync::Cache;
use reqwest::blocking::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Url};

use super::{Authority, Policy};
use crate::error::Cause;

pub(super) struct Clients {
    silence: Duration,
    proxies: Matcher,
    by_trust_and_route: Cache<(Option<String>, Route), (Client, Arc<Permitted>)>,
}

/// Each has connections of its own, so that none made for a trusted URL serves another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Route {
    Direct,
    Proxied,
    /// The policy's answer depends on the port, which a resolver is not told.
    Guarded {
        port: u16,
    },
}

impl Clients {
    pub fn new(silence: Duration) -> Self {
        Self { silence, proxies: Matcher::from_env(), by_trust_and_route: Cache::new(64) }
    }

    /// A client for one request to `url`, which connects only where `policy` permits, if there is one.
    pub fn get(&self, url: &Url, ca_pem: Option<&str>, policy: Option<&Policy>) -> Result<Client, Cause> {
        let authority = Authority::of(url).filter(|_| matches!(url.scheme(), "http" | "https"));
        let authority = authority.ok_or("the URL is neither https nor http")?;
        let Authority { host, port } = &authority;
        // A proxy's loopback is not ours.
        let is_proxied = !authority.is_loopback() && self.proxies.intercept(&url.as_str().parse()?).is_some();
        let client = |route| {
            self.by_trust_and_route.get_or_insert_with(&(ca_pem.map(String::from), route), || self.build(ca_pem, route))
        };
        match policy {
            None => Ok(client(if is_proxied { Route::Proxied } else { Route::Direct })?.0),
            Some(policy) if is_proxied => {
                // The proxy looks the name up, and may know one that we do not.
                let known = (host.as_str(), *port).to_socket_addrs().into_iter().flatten();
                policy.keep_permitted(host, known.collect())?;
                Ok(client(Route::Proxied)?.0)
            }
            Some(policy) => {
                let addresses = policy.resolve(host, *port)?;
                let (client, permitted) = client(Route::Guarded { port: *port })?;
                permitted.0.insert(host.clone(), addresses);
                Ok(client)
            }
        }
    }

    fn build(&self, ca_pem: Option<&str>, route: Route) -> Result<(Client, Arc<Permitted>), Cause> {
        // This fails only if the process has a provider already, which serves as well.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is the one provider we build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder().timeout(self.silence).redirect(reqwest::redirect::Policy::none());
        if let Some(pem) = ca_pem {
            let authorities = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|all| !all.is_empty());
            builder = builder.tls_certs_merge(authorities.ok_or("the CA bundle is not PEM certificates")?);
        }
        let permitted = Arc::new(Permitted(Cache::new(4096)));
        builder = match route {
            Route::Proxied => builder,
            Route::Direct => builder.no_proxy(),
            Route::Guarded { .. } => builder.no_proxy().dns_resolver(permitted.clone()),
        };
        Ok((builder.user_agent(concat!("holdfast/", env!("CARGO_PKG_VERSION"))).build()?, permitted))
    }
}

/// A resolver that knows only addresses which the policy has passed, so a name cannot change its answer afterwards.
struct Permitted(Cache<String, Vec<SocketAddr>>);

impl Resolve for Permitted {
    fn resolve(&self, name: Name) -> Resolving {
        let addresses = self.0.get(name.as_str()).map(|addresses| Box::new(addresses.into_iter()) as Addrs);
        Box::pin(std::future::ready(addresses.ok_or_else(|| "the host's address was not checked".into())))
    }
}
