//! Answers one stage's questions, for the plugin as it runs and for the cache as it checks an entry.

use std::sync::Arc;

use blake3::Hash;
use holdfast_api::HOME;
use holdfast_objects::{Reason, Refusal, digest};
use serde_json::Value;

use crate::{
    Capability, Grants, Lookup, Remote, Seed, Stage,
    question::{ContextQuestion, InnerStage, Question},
    run::{Run, Staged},
};

#[derive(Clone)]
pub(crate) struct World {
    pub run: Arc<Run>,
    pub stage: Arc<Stage>,
    pub grants: Grants,
    /// The stage's input or parameters may hold a secret.
    pub is_tainted: bool,
    /// Another plugin asked for this stage.
    pub is_inner: bool,
}

pub(crate) fn unanswered(why: impl std::fmt::Display) -> Refusal {
    Reason::HostCallFailed.because(why)
}

impl World {
    /// The hash that asking would record, or `None` if the host could not answer.
    pub fn fingerprint(&self, question: &Question) -> Option<Hash> {
        match question {
            Question::Fetch(remote) => self.fetch(remote, false).ok(),
            Question::Source(question) => question.fingerprint(&self.run.sources.tree).ok(),
            Question::Context(question) => self.fact(question).ok().as_ref().map(digest),
            Question::Seed => self.seed().ok().as_ref().map(digest),
            Question::SeedAge => self.seed_age().ok().as_ref().map(digest),
            Question::Live(lookup) => self.look_up(lookup).ok().as_ref().map(digest),
            Question::Inner(stage) => {
                self.inner_stage(stage, self.is_tainted).ok().map(|staged| staged.output.digest())
            }
        }
    }

    /// Every answer about the context is some strings, or "not found".
    pub fn fact(&self, question: &ContextQuestion) -> Result<Option<Vec<String>>, Refusal> {
        let (context, one) = (&self.run.job.context, |text| vec![text]);
        Ok(match question {
            ContextQuestion::Variable(name) => context.variable(&self.stage, name).map_err(unanswered)?.map(one),
            ContextQuestion::VariableNames => Some(self.stage.variables.keys().cloned().collect()),
            ContextQuestion::AppName => Some(one(context.app_name.clone())),
            ContextQuestion::Namespace => context.namespace.clone().map(one),
            ContextQuestion::Revision => context.revision.clone().map(one),
            ContextQuestion::KubeVersion => context.cluster.version.clone().map(one),
            ContextQuestion::ApiVersions => {
                context.cluster.api_versions.clone().map_err(unanswered)?.map(|versions| versions.to_vec())
            }
        })
    }

    /// Puts a remote at its mount point, and returns the hash of what it is pinned to.
    pub fn fetch(&self, remote: &Remote, is_tainted: bool) -> Result<Hash, Refusal> {
        let sources = &self.run.sources;
        if let Some(pin) = sources.pins.lock().get(remote) {
            return Ok(*pin);
        }
        // The URL could carry the secret out. A rehearsal, which has none, fetches what the stage really needs.
        if is_tainted {
            self.run.trace.lock().lacks_remote = true;
            return Err(Reason::CapabilityDenied.because("a stage that holds a secret may not fetch anything new"));
        }
        let remotes = self.run.job.context.remotes.as_ref().ok_or_else(|| unanswered("nothing can be fetched here"))?;
        let snapshot = remotes.fetch(remote).map_err(unanswered)?;
        sources.tree.add(&remote.mount_point(), snapshot.tree);
        Ok(*sources.pins.lock().entry(remote.clone()).or_insert(digest(&snapshot.commit)))
    }

    fn applications_seed(&self) -> Result<Seed, Refusal> {
        self.run
            .job
            .context
            .seeds
            .as_ref()
            .ok_or_else(|| unanswered("there is no seed here"))?
            .seed()
            .map_err(unanswered)
    }

    /// Each plugin gets its own, so that one cannot work out another's passwords.
    pub fn seed(&self) -> Result<[u8; 32], Refusal> {
        let bytes = if self.run.is_rehearsal { [0; 32] } else { self.applications_seed()?.bytes };
        Ok(blake3::keyed_hash(&bytes, self.stage.plugin.as_bytes()).into())
    }

    pub fn seed_age(&self) -> Result<(u64, bool), Refusal> {
        self.applications_seed().map(|seed| (seed.made_at, seed.is_renewing))
    }

    /// The objects as JSON. One that may not be read is a refusal, never an absence.
    pub fn look_up(&self, lookup: &Lookup) -> Result<Vec<String>, Refusal> {
        self.grants.check(Capability::Cluster)?;
        let context = &self.run.job.context;
        let live = context.live.as_ref().ok_or_else(|| unanswered("there is no cluster here"))?;
        let namespace = match live.is_namespaced(&lookup.api_version, &lookup.kind).map_err(unanswered)? {
            None => return Ok(Vec::new()),
            Some(false) => "",
            Some(true) => self.check_reach(lookup).map(|()| &lookup.namespace)?,
        };
        // These would name the collection, or something above it.
        let is_no_name = matches!(lookup.name.as_deref(), Some("" | "." | "..")) || matches!(namespace, "." | "..");
        if is_no_name || (lookup.is_for_secrets() && self.run.is_rehearsal) {
            return Ok(Vec::new());
        }
        let objects = live.read(&Lookup { namespace: namespace.to_owned(), ..lookup.clone() }).map_err(unanswered)?;
        Ok(objects.iter().map(Value::to_string).collect())
    }

    fn check_reach(&self, lookup @ Lookup { kind, namespace, .. }: &Lookup) -> Result<(), Refusal> {
        let place =
            if namespace.is_empty() { "all namespaces".to_owned() } else { format!("the namespace {namespace}") };
        let why = if lookup.is_for_secrets() && matches!(namespace.as_str(), "" | HOME) {
            "the controller's credentials are there, which no plugin may read".to_owned()
        } else if !self.grants.all_namespaces && Some(namespace) != self.run.job.context.namespace.as_ref() {
            format!(
                "it may read only the destination namespace; the grant `all-namespaces` allows more: --grant {}=all-namespaces",
                self.stage.plugin
            )
        } else {
            return Ok(());
        };
        Err(Reason::CapabilityDenied.because(format!("the plugin looks up a {kind} in {place}, but {why}")))
    }

    pub fn inner_stage(&self, inner: &InnerStage, is_tainted: bool) -> Result<Staged, Refusal> {
        if self.is_inner {
            return Err(Reason::CapabilityDenied.because("a plugin that another one called cannot call a third"));
        }
        let stage = Stage { params: inner.params.clone(), ..Stage::named(&inner.plugin) };
        self.run.inner_stage(stage, &inner.folder, self.grants, is_tainted)
    }
}
