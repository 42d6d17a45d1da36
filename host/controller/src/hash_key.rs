//! The key for the hashes of secret content. Without it, a hash in an inventory would confirm a guessed password.

use anyhow::Context;
use holdfast_api::HOME;
use holdfast_plan::{HASH_KEY_NAME as NAME, HashKey};
use holdfast_sync::{Cluster, random_key};
use serde_json::json;

/// Makes the key on first use. If it is lost, each Application that has a Secret syncs once more.
pub async fn load(cluster: &Cluster) -> anyhow::Result<HashKey> {
    let secrets = format!("/api/v1/namespaces/{HOME}/secrets");
    loop {
        if let Some(secret) = cluster.get(&format!("{secrets}/{NAME}")).await? {
            return Ok(HashKey::derive(
                secret["data"]["key"].as_str().with_context(|| format!("the Secret {NAME} has no `key`; delete it"))?,
            ));
        }
        let key = random_key();
        match cluster
            .create(&secrets, &json!({"metadata": {"name": NAME}, "immutable": true, "stringData": {"key": key}}))
            .await
        {
            Err(error) if error.code != 409 => return Err(error).context(format!("cannot create the Secret {NAME}")),
            _ => {}
        }
    }
}
