//! What an Application renders to now. It is worked out once for each change to what it depends on.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use holdfast_api::{ApplicationSpec, Source};
use holdfast_objects::Refusal;
use holdfast_plan::{Inventory, Millis, Target, Version, short_digest};
use holdfast_render::{Pipeline, Reads, UseCache};
use holdfast_sync::{Discovered, now};

use crate::{
    app::{App, Definition},
    asked::Asked,
    feed::{Checkout, Feed, Head, Subject},
    order::{self, Attempt, Made, Order},
    shared::Shared,
};

pub struct Outlook {
    pub feed: Arc<Feed>,
    pub head: Head,
    /// The head's, or that of a rollback or of a requested sync that is under way.
    pub sources: Vec<Source>,
    pub snapshot: Option<Checkout>,
    pub result: Result<Made, Refusal>,
    pub reads: Reads,
    pub asked: Arc<Asked>,
    /// When the secrets that it read are due to be read again.
    pub refresh_at: Option<Millis>,
    /// If it asked any store, how many changes the stores had seen.
    store_changes: Option<u64>,
    inputs: Inputs,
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
    /// If it failed in such a way, or read any secret, remote or live object.
    IfUnsure,
    /// And replace what the cache holds.
    Uncached,
}

impl Outlook {
    fn is_due(&self, again: Again) -> bool {
        let has_expired = self.refresh_at.is_some_and(|at| at <= now());
        let may_pass = self.result.as_ref().is_err_and(|refusal| refusal.reason.may_pass());
        match again {
            Again::Never => false,
            Again::IfExpired => has_expired,
            Again::IfFailed => has_expired || may_pass,
            Again::IfUnsure => may_pass || self.store_changes.is_some() || self.asked.may_be_stale(),
            Again::Uncached => true,
        }
    }

    /// The sources and the remotes, each with what was seen of it.
    pub fn feeds(&self) -> Vec<(Arc<Feed>, Head)> {
        [&[(self.feed.clone(), self.head.clone())], &self.asked.record.lock().remotes[..]].concat()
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
    let pin = inventory.pin.as_ref().filter(|pin| {
        pin.instead_of.1 == spec.all_sources() && head.commit().is_ok_and(|commit| commit == pin.instead_of.0)
    });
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
        let feed = self.feeds.follow(Subject::latest(spec.all_sources()), spec.interval());
        let mut slot = app.outlook.lock().await;
        let head = feed.head(not_before).await;
        let inventory = self.fleet.lock().inventory(&app.uid).cloned().unwrap_or_default();
        let (sources, snapshot) = match chosen(spec, &inventory, &head) {
            Some(version) => (version.sources.clone(), self.checkout_of(version).await),
            None => (spec.all_sources().to_vec(), head.snapshot.clone()),
        };
        let pipelines = self.settled_pipelines(&sources).await;
        let inputs = Inputs {
            spec: spec.clone(),
            commit: snapshot.as_ref().map(|snapshot| snapshot.commit.clone()).map_err(Clone::clone),
            pipeline: pipelines.as_ref().map(short_digest).map_err(Clone::clone),
            plugin_changes: self.plugin_changes.load(Relaxed),
            discovered: self.cluster.discovered(),
        };
        let store_changes = self.stores.changes();
        let is_due = |known: &Outlook| {
            known.is_due(again)
                || known.asked.is_stale()
                || known.store_changes.is_some_and(|seen| seen != store_changes)
        };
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
        let is_asked_for = matches!(again, Again::IfUnsure | Again::Uncached);
        let (discovered, use_cache) =
            (inputs.discovered.clone(), if again == Again::Uncached { UseCache::Overwrite } else { UseCache::Yes });
        let asked = Asked::new(self, app, discovered.clone(), is_asked_for.then(Instant::now));
        let order = Order {
            spec: spec.clone(),
            sources: sources.clone(),
            checkout: snapshot.clone(),
            pipelines,
            discovered,
            asked: asked.clone(),
            use_cache,
            earlier,
        };
        let Attempt { result, reads, stores } = self.make(app, order).await;
        let refresh_at = self.stores.refresh_interval(&stores).map(|interval| now() + interval.as_millis() as Millis);
        let store_changes = (!stores.is_empty()).then_some(store_changes);
        let outlook = Arc::new(Outlook {
            feed,
            head,
            sources,
            asked,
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

    pub async fn checkout_of(&self, version: &Version) -> Result<Checkout, Refusal> {
        self.feeds.snapshot(&Subject::at(&version.sources, &version.commit), Instant::now()).await
    }

    /// Renders something that was synced before.
    pub async fn render_version(self: &Arc<Self>, app: &App, version: &Version) -> Attempt {
        let (spec, discovered) = (app.definition().spec.clone(), self.cluster.discovered());
        let (pipelines, checkout) = (self.settled_pipelines(&version.sources).await, self.checkout_of(version).await);
        let (sources, asked) = (version.sources.clone(), Asked::new(self, app, discovered.clone(), None));
        self.make(
            app,
            Order { spec, sources, checkout, pipelines, discovered, asked, use_cache: UseCache::Yes, earlier: None },
        )
        .await
    }

    /// Returns once the plugins that they name have loaded.
    async fn settled_pipelines(&self, sources: &[Source]) -> Result<Vec<Pipeline>, Refusal> {
        let pipelines = order::pipelines(sources, &self.config_maps.read())?;
        let names: Vec<_> =
            pipelines.iter().flat_map(|pipeline| &pipeline.stages).map(|stage| stage.plugin.as_str()).collect();
        self.plugin_loaders.settled(names.into_iter()).await;
        Ok(pipelines)
    }
}
