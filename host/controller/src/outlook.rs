//! What an Application renders to now. It is worked out once for each change to what it depends on.

use std::{sync::Arc, time::Instant};

use holdfast_api::{ApplicationSpec, Source};
use holdfast_objects::Refusal;
use holdfast_plan::{Inventory, Millis, Target, Version, short_digest};
use holdfast_render::{Pipeline, Reads, UseCache};
use holdfast_sync::{Cluster, Discovered, now};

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
    pub sources: Arc<[Source]>,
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

impl Inputs {
    fn differ_only_in_commit(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.spec, &other.spec)
            && Arc::ptr_eq(&self.discovered, &other.discovered)
            && (&self.pipeline, self.plugin_changes) == (&other.pipeline, other.plugin_changes)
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
        cluster: &Cluster,
        not_before: Option<Instant>,
        again: Again,
    ) -> Arc<Outlook> {
        let spec = &definition.spec;
        let feed = app.tenant.feeds.follow(Subject::latest(spec.all_sources()), spec.interval());
        let mut slot = app.outlook.lock().await;
        let head = feed.head(not_before).await;
        let inventory = self.inventory(app);
        let (sources, snapshot) = match chosen(spec, &inventory, &head) {
            Some(version) => (version.sources.clone(), checkout_of(app, version).await),
            None => (spec.all_sources().into(), head.snapshot.clone()),
        };
        let pipelines = settled_pipelines(app, &sources).await;
        let inputs = Inputs {
            spec: spec.clone(),
            commit: snapshot.as_ref().map(|snapshot| snapshot.commit.clone()).map_err(Clone::clone),
            pipeline: pipelines.as_ref().map(short_digest).map_err(Clone::clone),
            plugin_changes: app.tenant.plugin_changes(),
            discovered: cluster.discovered(),
        };
        let store_changes = app.tenant.stores.changes();
        let is_due = |known: &Outlook| {
            known.is_due(again)
                || known.asked.is_stale()
                || known.store_changes.is_some_and(|seen| seen != store_changes)
        };
        let current = slot
            .as_ref()
            .filter(|known| known.inputs.differ_only_in_commit(&inputs) && known.sources == sources && !is_due(known));
        if let Some(known) = current.filter(|it| it.inputs.commit == inputs.commit && it.head.commit() == head.commit())
        {
            self.show_target(app, known);
            return known.clone();
        }

        let carried = match current.zip(snapshot.as_ref().ok()) {
            Some((known, checkout)) => self.carry(app, known, checkout).await.map(|made| (known, made)),
            None => None,
        };
        let outlook = if let Some((known, made)) = carried {
            let (sources, reads, asked) = (known.sources.clone(), known.reads.clone(), known.asked.clone());
            Outlook { feed, head, sources, snapshot: snapshot.ok(), result: Ok(made), reads, asked, inputs, ..**known }
        } else {
            let earlier = slot.as_ref().filter(|known| Arc::ptr_eq(&known.inputs.spec, spec));
            let is_asked_for = matches!(again, Again::IfUnsure | Again::Uncached);
            let asked = Asked::new(self, app, cluster, is_asked_for.then(Instant::now));
            let order = Order {
                spec: spec.clone(),
                sources: sources.clone(),
                checkout: snapshot.clone(),
                pipelines,
                asked: asked.clone(),
                use_cache: if again == Again::Uncached { UseCache::Overwrite } else { UseCache::Yes },
                earlier: earlier.and_then(|known| known.result.clone().ok()),
            };
            let Attempt { result, reads, stores } = self.make(app, order).await;
            app.looked_up.ids.lock().retain(|id| asked.record.lock().lookups.contains_key(id));
            let refresh_at = app.tenant.stores.refresh_interval(&stores).map(|it| now() + it.as_millis() as Millis);
            let store_changes = (!stores.is_empty()).then_some(store_changes);
            Outlook {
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
            }
        };
        if slot.as_ref().is_some_and(|known| known.shows_head() != outlook.shows_head()) {
            self.fleet_news.send_replace(());
        }
        self.show_target(app, &outlook);
        slot.insert(outlook.into()).clone()
    }

    async fn carry(self: &Arc<Self>, app: &App, known: &Outlook, checkout: &Checkout) -> Option<Made> {
        let (made, reads, checkout) = (known.result.clone().ok()?, known.reads.clone(), checkout.clone());
        self.blocking(app, move |_| made.carried_to(&checkout, &reads)).await.ok()?
    }

    fn show_target(&self, app: &App, outlook: &Outlook) {
        // An Application that was deleted meanwhile must not come back to the table, and one that is about to move to
        // another cluster claims nothing in this one.
        let is_here = app.route.lock().as_ref().is_some_and(|route| route.destination.server == *app.server());
        self.change_fleet(app, |fleet| {
            match fleet.inventory(&app.uid).filter(|_| is_here && !app.definition().is_deleting) {
                Some(_) => fleet.set_target(&app.uid, outlook.target().cloned()),
                None => <_>::default(),
            }
        });
    }

    /// Renders something that was synced before.
    pub async fn render_version(self: &Arc<Self>, app: &App, cluster: &Cluster, version: &Version) -> Attempt {
        let (pipelines, checkout) = (settled_pipelines(app, &version.sources).await, checkout_of(app, version).await);
        let (spec, sources, asked) =
            (app.definition().spec.clone(), version.sources.clone(), Asked::new(self, app, cluster, None));
        self.make(app, Order { spec, sources, checkout, pipelines, asked, use_cache: UseCache::Yes, earlier: None })
            .await
    }
}

async fn checkout_of(app: &App, version: &Version) -> Result<Checkout, Refusal> {
    app.tenant.feeds.snapshot(&Subject::at(&version.sources, &version.commit), Instant::now()).await
}

/// Returns once the plugins that they name have loaded.
async fn settled_pipelines(app: &App, sources: &[Source]) -> Result<Vec<Pipeline>, Refusal> {
    let pipelines = order::pipelines(sources, &app.tenant.config_maps.read())?;
    for stage in pipelines.iter().flat_map(|pipeline| &pipeline.stages) {
        app.tenant.await_plugin(&stage.plugin).await;
    }
    Ok(pipelines)
}
