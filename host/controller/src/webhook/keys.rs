//! Every namespace's webhook secret, from one watch, so that a delivery costs the API server nothing.

use futures::StreamExt;
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Api,
    runtime::{
        WatchStreamExt,
        reflector::{self, ObjectRef, Store},
        watcher,
    },
};
use tokio::sync::watch;

use crate::WEBHOOK_SECRET;

const KEY: &str = "secret";

pub struct Keys {
    secrets: Store<Secret>,
    is_listed: watch::Receiver<bool>,
}

impl Keys {
    pub fn follow(client: kube::Client) -> Self {
        let ((secrets, writer), (listed, is_listed)) = (reflector::store(), watch::channel(false));
        let named = watcher::Config::default().fields(&format!("metadata.name={WEBHOOK_SECRET}"));
        let events = watcher(Api::<Secret>::all(client), named).default_backoff().reflect(writer);
        tokio::spawn(events.for_each(move |event| {
            match event {
                Ok(watcher::Event::InitDone) => drop(listed.send_replace(true)),
                Ok(_) => {}
                Err(error) => tracing::warn!(resource = WEBHOOK_SECRET, %error, "watch failed; trying again"),
            }
            std::future::ready(())
        }));
        Self { secrets, is_listed }
    }

    /// Waits for the first list.
    pub async fn of(&self, namespace: &str) -> Option<Vec<u8>> {
        self.is_listed.clone().wait_for(|is_listed| *is_listed).await.ok()?;
        let secret = self.secrets.get(&ObjectRef::new(WEBHOOK_SECRET).within(namespace))?;
        // `--from-file` and `echo | base64` leave a line feed at the end.
        Some(secret.data.as_ref()?.get(KEY)?.0.trim_ascii_end().to_vec()).filter(|key| !key.is_empty())
    }
}
