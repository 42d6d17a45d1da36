//! What the controller would give a render, as far as the user may read it.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use holdfast_api::{Application, ApplicationSpec, HOME, SECRET_TYPE_LABELS, Stage, SyncState};
use holdfast_controller::{cluster_facts, stored_seed};
use holdfast_manifest::split_api_version;
use holdfast_objects::Reason;
use holdfast_plan::Inventory;
use holdfast_render::{Context, Live, Lookup, Rendering, Seed, Seeds};
use holdfast_sync::Cluster;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{Api, api::ListParams};
use serde_json::Value;
use tokio::runtime::Handle;

use crate::{
    connection::plain,
    local::{Local, Opened, Subject, offline::throwaway_seed, secrets::Environment},
};

pub struct Surroundings {
    pub subject: Subject,
    answers: Arc<Answers>,
    /// It names a Secret that the user may not read.
    lacks_secret: bool,
}

struct Answers {
    runtime: Handle,
    cluster: Cluster,
    seed: Seed,
    is_seed_made_up: bool,
    was_seed_used: AtomicBool,
    was_asked_for_secrets: AtomicBool,
}

pub struct Made {
    pub rendering: Rendering,
    pub unknown: Unknown,
    pub message: Option<String>,
}

/// Which values of a render are not what the controller would write.
#[derive(Clone, Copy, PartialEq)]
pub enum Unknown {
    Nothing,
    Placeholders,
    /// All that derives from any secret.
    Derived,
}

/// What the live objects were rendered from.
#[derive(Clone)]
pub struct LastSync {
    pub spec: ApplicationSpec,
    pub commit: String,
    /// Without the inventory the present spec stands in, and it may have been edited since.
    pub is_certain: bool,
}

impl LastSync {
    pub fn of(stored: &Application, inventory: Option<&Inventory>) -> Option<Self> {
        if let Some(release) = inventory.and_then(|inventory| inventory.history.last()) {
            let spec =
                ApplicationSpec { source: None, sources: release.version.sources.to_vec(), ..stored.spec.clone() };
            return Some(Self { spec, commit: release.version.commit.clone(), is_certain: true });
        }
        let status = stored.status.as_ref()?;
        let is_certain =
            status.sync.status == SyncState::Synced && Some(status.observed_generation) == stored.metadata.generation;
        Some(Self { spec: stored.spec.clone(), commit: status.history.last()?.revision.clone(), is_certain })
    }
}

fn stages(spec: &ApplicationSpec) -> impl Iterator<Item = Stage> {
    spec.all_sources().iter().flat_map(|source| source.stages().unwrap_or_default())
}

pub fn uses_secrets(spec: &ApplicationSpec) -> bool {
    // A plugin of the user's own may have the grant.
    let is_plain = |name: &str| matches!(name, "directory" | "envsubst" | "jsonnet" | "kustomize" | "helm");
    let has_secret_values =
        |stage: &Stage| stage.values_from().iter().flatten().any(|it| it.config_map_key_ref.is_none());
    stages(spec).any(|stage| !is_plain(&stage.name) || has_secret_values(&stage))
}

impl Surroundings {
    /// What the Application's file has beside it comes before what the cluster has.
    pub async fn read(
        home: &Cluster,
        cluster: &Cluster,
        namespace: &str,
        mut subject: Subject,
        last_sync: Option<&LastSync>,
    ) -> anyhow::Result<Self> {
        let all: Vec<_> = last_sync.iter().map(|it| &it.spec).chain([&subject.spec]).flat_map(stages).collect();
        let mut config_maps = (*subject.config_maps).clone();
        for name in all.iter().flat_map(Stage::config_maps).filter(|name| !subject.config_maps.contains_key(name)) {
            let found = Api::<ConfigMap>::namespaced(home.client(), namespace).get_opt(&name).await.map_err(plain)?;
            config_maps.extend(found.map(|found| (name, found.data.unwrap_or_default())));
        }
        let (mut secrets, mut lacks_secret) = (subject.secrets.to_vec(), false);
        let api = |namespace: &str| Api::<Secret>::namespaced(home.client(), namespace);
        for named in
            all.iter().flat_map(|stage| stage.values_from().unwrap_or_default()).filter_map(|it| it.secret_key_ref)
        {
            match api(namespace).get_opt(&named.name).await {
                Ok(found) => secrets.extend(found),
                Err(_) => lacks_secret = true,
            }
        }
        // Without these a public repository or a checkout still serves.
        for namespace in BTreeSet::from([namespace, HOME]) {
            for label in SECRET_TYPE_LABELS {
                let logins = ListParams::default().labels(&format!("{label} in (repository,repo-creds)"));
                secrets.extend(api(namespace).list(&logins).await.into_iter().flatten());
            }
        }
        (subject.config_maps, subject.secrets) = (config_maps.into(), secrets.into());
        let seed = stored_seed(home, namespace, &subject.name).await;
        let answers = Answers {
            runtime: Handle::current(),
            cluster: cluster.clone(),
            is_seed_made_up: seed.is_none(),
            seed: seed.unwrap_or_else(throwaway_seed),
            was_seed_used: AtomicBool::new(false),
            was_asked_for_secrets: AtomicBool::new(false),
        };
        Ok(Self { subject, answers: answers.into(), lacks_secret })
    }

    /// With the user's own Vault and age keys if they serve, and otherwise with placeholders left in.
    pub fn render(&self, local: &Local, opened: &[Opened]) -> Made {
        let secrets = Arc::new(Environment::new(&self.subject.secrets).with_own_stores(!self.subject.is_tenants));
        let real = local.render(&self.subject, opened, |context| Context {
            secrets: Some(secrets.clone()),
            ..self.context(context)
        });
        let why = match &real.result {
            Err(refusal) if refusal.reason == Reason::SecretUnavailable || self.lacks_secret => {
                refusal.message.as_str()
            }
            _ if self.lacks_secret => "a Secret in `valuesFrom` may not be read",
            _ if self.answers.is_seed_made_up && self.answers.was_seed_used.load(Relaxed) => {
                let message =
                    Some("Secret values are not compared: the seed of its generated ones is not at hand.".to_owned());
                return Made { rendering: real, unknown: Unknown::Derived, message };
            }
            _ => return Made { rendering: real, unknown: Unknown::Nothing, message: None },
        };
        let message = Some(format!("Secret values are not compared: {why}"));
        Made { rendering: self.preview(local, &self.subject, opened), unknown: Unknown::Placeholders, message }
    }

    pub fn preview(&self, local: &Local, subject: &Subject, opened: &[Opened]) -> Rendering {
        local.render(subject, opened, |context| Context { is_preview: true, ..self.context(context) })
    }

    /// A preview never asks for the seed, so only a real render shows whether a chart generates values.
    pub fn note_secrets_of(&self, local: &Local, subject: &Subject, opened: &[Opened]) {
        local.render(subject, opened, |context| self.context(context));
    }

    /// Whether any render so far has used the seed or looked for a live Secret.
    pub fn has_lent_secrets(&self) -> bool {
        self.answers.was_seed_used.load(Relaxed) || self.answers.was_asked_for_secrets.load(Relaxed)
    }

    fn context(&self, context: Context) -> Context {
        let (answers, cluster) = (&self.answers, cluster_facts(&self.answers.cluster.discovered()));
        Context { cluster, live: Some(answers.clone()), seeds: Some(answers.clone()), ..context }
    }
}

impl Live for Answers {
    fn is_namespaced(&self, api_version: &str, kind: &str) -> Result<Option<bool>, String> {
        self.was_asked_for_secrets.fetch_or(kind == "Secret", Relaxed);
        self.cluster.discovered().is_namespaced(split_api_version(api_version), kind)
    }

    fn read(&self, lookup: &Lookup) -> Result<Vec<Value>, String> {
        self.runtime.block_on(self.cluster.look_up(&lookup.api_version, &lookup.id()))
    }
}

impl Seeds for Answers {
    fn seed(&self) -> Result<Seed, String> {
        self.was_seed_used.store(true, Relaxed);
        Ok(self.seed)
    }
}
