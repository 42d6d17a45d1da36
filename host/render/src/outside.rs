//! What a render may need from beyond its repository. The controller and the CLI each supply these.

use holdfast_manifest::split_api_version;
use holdfast_objects::{ObjectId, Refusal};
use holdfast_source::Snapshot;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Plugin, Remote};

/// The keys and values at one path of a store.
pub type Data = Map<String, Value>;

/// The secrets that an Application may use. An error must not quote the path, a value or a credential.
pub trait Secrets: Send + Sync {
    fn read(&self, store: &str, path: &str, version: Option<&str>) -> Result<Option<Data>, String>;

    /// `None` if no key fits.
    fn decrypt(&self, store: &str, ciphertext: &[u8]) -> Result<Option<Vec<u8>>, String>;

    /// A Secret in the Application's namespace. Only the Application can name one; no plugin can.
    fn beside(&self, name: &str) -> Result<Option<Data>, String>;
}

/// The Plugin resources that an Application may use. They come before files and the bundle.
pub trait DeclaredPlugins: Send + Sync {
    /// The plugin of that name, or why it cannot be used.
    fn find(&self, name: &str) -> Option<Result<Plugin, Refusal>>;
}

pub trait Remotes: Send + Sync {
    /// The URL came from a repository's contents, so the outbound policy applies.
    fn fetch(&self, remote: &Remote) -> Result<Snapshot, String>;
}

/// The destination cluster.
pub trait Live: Send + Sync {
    /// `None` if the cluster is known not to serve the kind.
    fn is_namespaced(&self, api_version: &str, kind: &str) -> Result<Option<bool>, String>;

    /// Sorted by namespace and name.
    fn read(&self, lookup: &Lookup) -> Result<Vec<Value>, String>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lookup {
    pub api_version: String,
    pub kind: String,
    /// Empty for all of them, or for a cluster-scoped kind.
    pub namespace: String,
    /// `None` for a list.
    pub name: Option<String>,
}

impl Lookup {
    /// With an empty name for a list.
    pub fn id(&self) -> ObjectId {
        let name = self.name.as_deref().unwrap_or_default();
        ObjectId::new(split_api_version(&self.api_version).0, &self.kind, &self.namespace, name)
    }

    pub fn is_for_secrets(&self) -> bool {
        (self.api_version.as_str(), self.kind.as_str()) == ("v1", "Secret")
    }
}

pub trait Seeds: Send + Sync {
    /// The Application's seed, which is made on first use.
    fn seed(&self) -> Result<Seed, String>;
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Seed {
    pub bytes: [u8; 32],
    /// In seconds since 1970.
    pub made_at: u64,
    pub is_renewing: bool,
}

impl Seeds for Seed {
    fn seed(&self) -> Result<Seed, String> {
        Ok(*self)
    }
}
