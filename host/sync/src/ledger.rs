//! Where an inventory is stored: gzipped JSON in a Secret, because it holds hashes of other Secrets.

use std::{
    io::{Read, Write},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use holdfast_api::HOME;
use holdfast_plan::{INVENTORY_PREFIX, Inventory};
use serde_json::{Value, json};

use crate::{ApiError, Cluster, cluster::path};

/// Its value is the UID of the inventory's Application.
pub const INVENTORY_LABEL: &str = "holdfast.dev/inventory";

const FORMAT: u32 = 1;

/// A Secret's limit.
const MAX_BYTES: usize = 1 << 20;

/// What an intent grows by once it has a UID and two hashes, compressed.
const GROWTH_OF_AN_INTENT: usize = 50;

/// Far above a real inventory; it stops a damaged one from filling memory.
const MAX_PLAIN_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("the inventory has format {0}, which a newer Holdfast wrote; upgrade the controller")]
    TooNew(u32),
    #[error("the inventory would outgrow the 1 MiB that a Secret holds; split the Application")]
    TooLarge,
    #[error("the inventory was changed by someone else; is a second controller running?")]
    Changed,
    #[error("cannot save the inventory: {0}")]
    Unsaved(ApiError),
    #[error("cannot read the inventory: {0}")]
    Unread(ApiError),
}

/// An inventory as it was found.
#[derive(Clone, Default)]
pub struct Loaded {
    pub inventory: Arc<Inventory>,
    /// `None` if there is no Secret.
    pub resource_version: Option<String>,
    /// It could not be read, and is taken to be empty.
    pub damaged: bool,
}

/// One Application's inventory, and what is known to be saved of it.
pub struct Ledger {
    name: String,
    uid: Arc<str>,
    saved: Loaded,
}

/// Reads the Secret that holds an inventory.
pub fn decode_inventory(secret: &Value) -> Result<Loaded, LedgerError> {
    let bytes = |key: &str| BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok();
    let format = bytes("format").and_then(|text| String::from_utf8(text).ok()?.parse().ok());
    if let Some(newer) = format.filter(|&format| format > FORMAT) {
        return Err(LedgerError::TooNew(newer));
    }
    let inventory = bytes("inventory.json.gz").filter(|_| format == Some(FORMAT)).and_then(|packed| {
        // Reading to the end is what checks gzip's checksum.
        let mut json = Vec::new();
        GzDecoder::new(&packed[..]).take(MAX_PLAIN_BYTES).read_to_end(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    });
    let resource_version = secret["metadata"]["resourceVersion"].as_str().map(str::to_owned);
    Ok(Loaded { damaged: inventory.is_none(), inventory: Arc::new(inventory.unwrap_or_default()), resource_version })
}

fn encode(inventory: &Inventory) -> Result<Vec<u8>, LedgerError> {
    let json = serde_json::to_vec(inventory).expect("an inventory's maps have string keys");
    let intents = inventory.entries.values().filter(|entry| entry.applied.is_none()).count();
    let packed = [Compression::fast(), Compression::best()].into_iter().map(|level| {
        let mut encoder = GzEncoder::new(Vec::new(), level);
        encoder.write_all(&json).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
    });
    // Refusing now is what keeps us from creating objects that could not be recorded.
    packed
        .into_iter()
        .find(|packed| packed.len() + intents * GROWTH_OF_AN_INTENT < MAX_BYTES)
        .ok_or(LedgerError::TooLarge)
}

impl Ledger {
    pub fn new(name: &str, uid: &Arc<str>, saved: Loaded) -> Self {
        Self { name: name.to_owned(), uid: uid.clone(), saved }
    }

    pub async fn load(cluster: &Cluster, uid: &str) -> Result<Loaded, LedgerError> {
        let secret = cluster.get(&path("v1", "secrets", HOME, &format!("{INVENTORY_PREFIX}{uid}"))).await;
        secret.map_err(LedgerError::Unread)?.as_ref().map_or_else(|| Ok(Loaded::default()), decode_inventory)
    }

    pub fn saved(&self) -> &Loaded {
        &self.saved
    }

    /// Writes the inventory, if it differs from what is saved and nobody else has written since.
    pub async fn save(&mut self, cluster: &Cluster, inventory: &Inventory) -> Result<(), LedgerError> {
        if *self.saved.inventory == *inventory && !self.saved.damaged {
            return Ok(());
        }
        // A commit that touches nothing of this Application is not worth a write.
        let mut unchanged = inventory.clone();
        if let (Some(basis), Some(saved)) = (&mut unchanged.basis, &self.saved.inventory.basis) {
            basis.commit.clone_from(&saved.commit);
        }
        if unchanged != *self.saved.inventory || self.saved.damaged {
            self.saved.resource_version = Some(self.write(cluster, inventory).await?);
        }
        unchanged.basis.clone_from(&inventory.basis);
        (self.saved.inventory, self.saved.damaged) = (Arc::new(unchanged), false);
        Ok(())
    }

    async fn write(&self, cluster: &Cluster, inventory: &Inventory) -> Result<String, LedgerError> {
        let name = format!("{INVENTORY_PREFIX}{}", self.uid);
        let owner =
            json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "name": self.name, "uid": self.uid});
        let secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": name,
                "labels": {INVENTORY_LABEL: self.uid},
                "ownerReferences": [owner],
                "resourceVersion": self.saved.resource_version,
            },
            "data": {
                "format": BASE64_STANDARD.encode(FORMAT.to_string()),
                "inventory.json.gz": BASE64_STANDARD.encode(encode(inventory)?),
            },
        });
        let written = match self.saved.resource_version {
            Some(_) => cluster.replace(&path("v1", "secrets", HOME, &name), &secret).await,
            None => cluster.create(&path("v1", "secrets", HOME, ""), &secret).await,
        };
        match written {
            Ok(answer) => Ok(answer["metadata"]["resourceVersion"].as_str().unwrap_or_default().to_owned()),
            Err(error) if matches!(error.code, 404 | 409) => Err(LedgerError::Changed),
            Err(error) => Err(LedgerError::Unsaved(error)),
        }
    }
}
