//! Each Application has one task: it makes a pass, then sleeps until something that it depends on changes.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use holdfast_api::{ApplicationSpec, ApplicationStatus};
use holdfast_objects::Refusal;
use holdfast_plan::Millis;
use holdfast_render::Footprint;
use holdfast_sync::{Ledger, LedgerError, Loaded, Memory, Settings, now};
use parking_lot::Mutex;
use tokio::sync::watch;
use tracing::{Instrument, field::Empty};

use crate::{
    app::App,
    destination::Route,
    feed::{Feed, Head},
    followers::Followers,
    other_shard,
    shared::Shared,
    survey::Survey,
    world::Remembered,
};

const LONGEST_RETRY: Millis = 120_000;

/// Lets a burst of news from other Applications arrive as one.
const NEWS_DELAY: Duration = Duration::from_millis(250);

/// Past this, an heir adopts the objects, so its cascade leaves them.
const HEIRS_PATIENCE: Duration = Duration::from_secs(10);

pub type Compiled = Result<Arc<Settings>, Refusal>;

pub struct Actor {
    pub shared: Arc<Shared>,
    pub app: Arc<App>,
    pub ledger: Ledger,
    /// The stored inventory must be read before the next pass.
    pub must_reload: bool,
    pub memory: Memory,
    pub remembered: Mutex<Remembered>,
    /// With the spec that they were compiled from.
    pub settings: Option<(Arc<ApplicationSpec>, Compiled)>,
    pub followers: Followers,
    /// That of the latest pass, which the memory and the followers go with.
    pub route: Option<Route>,
    /// As last written.
    pub status: ApplicationStatus,
    /// The cache was found to disagree with a fresh render.
    pub distrusts_cache: bool,
    /// When a failed pass is due to be tried again.
    pub retry_at: Option<Millis>,
}

/// What ends the sleep after a pass, besides a change to the Application or its objects.
#[derive(Default)]
pub struct Wait {
    /// Each with what the pass saw of it.
    pub feeds: Vec<(Arc<Feed>, Head)>,
    /// What it read of the first feed, if a commit that touches none of that is in no hurry.
    pub footprint: Option<Footprint>,
    pub until: Option<Millis>,
    pub failed: bool,
    pub on_fleet: bool,
    pub on_statuses: bool,
}

pub fn spawn(
    shared: &Arc<Shared>,
    app: Arc<App>,
    inventory: Result<Loaded, LedgerError>,
    mut start: watch::Receiver<bool>,
) {
    let must_reload = inventory.is_err();
    let loaded = inventory.unwrap_or_default();
    shared.apps.write().insert(app.uid.clone(), app.clone());
    shared.set_inventory(&app, &loaded.inventory);
    app.tenant.apps.write().insert(app.name.clone(), app.clone());
    if !shared.shard.has(&app.tenant.name, &app.name) {
        let task = tokio::spawn(other_shard::observe(shared.clone(), app.clone(), must_reload));
        return *app.task.lock() = Some(task.abort_handle());
    }
    // Boxed, so that a sleeping task is small.
    let mut actor = Box::new(Actor {
        shared: shared.clone(),
        ledger: Ledger::new(&app.uid, loaded),
        must_reload,
        memory: <_>::default(),
        remembered: <_>::default(),
        settings: None,
        followers: <_>::default(),
        route: None,
        status: app.definition().status.clone(),
        distrusts_cache: false,
        retry_at: None,
        app: app.clone(),
    });
    let task = tokio::spawn(async move {
        if start.wait_for(|started| *started).await.is_ok() {
            actor.app.tenant.listed().boxed().await;
            actor.run().await;
        }
    });
    *app.task.lock() = Some(task.abort_handle());
}

/// The Application is gone. Its objects stay.
pub fn stop(shared: &Arc<Shared>, app: &Arc<App>) {
    shared.apps.write().remove(&app.uid);
    let mut named = app.tenant.apps.write();
    // Another may have taken the name already.
    if named.get(&app.name).is_some_and(|named| named.uid == app.uid) {
        named.remove(&app.name);
    }
    let (shared, app) = (shared.clone(), app.clone());
    tokio::spawn(async move {
        // A pass that is still running could put the Application back into the fleet.
        let task = app.task.lock().take();
        while let Some(task) = task.as_ref().filter(|task| !task.is_finished()) {
            task.abort();
            tokio::task::yield_now().await;
        }
        shared.change_fleet(&app, |fleet| fleet.set_target(&app.uid, Some(Arc::default())));
        let _ = tokio::time::timeout(HEIRS_PATIENCE, render_newcomers(&shared, &app)).await;
        shared.change_fleet(&app, |fleet| fleet.remove(&app.uid));
        shared.fleet_news.send_replace(());
        Ledger::discard(&shared.home, &app.uid).await;
    });
}

/// A renamed Application is deleted just after its heir is made. The heir inherits only what it is known to render.
async fn render_newcomers(shared: &Arc<Shared>, leaving: &App) {
    let is_new = |app: &&Arc<App>| app.definition().status.observed_generation == 0;
    let newcomers: Vec<_> = leaving.tenant.apps.read().values().filter(is_new).cloned().collect();
    for newcomer in newcomers {
        let survey = Survey { shared, app: leaving, own: None, began: std::time::Instant::now() };
        survey.outlook_of(&newcomer).await;
    }
}

impl Actor {
    async fn run(&mut self) {
        self.report_missing_inventory();
        let shared = self.shared.clone();
        let (mut fleet, mut statuses) = (shared.fleet_news.subscribe(), shared.status_news.subscribe());
        let (mut failures, mut turn) = (0, None);
        loop {
            fleet.mark_unchanged();
            statuses.mark_unchanged();
            let wait = shared.backlog.run(turn.take(), self.pass()).boxed().await;
            if !wait.failed {
                (self.retry_at, failures) = (None, 0);
            } else if self.retry_at.is_none_or(|due| due <= now()) {
                self.retry_at = Some(now() + (500 << failures.min(10)).min(LONGEST_RETRY));
                failures += 1;
            }

            let until = wait.until.into_iter().chain(self.retry_at).min();
            let footprints = [wait.footprint.as_ref()].into_iter().chain(std::iter::repeat(None));
            let mut moves = FuturesUnordered::new();
            for ((feed, head), footprint) in wait.feeds.iter().zip(footprints) {
                moves.push(shared.backlog.await_move(feed, head, footprint));
            }
            tokio::select! {
                () = self.app.woken.notified() => {}
                Some(given) = moves.next() => turn = given,
                () = tokio::time::sleep(Duration::from_millis(until.unwrap_or(0).saturating_sub(now()) + 1)), if until.is_some() => {}
                _ = fleet.changed(), if wait.on_fleet => tokio::time::sleep(NEWS_DELAY).await,
                _ = statuses.changed(), if wait.on_statuses => {}
            }
        }
    }

    async fn pass(&mut self) -> Wait {
        let app = self.app.clone();
        let span =
            tracing::info_span!("pass", app = app.name, namespace = app.tenant.name, reason = Empty, failed = Empty);
        AssertUnwindSafe(self.reconcile().instrument(span)).catch_unwind().await.unwrap_or_else(|_| {
            tracing::error!(app = app.name, namespace = app.tenant.name, "a pass panicked; this is a bug in Holdfast");
            (self.must_reload, self.memory) = (true, <_>::default());
            Wait { failed: true, ..Wait::default() }
        })
    }
}
