//! Each Application's seed. It is a Secret in the controller's namespace, named for the Application, which therefore finds it again if made anew.

use std::{collections::HashMap, sync::Arc};

use holdfast_api::HOME;
use holdfast_objects::digest;
use holdfast_plan::SEED_PREFIX;
use holdfast_render::Seed;
use holdfast_sync::{ApiError, Cluster, now, random_key};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

const FORMAT: &str = "1";

pub struct SeedStore {
    home: Cluster,
    /// By the Secret's name.
    known: Mutex<HashMap<String, Stored>>,
}

#[derive(Clone)]
struct Stored {
    seed: Result<Seed, String>,
    /// The id of the request that made it, so that one request renews once.
    renewed_by: String,
    revision: u64,
}

fn path(name: &str) -> String {
    format!("/api/v1/namespaces/{HOME}/secrets/{name}").trim_end_matches('/').to_owned()
}

fn secret_name(app: &str) -> String {
    let name = format!("{SEED_PREFIX}{app}");
    if name.len() <= 253 { name } else { format!("{SEED_PREFIX}{}", digest(&app)) }
}

/// `None` if there is none, or it may not be read.
pub async fn stored_seed(home: &Cluster, namespace: &str, app: &str) -> Option<Seed> {
    let secret = home.get(&path(&secret_name(&format!("{namespace}.{app}")))).await.ok()??;
    Stored::of(&serde_json::from_value(secret).ok()?).seed.ok()
}

impl Stored {
    fn of(secret: &Secret) -> Self {
        let text = |key: &str| str::from_utf8(&secret.data.as_ref()?.get(key)?.0).ok();
        let read = || {
            text("format").filter(|format| *format == FORMAT)?;
            let bytes = blake3::derive_key("holdfast.dev seed 1", text("seed")?.as_bytes());
            Some(Seed { bytes, made_at: text("madeAt")?.parse().ok()?, is_renewing: text("renewing")? == "true" })
        };
        let unreadable = || {
            format!(
                "the Secret {} is not a seed of format {FORMAT}; restore it, or run `holdfast renew`",
                secret.name_any()
            )
        };
        Self {
            seed: read().ok_or_else(unreadable),
            renewed_by: text("renewedBy").unwrap_or_default().to_owned(),
            revision: secret.resource_version().and_then(|revision| revision.parse().ok()).unwrap_or(0),
        }
    }
}

impl SeedStore {
    pub fn new(cluster: &Cluster) -> Arc<Self> {
        Arc::new(Self { home: cluster.clone(), known: Mutex::default() })
    }

    /// Takes in what the watch or a write has shown. The watch may be behind our own writes.
    pub fn set(&self, name: &str, secret: Option<&Secret>) {
        let mut known = self.known.lock();
        match secret.map(Stored::of) {
            Some(stored) if known.get(name).is_some_and(|known| known.revision > stored.revision) => None,
            Some(stored) => known.insert(name.to_owned(), stored),
            None => known.remove(name),
        };
    }

    pub fn is_for(secret: &str, app: &str) -> bool {
        secret == secret_name(app)
    }

    pub fn known(&self, app: &str) -> Option<Seed> {
        self.stored(app)?.seed.ok()
    }

    pub async fn get(&self, app: &str) -> Result<Seed, String> {
        let name = secret_name(app);
        if self.stored(app).is_none() {
            let secret = json!({"metadata": {"name": name}, "stringData": fresh("")});
            let stored = match self.home.create(&path(""), &secret).await {
                Err(why) if why.code != 409 => Err(why),
                _ => self.home.get(&path(&name)).await,
            };
            self.take_in(&name, stored)?;
        }
        self.stored(app).ok_or_else(|| format!("the Secret {name} was deleted"))?.seed
    }

    pub async fn renew(&self, app: &str, request: &str) -> Result<(), String> {
        if self.stored(app).is_none() {
            self.get(app).await?;
        }
        if self.stored(app).is_some_and(|stored| stored.renewed_by == request) {
            Ok(())
        } else {
            self.write(app, fresh(request)).await
        }
    }

    /// The new values are applied, so live ones are safe from generated ones again.
    pub async fn finish_renewal(&self, app: &str) -> Result<(), String> {
        self.write(app, json!({"renewing": "false"})).await
    }

    async fn write(&self, app: &str, data: Value) -> Result<(), String> {
        let name = secret_name(app);
        self.take_in(&name, self.home.patch(&path(&name), &json!({"stringData": data})).await.map(Some))
    }

    fn take_in(&self, name: &str, answer: Result<Option<Value>, ApiError>) -> Result<(), String> {
        let secret = answer.map_err(|why| format!("cannot write the Secret {name}: {why}"))?;
        self.set(name, secret.and_then(|secret| serde_json::from_value(secret).ok()).as_ref());
        Ok(())
    }

    fn stored(&self, app: &str) -> Option<Stored> {
        self.known.lock().get(&secret_name(app)).cloned()
    }
}

fn fresh(request: &str) -> Value {
    let [made_at, renewing] = [(now() / 1000).to_string(), (!request.is_empty()).to_string()];
    json!({"format": FORMAT, "seed": random_key(), "madeAt": made_at, "renewing": renewing, "renewedBy": request})
}
