//! One pass of one Application: render, hand the result to the sync engine, report.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use futures::FutureExt;
use holdfast_api::{Action, SyncState};
use holdfast_objects::{Reason, Refusal};
use holdfast_plan::{Inventory, Occasion, Version};
use holdfast_sync::{ApiError, Cluster, Error, Event, Goal, Ledger, LedgerError, Pass, Settings, World, nonce, now};
use tracing::{Instrument, Span, info_span};

use crate::{
    actor::{Actor, Wait},
    app::Definition,
    destination::Route,
    feed::Subject,
    metrics::{self, Queue},
    order::Made,
    outlook::{Again, Outlook},
    status::Outcome,
    world::Surroundings,
};

// Each step is boxed, since a whole fleet may be waiting for a turn with room for its largest.
impl Actor {
    pub async fn reconcile(&mut self) -> Wait {
        let definition = self.app.definition();
        let released_before = self.ledger.saved().inventory.released.clone();
        let mut outcome = Outcome::default();
        match self.attempt(&definition, &mut outcome).await {
            Ok(()) => {}
            Err(Error::Refused(refusal)) => {
                self.distrusts_cache = refusal.reason == Reason::SecondRenderDiffers;
                outcome.refusal = Some(refusal);
            }
            Err(Error::Ledger(LedgerError::Changed)) => {
                (self.must_reload, self.memory) = (true, <_>::default());
                return Wait { failed: true, ..Wait::default() };
            }
            Err(error) => {
                if let (Error::Api(ApiError { code: 0, .. }), Some(route)) = (&error, &self.route) {
                    route.destination.doubt.notify_one();
                }
                // A save that got no answer may have succeeded.
                self.must_reload |= matches!(error, Error::Ledger(_));
                tracing::warn!(
                    app = self.app.name,
                    namespace = self.app.tenant.name,
                    error = self.app.shown(&error.to_string(), 2000),
                    "the pass ended early"
                );
                outcome.error = Some(error.to_string());
            }
        }
        let inventory = self.ledger.saved().inventory.clone();
        if inventory.released != released_before {
            self.shared.fleet_news.send_replace(());
        }
        outcome.outlook.iter().filter_map(|outlook| outlook.refresh_at).for_each(|at| outcome.report.wake_by(at));
        let target = outcome.outlook.as_deref().and_then(Outlook::target);
        match self.route.as_ref().and_then(|route| route.cluster_now().ok()) {
            Some(cluster) => {
                self.followers.follow_pods(
                    &self.shared,
                    &cluster,
                    &self.app,
                    outcome.report.workload.as_ref().and_then(|id| target?.get(id)),
                );
                self.followers.follow_users(&cluster, &self.app, &mut outcome.report);
                self.followers.follow_lookups(&cluster, &self.app, outcome.outlook.as_deref());
            }
            None => self.followers = <_>::default(),
        }
        outcome
            .expiry()
            .into_iter()
            .filter(|expiry| expiry.warn_at > now())
            .for_each(|expiry| outcome.report.wake_by(expiry.warn_at));
        let reported = outcome.is_gone
            || (self.settle_approvals(&inventory).boxed().await
                & self.publish(&definition, &outcome, &inventory).boxed().await
                && self.finish_renewal(&outcome).boxed().await);

        Span::current()
            .record("reason", self.status.condition("Ready").map(|ready| ready.reason.as_str()))
            .record("failed", outcome.refusal.is_some() || outcome.error.is_some());

        let may_pass =
            outcome.refusal.as_ref().is_some_and(|it| it.reason.may_pass() && it.reason != Reason::SourceUnavailable);
        let on_fleet =
            inventory.hold.is_some() || inventory.departures().any(|(.., it)| !it.is_cleared() || !it.note.is_empty());
        if !on_fleet {
            self.remembered.get_mut().prospects.clear();
        }
        let is_at_rest = !on_fleet && inventory.operation.is_none() && outcome.report.waiting.is_none();
        let outlook = outcome.outlook.as_deref().filter(|outlook| is_at_rest && outlook.shows_head());
        Wait {
            footprint: outlook.and_then(|outlook| outlook.result.as_ref().ok()?.footprint.clone()),
            feeds: outcome.outlook.as_deref().map(Outlook::feeds).unwrap_or_default(),
            until: outcome.report.wake_at,
            failed: !reported || may_pass || outcome.error.is_some() || outcome.report.retry_soon,
            on_fleet,
            on_statuses: outcome.report.waiting.as_ref().is_some_and(|(reason, _)| reason.contains("Dependency")),
        }
    }

    async fn attempt(&mut self, definition: &Definition, outcome: &mut Outcome) -> Result<(), Error> {
        self.reload_if_changed().boxed().await?;
        if definition.is_deleting {
            return self.finalize(definition, outcome).boxed().await;
        }
        definition.invalid.clone().map_or(Ok(()), Err)?;
        let settings = self.settings(definition)?;
        if definition.spec.suspend {
            return Ok(());
        }
        let (route, cluster) = self.connect(definition).boxed().await?;
        let request = self.take_request(definition).boxed().await?;
        let again = match self.retry_at {
            Some(due) if due <= now() && std::mem::take(&mut self.distrusts_cache) => Again::Uncached,
            Some(due) if due <= now() => Again::IfFailed,
            _ if request.is_some() => Again::IfUnsure,
            _ => Again::IfExpired,
        };
        // Whoever has just written this spec has probably just pushed, too.
        let outlook =
            self.shared.outlook(&self.app, definition, &cluster, Some(definition.spec_seen), again).boxed().await;
        outcome.outlook = Some(outlook.clone());
        let source_changed = match &outlook.result {
            Ok(made) => self.source_changed(&outlook, made).boxed().await,
            Err(_) => false,
        };

        let shared = self.shared.clone();
        let _turn = metrics::queued(Queue::Sync, route.lane.passes.acquire()).await;
        let world = Surroundings {
            shared: &shared,
            app: &self.app,
            cluster: &cluster,
            outlook: Some(&outlook),
            remembered: &self.remembered,
        };
        let app = holdfast_sync::App {
            uid: &self.app.uid,
            name: &self.app.name,
            command_name: &self.app.command_name(),
            spec: &definition.spec,
            settings: &settings,
        };
        let mut pass = Pass::new(&cluster, &world, app, &mut self.ledger, &mut self.memory);
        if let Some(request) = &request {
            pass.inventory.request.clone_from(&request.id);
        }
        let made = match &outlook.result {
            Ok(made) => made,
            Err(refusal) => {
                outcome.refusal = Some(refusal.clone());
                outcome.report = pass.maintain().instrument(info_span!("sync")).boxed().await?;
                return Ok(());
            }
        };

        let (inventory, commit) = (&mut pass.inventory, &made.basis.commit);
        let previous = inventory.basis.replace(made.basis.clone()).map(|basis| basis.commit);
        inventory.note_departures(
            &made.target,
            &Occasion { now: now(), commit, previous_commit: previous.as_ref().unwrap_or(commit), source_changed },
        );
        if inventory
            .pin
            .take_if(|pin| pin.version.commit != *commit || pin.version.sources != outlook.sources)
            .is_some()
        {
            world.record(Event {
                warning: false,
                reason: "RollbackEnded",
                message: "the source has changed, so the rollback is over".to_owned(),
            });
        }
        let version = Version { commit: commit.clone(), sources: outlook.sources.clone(), digest: made.target.digest };
        if let Some(request) = request.filter(|request| matches!(request.action, Action::Sync | Action::Rollback)) {
            inventory.begin(version.clone(), true, nonce());
            if request.prune {
                inventory.request_prune();
            }
        }
        outcome.report = pass
            .converge(&Goal { target: made.target.clone(), version })
            .instrument(info_span!("sync"))
            .boxed()
            .await?;
        if let Some(release) =
            self.ledger.saved().inventory.history.last().filter(|it| it.version.digest == made.target.digest)
        {
            self.remembered.lock().earlier = Some((release.version.clone(), made.target.clone()));
        }
        Ok(())
    }

    /// The destination, with the Application's rights. If that is another cluster than before, it starts afresh there.
    pub async fn connect(&mut self, definition: &Definition) -> Result<(Route, Cluster), Error> {
        let route = self.shared.route(&self.app, &definition.spec);
        if !self.route.as_ref().zip(route.as_ref().ok()).is_some_and(|(earlier, route)| earlier.is_same_as(route)) {
            (self.memory, self.followers, self.route) = (<_>::default(), <_>::default(), route.clone().ok());
        }
        let route = route?;
        let (cluster, saved) = (route.cluster().await?, self.ledger.saved().inventory.clone());
        if saved.server != route.destination.server {
            let afresh = Inventory {
                server: route.destination.server.clone(),
                request: saved.request.clone(),
                ..Inventory::default()
            };
            self.ledger.save(&self.shared.home, &afresh).await?;
            self.shared.set_inventory(&self.app, &self.ledger.saved().inventory);
            *self.remembered.get_mut() = <_>::default();
            if !saved.entries.is_empty() {
                self.warn(
                    "DestinationChanged",
                    format!(
                        "its {} objects in the earlier cluster are left there, and are no longer managed",
                        saved.entries.len()
                    ),
                );
            }
        }
        Ok((route, cluster))
    }

    /// Once the values of a renewed seed are applied, says so in the seed. Returns whether that worked.
    async fn finish_renewal(&self, outcome: &Outcome) -> bool {
        let seed = outcome.outlook.as_ref().and_then(|outlook| {
            outlook.asked.record.lock().seed.or(self.shared.seeds.known(&self.app.qualified_name()))
        });
        let is_applied = seed.is_some_and(|seed| seed.is_renewing) && self.status.sync.status == SyncState::Synced;
        !is_applied || self.shared.seeds.finish_renewal(&self.app.qualified_name()).await.is_ok()
    }

    /// Whether the objects that this render lacks have a cause in git or in the spec.
    async fn source_changed(&self, outlook: &Outlook, made: &Made) -> bool {
        let (inventory, new) = (&self.ledger.saved().inventory, &made.basis);
        let Some(old) = inventory.basis.as_ref().filter(|_| inventory.loses_any(&made.target)) else { return false };
        if old.spec != new.spec || old.commit == new.commit {
            return old.spec != new.spec;
        }
        // A new plugin may read other files than the old one did, so what it reads is compared across both commits.
        let (Ok(before), Some(now)) = (
            self.app.tenant.feeds.snapshot(&Subject::at(&outlook.sources, &old.commit), Instant::now()).await,
            outlook.snapshot.clone(),
        ) else {
            return old.plugins == new.plugins && (old.files != new.files || made.used_revision());
        };
        let reads = outlook.reads.clone();
        let files_differ = self
            .shared
            .blocking(&self.app, move |_| reads.fingerprint(&before.trees) != reads.fingerprint(&now.trees))
            .await;
        files_differ.unwrap_or(false) || (made.used_revision() && old.plugins == new.plugins)
    }

    async fn reload_if_changed(&mut self) -> Result<(), Error> {
        let saved = self.ledger.saved().resource_version.as_ref().and_then(|revision| revision.parse().ok());
        self.must_reload |= self.app.inventory_revision.swap(0, Relaxed) > saved.unwrap_or(0);
        if !self.must_reload {
            return Ok(());
        }
        let loaded = Ledger::load(&self.shared.home, &self.app.uid).await?;
        self.shared.set_inventory(&self.app, &loaded.inventory);
        (self.ledger, self.must_reload, self.memory) = (Ledger::new(&self.app.uid, loaded), false, <_>::default());
        self.report_missing_inventory();
        Ok(())
    }

    pub fn report_missing_inventory(&self) {
        let saved = self.ledger.saved();
        if !self.must_reload && (saved.damaged || (saved.resource_version.is_none() && !self.status.history.is_empty()))
        {
            let message = "the inventory is lost or damaged. Nothing is deleted; the rendered objects are adopted anew";
            self.warn("InventoryLost", message.to_owned());
        }
    }

    pub fn settings(&mut self, definition: &Definition) -> Result<Arc<Settings>, Refusal> {
        let spec = &definition.spec;
        self.settings.take_if(|(known, _)| !Arc::ptr_eq(known, spec));
        self.settings.get_or_insert_with(|| (spec.clone(), Settings::compile(spec).map(Arc::new))).1.clone()
    }
}
