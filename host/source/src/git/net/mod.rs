//! Repositories on other machines.

mod http;
mod limits;
mod protocol;
mod scratch;
mod ssh;
mod store;

use std::path::PathBuf;
use std::sync::Arc;

use gix::protocol::transport::client::blocking_io::Transport;
use parking_lot::Mutex;

use self::limits::Budget;
pub use self::limits::Timeouts;
use self::scratch::Scratch;
use self::store::Store;
use super::Credentials;
use super::error::Cause;
use super::objects::{self, Commit, Objects};
use super::origin::Origin;
use super::refs::{Refs, Target};

/// Past this, a fetch starts a new store, so that lookups stay fast and old objects can go.
const MAX_PACKS: usize = 32;

/// What all remote repositories share.
pub(super) struct Network {
    dir: PathBuf,
    timeouts: Timeouts,
    clients: http::Clients,
}

impl Network {
    pub fn new(dir: PathBuf, timeouts: Timeouts) -> Self {
        Self { dir, timeouts, clients: http::Clients::new(timeouts.silence) }
    }

    pub fn http(self: &Arc<Self>, url: gix::Url, credentials: &Credentials) -> Result<Server, &'static str> {
        Ok(self.server(Endpoint::Http(http::Endpoint::new(url, credentials)?)))
    }

    pub fn ssh(self: &Arc<Self>, url: &gix::Url, credentials: &Credentials) -> Result<Server, &'static str> {
        Ok(self.server(Endpoint::Ssh(ssh::Endpoint::new(url, credentials)?)))
    }

    fn server(self: &Arc<Self>, endpoint: Endpoint) -> Server {
        Server { network: self.clone(), endpoint, store: Mutex::default() }
    }
}

enum Endpoint {
    Http(http::Endpoint),
    Ssh(ssh::Endpoint),
}

pub(super) struct Server {
    network: Arc<Network>,
    endpoint: Endpoint,
    store: Mutex<Arc<Store>>,
}

type Connection = Box<dyn Transport>;

impl Server {
    fn talk<T>(&self, budget: Budget, talk: impl FnOnce(Connection) -> Result<T, Cause>) -> Result<T, Cause> {
        match &self.endpoint {
            Endpoint::Http(endpoint) => talk(endpoint.connect(&self.network.clients, budget)?),
            Endpoint::Ssh(endpoint) => endpoint.talk(&Scratch::new(&self.network.dir)?, budget, talk),
        }
    }
}

impl Origin for Server {
    fn poll(&self, prefixes: &[String]) -> Result<Refs, Cause> {
        self.talk(Budget::for_poll(self.network.timeouts), |connection| protocol::list_refs(connection, prefixes))
    }

    fn fetch(&self, target: Target) -> Result<(Commit, Arc<dyn Objects>), Cause> {
        let base = self.store.lock().clone();
        let base = if base.commits.len() < MAX_PACKS { base } else { Arc::default() };
        let scratch = Scratch::new(&self.network.dir)?;
        let mut store = self.talk(Budget::for_fetch(self.network.timeouts), |connection| {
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
