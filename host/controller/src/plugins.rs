//! Plugin resources: fetches each one's component, checks it, compiles it, and says how that went.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use holdfast_api::{GROUP, GitFile, HOME, PluginSpec, PluginStatus};
use holdfast_objects::{Reason, Refusal};
use holdfast_render::{DeclaredPlugins, Description, Limits, MAX_PLUGIN_BYTES, Plugin};
use holdfast_source::{Digest, Fetcher, Provenance};
use holdfast_sync::now;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};

use crate::{shared::Shared, sharing::SharedWith, status, tenant::Tenant};

/// How long a render waits for a plugin that is loading. After that it is refused until the plugin is there.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

/// One tenant's, by name.
#[derive(Default)]
pub struct Loaders(Mutex<HashMap<String, Loader>>);

/// `None` until the first attempt is over.
type Loaded = Option<Result<Plugin, Refusal>>;

struct Loader {
    of: (Option<String>, Option<i64>),
    shared_with: SharedWith,
    loaded: watch::Receiver<Loaded>,
    /// Dropping it ends the task.
    _task: JoinSet<()>,
}

impl Tenant {
    /// A Plugin of its own, or else one that the operator shares with it.
    fn loader(&self, name: &str) -> Option<watch::Receiver<Loaded>> {
        let own = self.plugins.0.lock().get(name).map(|loader| loader.loaded.clone());
        own.or_else(|| {
            let operators = self.operator.as_ref()?.plugins.0.lock();
            operators
                .get(name)
                .filter(|loader| loader.shared_with.includes(&self.name))
                .map(|loader| loader.loaded.clone())
        })
    }

    /// Returns once a Plugin of that name, if there is one, has loaded or failed to.
    pub async fn await_plugin(&self, name: &str) {
        if let Some(mut loaded) = self.loader(name) {
            let _ = tokio::time::timeout(PATIENCE, loaded.wait_for(Option::is_some)).await;
        }
    }

    /// Counts the changes to the plugins that it may use.
    pub fn plugin_changes(&self) -> u64 {
        self.plugin_changes.load(Relaxed) + self.operator.as_ref().map_or(0, |operator| operator.plugin_changes())
    }
}

impl DeclaredPlugins for Tenant {
    /// While one loads, neither its earlier version nor a bundled plugin of that name stands in for it.
    fn find(&self, name: &str) -> Option<Result<Plugin, Refusal>> {
        let loaded = self.loader(name)?.borrow().clone();
        Some(loaded.unwrap_or_else(|| Err(Reason::PluginNotFound.because("its Plugin is still loading"))))
    }
}

pub fn changed(shared: &Arc<Shared>, tenant: &Arc<Tenant>, name: &str, resource: Option<&holdfast_api::Plugin>) {
    let mut loaders = tenant.plugins.0.lock();
    let Some(resource) = resource else {
        loaders.remove(name);
        return shared.plugins_changed(tenant);
    };
    let (of, shared_with) = ((resource.uid(), resource.metadata.generation), SharedWith::of(resource));
    if loaders.get(name).is_none_or(|loader| (&loader.of, &loader.shared_with) != (&of, &shared_with)) {
        let ((sender, loaded), mut task) = (watch::channel(None), JoinSet::new());
        task.spawn(keep_loading(shared.clone(), tenant.clone(), resource.clone(), sender));
        loaders.insert(name.to_owned(), Loader { of, shared_with, loaded, _task: task });
    }
}

async fn keep_loading(
    shared: Arc<Shared>,
    tenant: Arc<Tenant>,
    resource: holdfast_api::Plugin,
    sender: watch::Sender<Loaded>,
) {
    let (name, uid) = (resource.name_any(), resource.uid().unwrap_or_default());
    let (mut written, mut pause) = (resource.status.clone().unwrap_or_default(), Duration::from_secs(1));
    tenant.listed().await;
    loop {
        // On one of the tenant's turns to fetch, not to render: compiling a large component takes many seconds.
        let (this, spec, is_tenants) = (shared.clone(), resource.spec.clone(), tenant.operator.is_some());
        let work = move |fetcher: &Fetcher, provenance: Provenance<'_>| {
            let wasm = fetch(fetcher, provenance, &spec).map_err(|why| why.to_string())?;
            Ok(load(&this, wasm, &spec, is_tenants))
        };
        let loaded = tenant.feeds.fetch(None, work).await.flatten();
        let status = describe(&resource, loaded.as_ref().map(|(_, description)| description), &written);
        let failure = loaded.as_ref().err().cloned();
        let earlier = sender.send_replace(Some(loaded.map(|(plugin, _)| plugin)));
        if earlier.map(Result::err).as_ref() != Some(&failure) {
            shared.plugins_changed(&tenant);
            tracing::info!(
                plugin = name,
                namespace = tenant.name,
                error = failure.as_ref().map(ToString::to_string),
                "loaded plugin"
            );
        }
        let path = format!("/apis/{GROUP}/v1alpha1/namespaces/{}/plugins/{name}", tenant.name);
        let is_ours = shared.shard.has(&tenant.name, &name);
        if !is_ours || status == written || shared.home.set_status(&path, &uid, &json!(status)).await.is_ok() {
            written = status;
            if !failure.is_some_and(|refusal| refusal.reason.may_pass()) {
                return;
            }
        } else {
            // It may have been stored all the same.
            written.observed_generation = 0;
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_RETRY);
    }
}

fn load(shared: &Shared, wasm: Vec<u8>, spec: &PluginSpec, is_tenants: bool) -> Result<(Plugin, Description), Refusal> {
    let actual = Digest::of(&wasm).to_string();
    if actual != spec.digest {
        // It may pass: the right component may be about to be pushed.
        return Err(Reason::DigestMismatch.because(format!(
            "the component's digest is {actual}, not {}. If you trust that component, put its digest in spec.digest",
            spec.digest
        )));
    }
    let usual = shared.renderer.limits();
    let limits = Limits {
        time: spec.limits.timeout.map_or(usual.time, Duration::from),
        memory_bytes: spec.limits.memory_mib.map_or(usual.memory_bytes, |mebibytes| (mebibytes as usize) << 20),
        ..usual
    };
    if is_tenants && (limits.time > usual.time || limits.memory_bytes > usual.memory_bytes) {
        let (time, mebibytes) = (usual.time, usual.memory_bytes >> 20);
        return Err(Reason::InvalidSpec.because(format!(
            "outside {HOME}, the limits may not exceed the controller's: {time:?} and {mebibytes} MiB"
        )));
    }
    let plugin = Plugin::new(wasm, spec.grants.iter().copied().collect(), limits);
    let (description, _) = shared.renderer.describe(&plugin)?;
    description.needs.iter().try_for_each(|&need| plugin.grants.check(need))?;
    Ok((plugin, description))
}

fn fetch(fetcher: &Fetcher, provenance: Provenance<'_>, spec: &PluginSpec) -> anyhow::Result<Vec<u8>> {
    Ok(match (&spec.oci, &spec.url, &spec.git) {
        (Some(reference), ..) => fetcher.pull_component(reference, provenance, MAX_PLUGIN_BYTES)?.bytes,
        (_, Some(url), _) => fetcher.download(url, provenance, MAX_PLUGIN_BYTES)?,
        (.., Some(GitFile { repo_url, target_revision, path })) => {
            let snapshot = fetcher.git(repo_url, target_revision, provenance, Instant::now())?;
            snapshot
                .tree
                .read(path)?
                .ok_or_else(|| anyhow::anyhow!("commit {:.10} has no file {path}", snapshot.commit))?
                .bytes
        }
        _ => anyhow::bail!("set one of oci, url and git"),
    })
}

fn describe(
    resource: &holdfast_api::Plugin,
    loaded: Result<&Description, &Refusal>,
    before: &PluginStatus,
) -> PluginStatus {
    let (ready, reason, message) = match loaded {
        Ok(_) => ("True", "Loaded".to_owned(), String::new()),
        Err(refusal) => ("False", format!("{:?}", refusal.reason), format!("{:.2000}", refusal.message)),
    };
    let unchanged = before.conditions.first().filter(|earlier| earlier.status == ready);
    let last_transition_time =
        unchanged.map_or_else(|| status::time(now()), |earlier| earlier.last_transition_time.clone());
    let observed_generation = resource.metadata.generation;
    let condition = Condition {
        type_: "Ready".to_owned(),
        status: ready.to_owned(),
        reason,
        message,
        last_transition_time,
        observed_generation,
    };
    let [version, summary, digest] =
        loaded.map(|it| [&it.version, &it.summary, &resource.spec.digest].map(String::clone)).unwrap_or_default();
    PluginStatus {
        observed_generation: observed_generation.unwrap_or_default(),
        version,
        summary,
        digest,
        conditions: vec![condition],
    }
}
