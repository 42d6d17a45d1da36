//! Plugin resources: fetches each one's component, checks it, compiles it, and says how that went.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use holdfast_api::{GROUP, GitFile, HOME, PluginSpec, PluginStatus};
use holdfast_objects::{Reason, Refusal};
use holdfast_render::{Description, Limits, MAX_PLUGIN_BYTES, Plugin};
use holdfast_source::{Digest, Fetcher, Provenance};
use holdfast_sync::now;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::json;
use tokio::{sync::watch, task::JoinSet};

use crate::{shared::Shared, status};

/// How long a render waits for a plugin that is loading. After that it is refused until the plugin is there.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_RETRY: Duration = Duration::from_secs(120);

/// By name.
#[derive(Default)]
pub struct Loaders(Mutex<HashMap<String, Loader>>);

struct Loader {
    of: (Option<String>, Option<i64>),
    has_tried: watch::Receiver<bool>,
    /// Dropping it ends the task.
    _task: JoinSet<()>,
}

impl Loaders {
    /// Returns once each of these has loaded or failed to.
    pub async fn settled(&self, names: impl Iterator<Item = &str>) {
        let waits: Vec<_> = names.filter_map(|name| Some(self.0.lock().get(name)?.has_tried.clone())).collect();
        for mut has_tried in waits {
            let _ = tokio::time::timeout(PATIENCE, has_tried.wait_for(|has_tried| *has_tried)).await;
        }
    }
}

pub fn changed(shared: &Arc<Shared>, name: &str, resource: Option<&holdfast_api::Plugin>) {
    let mut loaders = shared.plugin_loaders.0.lock();
    let Some(resource) = resource else {
        loaders.remove(name);
        shared.renderer.declare(name, None);
        return shared.plugins_changed();
    };
    let of = (resource.uid(), resource.metadata.generation);
    if loaders.get(name).is_none_or(|loader| loader.of != of) {
        // Neither the earlier version nor a bundled plugin of that name may stand in for it.
        shared.renderer.declare(name, Some(Err(Reason::PluginNotFound.because("its Plugin is still loading"))));
        let ((tried, has_tried), mut task) = (watch::channel(false), JoinSet::new());
        task.spawn(keep_loading(shared.clone(), resource.clone(), tried));
        loaders.insert(name.to_owned(), Loader { of, has_tried, _task: task });
    }
}

async fn keep_loading(shared: Arc<Shared>, resource: holdfast_api::Plugin, tried: watch::Sender<bool>) {
    let (name, uid) = (resource.name_any(), resource.uid().unwrap_or_default());
    let (mut written, mut pause) = (resource.status.clone().unwrap_or_default(), Duration::from_secs(1));
    let mut declared = None;
    loop {
        // Not on one of the renders' turns: compiling a large component takes many seconds.
        let (this, spec) = (shared.clone(), resource.spec.clone());
        let loaded = tokio::task::spawn_blocking(move || load(&this, &spec)).await;
        let loaded = loaded.unwrap_or_else(|why| Err(Reason::HostCallFailed.because(why)));
        let status = describe(&resource, loaded.as_ref().map(|(_, description)| description), &written);
        let failure = loaded.as_ref().err().cloned();
        if declared.replace(failure.clone()).as_ref() != Some(&failure) {
            let loaders = shared.plugin_loaders.0.lock();
            // This task may have been replaced a moment ago, and not know it yet.
            if loaders.get(&name).is_some_and(|loader| loader.has_tried.same_channel(&tried.subscribe())) {
                shared.renderer.declare(&name, Some(loaded.map(|(plugin, _)| plugin)));
                shared.plugins_changed();
            }
            tracing::info!(plugin = name, error = failure.as_ref().map(ToString::to_string), "loaded plugin");
        }
        tried.send_replace(true);
        let path = format!("/apis/{GROUP}/v1alpha1/namespaces/{HOME}/plugins/{name}");
        let is_written = status == written || shared.cluster.set_status(&path, &uid, &json!(status)).await.is_ok();
        if is_written {
            written = status;
            if !failure.is_some_and(|refusal| refusal.reason.may_pass()) {
                return;
            }
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(LONGEST_RETRY);
    }
}

fn load(shared: &Shared, spec: &PluginSpec) -> Result<(Plugin, Description), Refusal> {
    let wasm = fetch(&shared.feeds.fetcher(), spec).map_err(|why| Reason::SourceUnavailable.because(why))?;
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
    let plugin = Plugin::new(wasm, spec.grants.iter().copied().collect(), limits);
    let (description, _) = shared.renderer.describe(&plugin)?;
    description.needs.iter().try_for_each(|&need| plugin.grants.check(need))?;
    Ok((plugin, description))
}

fn fetch(fetcher: &Fetcher, spec: &PluginSpec) -> anyhow::Result<Vec<u8>> {
    Ok(match (&spec.oci, &spec.url, &spec.git) {
        (Some(reference), ..) => fetcher.pull_component(reference, Provenance::Operator, MAX_PLUGIN_BYTES)?.bytes,
        (_, Some(url), _) => fetcher.download(url, Provenance::Operator, MAX_PLUGIN_BYTES)?,
        (.., Some(GitFile { repo_url, target_revision, path })) => {
            let snapshot = fetcher.git(repo_url, target_revision, Provenance::Operator, Instant::now())?;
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
