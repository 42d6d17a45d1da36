//! Renders an Application's sources at one checkout, and fits the result to the cluster.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock},
    time::Instant,
};

use holdfast_api::{ApplicationSpec, Source};
use holdfast_objects::{Object, Reason, Refusal, Rendered};
use holdfast_plan::{Basis, Target, short_digest};
use holdfast_render::{
    ClusterFacts, ConfigMaps, Context, Footprint, Job, Message, Pipeline, Reads, Rendering, UseCache,
};
use holdfast_sync::Discovered;

use crate::{
    app::App,
    asked::{Asked, RemotesOf},
    feed::Checkout,
    metrics::{self, Queue},
    shared::Shared,
    tenant::Tenant,
};

pub struct Order {
    pub spec: Arc<ApplicationSpec>,
    pub sources: Arc<[Source]>,
    pub checkout: Result<Checkout, Refusal>,
    pub pipelines: Result<Vec<Pipeline>, Refusal>,
    pub asked: Arc<Asked>,
    pub use_cache: UseCache,
    /// Its target is kept if the objects are the same.
    pub earlier: Option<Made>,
}

#[derive(Clone)]
pub struct Made {
    pub target: Arc<Target>,
    pub basis: Basis,
    pub messages: Vec<Message>,
    /// When the first certificate that it generated expires, in seconds since 1970.
    pub expires: Option<u64>,
    /// `None` if every commit matters to it.
    pub footprint: Option<Footprint>,
    /// Of the files that it read.
    fingerprint: blake3::Hash,
    jobs: Vec<Option<Job>>,
    rendered: Rendered,
}

pub struct Attempt {
    pub result: Result<Made, Refusal>,
    pub reads: Reads,
    /// The SecretStores that it asked.
    pub stores: BTreeSet<String>,
}

impl From<Refusal> for Attempt {
    fn from(refusal: Refusal) -> Self {
        Self { result: Err(refusal), reads: Reads::default(), stores: BTreeSet::new() }
    }
}

pub fn pipelines(sources: &[Source], config_maps: &ConfigMaps) -> Result<Vec<Pipeline>, Refusal> {
    sources.iter().map(|source| Pipeline::of(source, config_maps)).collect()
}

pub fn cluster_facts(discovered: &Discovered) -> ClusterFacts {
    ClusterFacts { version: Some(discovered.version.clone()), api_versions: discovered.all_api_versions().map(Some) }
}

impl Made {
    /// Whether the commit's id went into the render, so that every commit is a cause for change.
    pub fn used_revision(&self) -> bool {
        self.footprint.is_none()
    }

    /// The same render at another commit, if all that it read is the same there. No plugin or store is asked.
    pub fn carried_to(mut self, checkout: &Checkout, reads: &Reads) -> Option<Self> {
        (!self.used_revision() && reads.fingerprint(&checkout.trees) == self.fingerprint).then_some(())?;
        self.basis.commit.clone_from(&checkout.commit);
        for (job, tree) in self.jobs.iter_mut().zip(&*checkout.trees) {
            job.iter_mut().for_each(|job| job.tree = tree.clone());
        }
        Some(self)
    }
}

impl Shared {
    pub async fn make(self: &Arc<Self>, app: &App, order: Order) -> Attempt {
        let (name, tenant) = (app.name.clone(), app.tenant.clone());
        let attempt = self
            .blocking(app, move |shared| order.carry_out(shared, &tenant, &name))
            .await
            .flatten()
            .unwrap_or_else(Attempt::from);
        let objects = attempt.result.iter().flat_map(|made| made.rendered.objects());
        let mut redactors: Vec<_> = objects.filter_map(Object::redactor).collect();
        redactors.dedup_by(|a, b| Arc::ptr_eq(a, b));
        redactors.into_iter().for_each(|redactor| app.remember_secrets(redactor));
        attempt
    }

    /// Renders again without the cache, and says whether that gives other objects.
    pub async fn second_render_differs(self: &Arc<Self>, app: &App, made: &Made) -> Result<bool, Refusal> {
        let jobs = made.jobs.clone();
        let second = self.blocking(app, move |shared| shared.render(&jobs, UseCache::No)).await?;
        match second.result {
            Err(refusal) if refusal.reason.may_pass() => Err(refusal),
            result => Ok(!result.is_ok_and(|rendered| rendered.same_as(&made.rendered))),
        }
    }

    fn render(&self, jobs: &[Option<Job>], use_cache: UseCache) -> Rendering {
        let (began, rendering) = (Instant::now(), self.renderer.render_sources(jobs, use_cache));
        metrics::rendered(began.elapsed());
        rendering
    }

    /// Runs on one of the tenant's turns.
    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        app: &App,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let turn = metrics::queued(Queue::Render, app.tenant.render_turns.clone().acquire_owned()).await;
        let (this, span) = (self.clone(), tracing::Span::current());
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            span.in_scope(|| work(&this))
        });
        done.await.map_err(|why| Reason::HostCallFailed.because(format!("the render was cut short: {why}")))
    }
}

impl Order {
    fn carry_out(self, shared: &Shared, tenant: &Arc<Tenant>, name: &str) -> Result<Attempt, Refusal> {
        let (checkout, pipelines) = (self.checkout.clone()?, self.pipelines.clone()?);
        let parts = self.sources.iter().zip(checkout.commit.split(',')).zip(&*checkout.trees).zip(pipelines);
        let jobs = parts.map(|(((source, commit), tree), pipeline)| {
            let context = self.context(tenant, name, source, commit.to_owned()).into();
            source.renders().then(|| Job {
                tree: tree.clone(),
                pipeline: pipeline.into(),
                context,
                allow_empty: self.spec.allows_empty(),
            })
        });
        let jobs: Vec<_> = jobs.collect();
        let rendering = shared.render(&jobs, self.use_cache);
        let (reads, stores) = (rendering.reads.clone(), rendering.stores.clone());
        Ok(Attempt { result: self.fit(shared, jobs, rendering, &checkout), reads, stores })
    }

    fn context(&self, tenant: &Arc<Tenant>, name: &str, source: &Source, commit: String) -> Context {
        Context {
            cluster: cluster_facts(&self.asked.discovered),
            tenant: tenant.name.clone(),
            plugins: Some(tenant.clone()),
            secrets: Some(tenant.stores.clone()),
            remotes: Some(Arc::new(RemotesOf(self.asked.clone(), source.repo_url.clone()))),
            live: Some(self.asked.clone()),
            seeds: Some(self.asked.clone()),
            ..Context::new(name, &self.spec, source).at(move || Some(commit))
        }
    }

    fn fit(
        self,
        shared: &Shared,
        jobs: Vec<Option<Job>>,
        rendering: Rendering,
        checkout: &Checkout,
    ) -> Result<Made, Refusal> {
        let (rendered, apis, spec) = (rendering.result?, &self.asked.discovered.apis, &self.spec);
        let (target, rendered) =
            match self.earlier.filter(|earlier| earlier.rendered.same_as(&rendered) && earlier.target.fits(apis)) {
                Some(earlier) => (earlier.target, earlier.rendered),
                None => (Arc::new(Target::new(&rendered, spec, apis, &shared.hash_key)?), rendered),
            };
        let used_revision = jobs.iter().flatten().any(|job| LazyLock::get(&job.context.revision).is_some());
        let footprint = (!used_revision).then(|| Footprint::of(&rendering.reads, &checkout.trees));
        let fingerprint = rendering.reads.fingerprint(&checkout.trees);
        let places: Vec<_> =
            self.sources.iter().map(|it| (&it.repo_url, &it.target_revision, &it.chart, &it.r#ref)).collect();
        let basis = Basis {
            commit: checkout.commit.clone(),
            files: short_digest(&fingerprint),
            spec: short_digest(&(self.pipelines.ok(), places, &spec.destination.namespace, &spec.project)),
            plugins: short_digest(&rendering.plugins),
        };
        Ok(Made {
            target,
            basis,
            messages: rendering.messages,
            expires: rendering.expires,
            footprint,
            fingerprint,
            jobs,
            rendered,
        })
    }
}
