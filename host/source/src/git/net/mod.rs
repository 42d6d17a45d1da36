//! Repositories on other machines.

mod http;
mod protocol;
mod scratch;
mod ssh;
mod store;

use std::sync::Arc;

use gix::protocol::transport::client::blocking_io::Transport;
use parking_lot::Mutex;
use reqwest::Url;

use self::scratch::Scratch;
use self::store::Store;
use super::objects::{self, Commit, Objects};
use super::origin::Origin;
use super::refs::{Refs, Target};
use crate::Credentials;
use crate::error::Cause;
use crate::net::{Network, Site};

/// Past this, a fetch starts a new store, so that lookups stay fast and old objects can go.
const MAX_PACKS: usize = 32;

/// Refs are held in memory. This is about a million of them.
const MAX_POLL_BYTES: u64 = 128 << 20;
const MAX_FETCH_BYTES: u64 = 2 << 30;

enum Endpoint {
    Http(Arc<Site>),
    Ssh(ssh::Endpoint),
}

pub(super) struct Server {
    network: Arc<Network>,
    endpoint: Endpoint,
    store: Mutex<Arc<Store>>,
}

type Connection = Box<dyn Transport>;

impl Server {
    pub fn http(network: &Arc<Network>, url: Url, credentials: &Credentials, is_trusted: bool) -> Result<Self, Cause> {
        Ok(Self::new(network, Endpoint::Http(Arc::new(Site::new(network, url, credentials, is_trusted)?))))
    }

    pub fn ssh(
        network: &Arc<Network>,
        url: &gix::Url,
        credentials: &Credentials,
        is_trusted: bool,
    ) -> Result<Self, Cause> {
        Ok(Self::new(network, Endpoint::Ssh(ssh::Endpoint::new(url, credentials, is_trusted)?)))
    }

    fn new(network: &Arc<Network>, endpoint: Endpoint) -> Self {
        Self { network: network.clone(), endpoint, store: Mutex::default() }
    }

    fn talk<T>(&self, max_bytes: u64, talk: impl FnOnce(Connection) -> Result<T, Cause>) -> Result<T, Cause> {
        let budget = self.network.budget(max_bytes);
        match &self.endpoint {
            Endpoint::Http(site) => talk(http::connect(site, budget)?),
            Endpoint::Ssh(endpoint) => endpoint.talk(&self.network, budget, talk),
        }
    }
}

impl Origin for Server {
    fn poll(&self, prefixes: &[String]) -> Result<Refs, Cause> {
        self.talk(MAX_POLL_BYTES, |connection| protocol::list_refs(connection, prefixes))
    }

    fn fetch(&self, target: Target) -> Result<(Commit, Arc<dyn Objects>), Cause> {
        let base = self.store.lock().clone();
        let base = if base.commits.len() < MAX_PACKS { base } else { Arc::default() };
        let scratch = Scratch::new(&self.network.dir)?;
        let mut store = self.talk(MAX_FETCH_BYTES, |connection| {
            protocol::fetch(connection, target.advertised, &base.commits, |pack| base.with_pack(pack, &scratch))
        })?;
        let commit = objects::peel(&store, target.peeled)?;
        store.commits.push(commit.id);
        let store = Arc::new(store);
        *self.store.lock() = store.clone();
        Ok((commit, store))
    }

    fn start_afresh(&self) {
        *self.store.lock() = Arc::default();
    }
}
