//! Loads and saves inventories.

mod format;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use holdfast_api::HOME;
use holdfast_plan::{INVENTORY_PREFIX, Inventory};
use serde_json::{Value, json};

pub use self::format::decode_inventory;
use self::format::first_name;
use crate::{
    ApiError, Cluster,
    cluster::{Apply, Detail, path},
};

/// Its value is the UID of the inventory's Application.
pub const INVENTORY_LABEL: &str = "holdfast.dev/inventory";

#[derive(Debug, thiserror::Error)]
pub enum LedgerError {
    #[error("the inventory has format {0}, which a newer Holdfast wrote; upgrade the controller")]
    TooNew(u32),
    #[error("the inventory would outgrow 64 MiB; prune or split the Application")]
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
    /// Of its first Secret. `None` if there is none.
    pub resource_version: Option<String>,
    /// It could not be read, and is taken to be empty.
    pub damaged: bool,
    secret_uid: String,
    continued_in: Vec<String>,
}

/// One Application's inventory, and what is known to be saved of it.
pub struct Ledger {
    uid: Arc<str>,
    saved: Loaded,
}

fn secret_path(name: &str) -> String {
    path("v1", "secrets", HOME, name)
}

impl Ledger {
    pub fn new(uid: &Arc<str>, saved: Loaded) -> Self {
        Self { uid: uid.clone(), saved }
    }

    pub async fn load(cluster: &Cluster, uid: &str) -> Result<Loaded, LedgerError> {
        let get = |name: String| async move { cluster.get(&secret_path(&name)).await.map_err(LedgerError::Unread) };
        let mut secrets = Vec::from_iter(get(first_name(uid)).await?);
        for name in secrets.first().map(format::continued_in).unwrap_or_default() {
            secrets.extend(get(name).await?);
        }
        decode_inventory(uid, &secrets)
    }

    /// Gives the inventory of an Application that is gone to the garbage collector.
    ///
    /// It has no owner until then, or `kubectl delete --cascade=foreground` would take it before the cascade needs it.
    pub async fn discard(cluster: &Cluster, uid: &str) {
        let owner = json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "name": uid, "uid": uid});
        let patch = json!({"metadata": {"ownerReferences": [owner]}});
        if let Err(error) = cluster.patch(&secret_path(&first_name(uid)), &patch).await {
            tracing::debug!(uid, %error, "cannot discard the inventory; the next controller will");
        }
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
            self.write(cluster, inventory).await?;
        }
        unchanged.basis.clone_from(&inventory.basis);
        (self.saved.inventory, self.saved.damaged) = (Arc::new(unchanged), false);
        Ok(())
    }

    /// The first Secret is written last, and the others go to whichever of two sets of names it does not use now.
    /// So a crash leaves either the old inventory or the new one.
    async fn write(&mut self, cluster: &Cluster, inventory: &Inventory) -> Result<(), LedgerError> {
        let parts = format::pack(inventory)?;
        if parts.len() > 1 && self.saved.resource_version.is_none() {
            // It owns the others, so it must exist before them.
            self.write_first(cluster, &format::pack(&Inventory::default())?[0], Vec::new()).await?;
        }
        let side = if self.saved.continued_in.first().is_some_and(|name| name.ends_with("-a1")) { 'b' } else { 'a' };
        let owner =
            json!({"apiVersion": "v1", "kind": "Secret", "name": first_name(&self.uid), "uid": self.saved.secret_uid});
        let mut names = Vec::new();
        for (number, part) in parts.iter().enumerate().skip(1) {
            let name = format!("{INVENTORY_PREFIX}{}-{side}{number}", self.saved.secret_uid);
            let mut secret = self.secret(&name, format::data(part, &[]));
            secret["metadata"]["ownerReferences"] = json!([owner]);
            let how = Apply { dry_run: false, strict: false, detail: Detail::Metadata };
            cluster.apply(&secret_path(&name), &secret, how).await.map_err(LedgerError::Unsaved)?;
            names.push(name);
        }
        self.write_first(cluster, &parts[0], names).await
    }

    async fn write_first(&mut self, cluster: &Cluster, part: &[u8], others: Vec<String>) -> Result<(), LedgerError> {
        let name = first_name(&self.uid);
        let mut secret = self.secret(&name, format::data(part, &others));
        secret["metadata"]["resourceVersion"] = self.saved.resource_version.clone().into();
        let written = match self.saved.resource_version {
            Some(_) => cluster.replace(&secret_path(&name), &secret).await,
            None => cluster.create(&secret_path(""), &secret).await,
        };
        let answer = written.map_err(|error| match error.code {
            404 | 409 => LedgerError::Changed,
            _ => LedgerError::Unsaved(error),
        })?;
        let metadata = |key: &str| answer["metadata"][key].as_str().unwrap_or_default().to_owned();
        (self.saved.resource_version, self.saved.secret_uid) = (Some(metadata("resourceVersion")), metadata("uid"));
        self.saved.continued_in = others;
        Ok(())
    }

    fn secret(&self, name: &str, data: Value) -> Value {
        let metadata = json!({"name": name, "labels": {INVENTORY_LABEL: self.uid}});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})
    }
}
