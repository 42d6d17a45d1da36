//! What an Application renders to now. It is worked out once for each change to what it depends on.

use std::{
    collections::BTreeSet,
    sync::{Arc, LazyLock, atomic::Ordering::Relaxed},
    time::Instant,
};

use holdfast_api::{ApplicationSpec, Source};
use holdfast_objects::{Reason, Refusal, Rendered};
use holdfast_plan::{Basis, HashKey, Inventory, Millis, Target, Version, short_digest, some_of};
use holdfast_render::{ClusterFacts, Context, Job, Message, Pipeline, Reads, Rendering, UseCache};
use holdfast_source::Snapshot;
use holdfast_sync::{Discovered, now};

use crate::{
    app::{App, Definition},
    feed::{Feed, Head},
    shared::Shared,
    stores::Stores,
};

pub struct Outlook {
    pub feed: Arc<Feed>,
    pub head: Head,
    /// The head's, or that of a rollback or of a requested sync that is under way.
    pub source: Source,
    pub snapshot: Option<Snapshot>,
    pub result: Result<Made, Refusal>,
    pub reads: Reads,
    /// When the secrets that it read are due to be read again.
    pub refresh_at: Option<Millis>,
    /// If it asked any store, how many changes the stores had seen.
    store_changes: Option<u64>,
    inputs: Inputs,
}

#[derive(Clone)]
pub struct Made {
    pub target: Arc<Target>,
    pub basis: Basis,
    pub messages: Vec<Message>,
    job: Job,
    rendered: Rendered,
}

/// All that a render and its fit to the cluster depend on.
struct Inputs {
    spec: Arc<ApplicationSpec>,
    commit: Result<String, Refusal>,
    pipeline: Result<u64, Refusal>,
    plugin_changes: u64,
    discovered: Arc<Discovered>,
}

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.spec, &other.spec)
            && Arc::ptr_eq(&self.discovered, &other.discovered)
            && (&self.commit, &self.pipeline, self.plugin_changes)
                == (&other.commit, &other.pipeline, other.plugin_changes)
    }
}

/// When to make the render again although nothing has changed.
#[derive(Clone, Copy, PartialEq)]
pub enum Again {
    Never,
    /// If it is time to read its secrets again. Each of the cases below includes this.
    IfExpired,
    /// If it failed in a way that may pass.
    IfFailed,
    /// If it failed in such a way, or read any secret.
    IfUnsure,
    /// And replace what the cache holds.
    Uncached,
}

impl Made {
    /// Whether the commit's id went into the render, so that every commit is a cause for change.
    pub fn used_revision(&self) -> bool {
        LazyLock::get(&self.job.context.revision).is_some()
    }
}

impl Outlook {
    fn is_due(&self, again: Again) -> bool {
        let has_expired = self.refresh_at.is_some_and(|at| at <= now());
        let may_pass = self.result.as_ref().is_err_and(|refusal| refusal.reason.may_pass());
        match again {
            Again::Never => false,
            Again::IfExpired => has_expired,
            Again::IfFailed => has_expired || may_pass,
            Again::IfUnsure => may_pass || self.store_changes.is_some(),
            Again::Uncached => true,
        }
    }

    pub fn target(&self) -> Option<&Arc<Target>> {
        self.result.as_ref().ok().map(|made| &made.target)
    }

    /// Whether it shows what the head of the branch renders to.
    pub fn shows_head(&self) -> bool {
        self.result.as_ref().is_ok_and(|made| self.head.commit() == Ok(&made.basis.commit))
    }
}

/// The version that stands in for the head of the branch, if one does.
fn chosen<'a>(spec: &ApplicationSpec, inventory: &'a Inventory, head: &Head) -> Option<&'a Version> {
    let pin = inventory
        .pin
        .as_ref()
        .filter(|pin| pin.instead_of.1 == spec.source && head.commit().is_ok_and(|commit| commit == pin.instead_of.0));
    // Without automation nobody has asked for a newer commit, so a sync that is going well is finished first.
    let is_going = spec.automation().is_none() && inventory.hold.is_none();
    let requested = inventory.operation.as_ref().filter(|it| is_going && it.requested && it.failure.is_none());
    pin.map(|pin| &pin.version).or(requested.map(|operation| &operation.version))
}

impl Shared {
    /// `not_before` is how recent the look at git must be.
    pub async fn outlook(
        self: &Arc<Self>,
        app: &App,
        definition: &Definition,
        not_before: Option<Instant>,
        again: Again,
    ) -> Arc<Outlook> {
        let spec = &definition.spec;
        let feed = self.feeds.follow(&spec.source, spec.interval());
        let mut slot = app.outlook.lock().await;
        let head = feed.head(not_before).await;
        let inventory = self.fleet.lock().inventory(&app.uid).cloned().unwrap_or_default();
        let (source, snapshot) = match chosen(spec, &inventory, &head) {
            Some(version) => (version.source.clone(), self.snapshot_of(version).await),
            None => (spec.source.clone(), head.snapshot.clone()),
        };
        let pipeline = Pipeline::of(&source, &self.config_maps.read());
        let inputs = Inputs {
            spec: spec.clone(),
            commit: snapshot.as_ref().map(|snapshot| snapshot.commit.clone()).map_err(Clone::clone),
            pipeline: pipeline.as_ref().map(short_digest).map_err(Clone::clone),
            plugin_changes: self.plugin_changes.load(Relaxed),
            discovered: self.cluster.discovered(),
        };
        let store_changes = self.stores.changes();
        let is_due =
            |known: &Outlook| known.is_due(again) || known.store_changes.is_some_and(|seen| seen != store_changes);
        if let Some(known) = slot
            .as_ref()
            .filter(|known| known.inputs == inputs && known.head.commit() == head.commit() && !is_due(known))
        {
            return known.clone();
        }

        let earlier = slot
            .as_ref()
            .filter(|known| Arc::ptr_eq(&known.inputs.spec, spec))
            .and_then(|known| known.result.clone().ok());
        let order = Order {
            name: app.name.clone(),
            spec: spec.clone(),
            source: source.clone(),
            discovered: inputs.discovered.clone(),
        };
        let use_cache = if again == Again::Uncached { UseCache::Overwrite } else { UseCache::Yes };
        let (result, reads, stores) = self.make(app, order, snapshot.clone(), pipeline, earlier, use_cache).await;
        let refresh_at = self.stores.refresh_interval(&stores).map(|interval| now() + interval.as_millis() as Millis);
        let store_changes = (!stores.is_empty()).then_some(store_changes);
        let outlook = Arc::new(Outlook {
            feed,
            head,
            source,
            snapshot: snapshot.ok(),
            result,
            reads,
            refresh_at,
            store_changes,
            inputs,
        });
        if slot.as_ref().is_some_and(|known| known.shows_head() != outlook.shows_head()) {
            self.fleet_news.send_replace(());
        }
        // An Application that was deleted meanwhile must not come back to the table.
        self.change_fleet(|fleet| match fleet.inventory(&app.uid).filter(|_| !app.definition().is_deleting) {
            Some(_) => fleet.set_target(&app.uid, outlook.target().cloned()),
            None => <_>::default(),
        });
        slot.insert(outlook).clone()
    }

    pub async fn snapshot_of(&self, version: &Version) -> Result<Snapshot, Refusal> {
        self.feeds.snapshot(&version.source.repo_url, &version.commit, Instant::now()).await
    }

    /// Renders something that was synced before.
    pub async fn render_version(self: &Arc<Self>, app: &App, version: &Version) -> Result<Arc<Target>, Refusal> {
        self.make_version(app, version).await.0.map(|made| made.target)
    }

    pub async fn make_version(self: &Arc<Self>, app: &App, version: &Version) -> (Result<Made, Refusal>, Reads) {
        let (spec, discovered) = (app.definition().spec.clone(), self.cluster.discovered());
        let pipeline = Pipeline::of(&version.source, &self.config_maps.read());
        let order = Order { name: app.name.clone(), spec, source: version.source.clone(), discovered };
        let (result, reads, _) =
            self.make(app, order, self.snapshot_of(version).await, pipeline, None, UseCache::Yes).await;
        (result, reads)
    }

    /// Renders again without the cache, and says whether that gives other objects.
    pub async fn second_render_differs(self: &Arc<Self>, made: &Made) -> Result<bool, Refusal> {
        let job = made.job.clone();
        let second = self.blocking(move |shared| shared.renderer.render(&job, UseCache::No)).await?;
        match second.result {
            Err(refusal) if refusal.reason.may_pass() => Err(refusal),
            result => Ok(!result.is_ok_and(|rendered| rendered.same_as(&made.rendered))),
        }
    }

    /// Also returns what it read, and which stores it asked.
    async fn make(
        self: &Arc<Self>,
        app: &App,
        order: Order,
        snapshot: Result<Snapshot, Refusal>,
        pipeline: Result<Pipeline, Refusal>,
        earlier: Option<Made>,
        use_cache: UseCache,
    ) -> (Result<Made, Refusal>, Reads, BTreeSet<String>) {
        let (snapshot, pipeline) = match (snapshot, pipeline) {
            (Ok(snapshot), Ok(pipeline)) => (snapshot, pipeline),
            (Err(refusal), _) | (_, Err(refusal)) => return (Err(refusal), <_>::default(), <_>::default()),
        };
        let made = self.blocking(move |shared| {
            let job = order.job(&snapshot, pipeline, shared.stores.clone());
            let rendering = shared.renderer.render(&job, use_cache);
            let redactor =
                rendering.result.as_ref().ok().and_then(|rendered| rendered.objects().first()?.redactor().cloned());
            let (reads, stores) = (rendering.reads.clone(), rendering.stores.clone());
            let key = shared.hash_key.get().expect("it is set before any task begins");
            ((order.fit(job, rendering, snapshot.commit, earlier, key), reads, stores), redactor)
        });
        let (made, redactor) =
            made.await.unwrap_or_else(|refusal| ((Err(refusal), <_>::default(), <_>::default()), None));
        redactor.inspect(|redactor| app.remember_secrets(redactor));
        made
    }

    pub async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, Refusal> {
        let (turn, this) = (self.render_turns.clone().acquire_owned().await, self.clone());
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&this)
        });
        done.await.map_err(|why| Reason::HostCallFailed.because(format!("the render was cut short: {why}")))
    }
}

struct Order {
    name: String,
    spec: Arc<ApplicationSpec>,
    source: Source,
    discovered: Arc<Discovered>,
}

impl Order {
    fn job(&self, snapshot: &Snapshot, pipeline: Pipeline, stores: Arc<Stores>) -> Job {
        let (commit, Discovered { apis, version, api_versions }) = (snapshot.commit.clone(), &*self.discovered);
        let spec = ApplicationSpec { source: self.source.clone(), ..(*self.spec).clone() };
        let mut context = Context::new(&self.name, &spec).at(move || Some(commit));
        let failure = || format!("the cluster's APIs are not known: discovery failed for {}", some_of(&apis.failed, 3));
        let api_versions = if apis.failed.is_empty() { Ok(Some(api_versions.clone())) } else { Err(failure()) };
        context.secrets = Some(stores);
        context.cluster = ClusterFacts { version: Some(version.clone()), api_versions };
        Job {
            tree: snapshot.tree.clone(),
            pipeline: pipeline.into(),
            context: context.into(),
            allow_empty: spec.allows_empty(),
        }
    }

    fn fit(
        &self,
        job: Job,
        rendering: Rendering,
        commit: String,
        earlier: Option<Made>,
        key: &HashKey,
    ) -> Result<Made, Refusal> {
        let (rendered, apis) = (rendering.result?, &self.discovered.apis);
        let target = match earlier.filter(|earlier| earlier.rendered.same_as(&rendered) && earlier.target.fits(apis)) {
            Some(earlier) => earlier.target,
            None => Arc::new(Target::new(&rendered, &self.spec, apis, key)?),
        };
        let (source, spec) = (&self.source, &self.spec);
        let basis = Basis {
            commit,
            files: short_digest(&rendering.reads.fingerprint(&*job.tree)),
            spec: short_digest(&(
                &job.pipeline,
                &source.repo_url,
                &source.target_revision,
                &spec.destination.namespace,
                &spec.project,
            )),
            plugins: short_digest(&rendering.plugins),
        };
        Ok(Made { target, basis, messages: rendering.messages, job, rendered })
    }
}
