//! One look at one Application: do all that can be done now, then say what it waits for.
//!
//! A pass never sleeps. What must outlive it is in the inventory, so the next pass, or the next controller, goes on
//! from there.

mod apply;
mod cascade;
mod check;
mod converge;
mod drift;
mod facts;
mod heal;
mod health;
mod hooks;
mod operation;
mod preflight;
mod preview;
mod prune;
mod report;
mod send;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::{StreamExt, future::BoxFuture};
use holdfast_api::ApplicationSpec;
use holdfast_live::{Health, HealthChecks, Ignores};
use holdfast_objects::{ObjectId, Reason, Refusal};
use holdfast_plan::{
    Fleet, Inventory, Millis, Target, Version,
    guard::{Cleared, Limits, Siblings},
    short_digest,
};

pub use self::{
    facts::{read_candidates, takes_along},
    report::Report,
};
use crate::{Cluster, Error, Ledger, cluster::MAX_IN_FLIGHT};

/// What a pass needs from the controller.
pub trait World: Sync {
    /// Runs `work` on the table of who holds what, and wakes the Applications that it returns.
    fn with_fleet(&self, work: &mut dyn FnMut(&mut Fleet) -> BTreeSet<Arc<str>>);

    /// Where inventories are kept, with the right to write them.
    fn home(&self) -> &Cluster;

    fn name_of(&self, uid: &str) -> String;

    /// Has these Applications render their latest commit, so that the fleet's table is current for them.
    fn refresh(&self, uids: BTreeSet<Arc<str>>) -> BoxFuture<'_, ()>;

    /// Has every other Application render. One that cannot is waited for if it was touched after the commit `since`.
    fn siblings<'a>(&'a self, since: Option<&'a str>) -> BoxFuture<'a, Siblings>;

    fn second_render_differs(&self) -> BoxFuture<'_, Result<bool, Refusal>>;

    /// Renders an earlier version again.
    fn render<'a>(&'a self, version: &'a Version) -> BoxFuture<'a, Result<Arc<Target>, Refusal>>;

    fn guards_of(&self, target: &Target) -> HashMap<ObjectId, Limits>;

    fn approvals(&self) -> BTreeSet<String>;

    /// A reason and a message, if a sync may not start because of `dependsOn`.
    fn awaited_dependency(&self) -> Option<(&'static str, String)>;

    fn record(&self, event: Event);

    /// Text without the Application's secrets, fit to be stored in its inventory.
    fn masked(&self, text: &str) -> String;
}

#[derive(Debug)]
pub struct Event {
    pub warning: bool,
    pub reason: &'static str,
    pub message: String,
}

pub struct App<'a> {
    pub uid: &'a Arc<str>,
    pub name: &'a str,
    /// As a user would type it in a command.
    pub command_name: &'a str,
    pub spec: &'a ApplicationSpec,
    pub settings: &'a Settings,
}

/// The parts of a spec that need compiling.
#[derive(Default)]
pub struct Settings {
    ignores: Ignores,
    ignores_digest: u64,
    /// Managers whose fields are never taken.
    spared: Vec<String>,
    health: HealthChecks,
    /// Of all of these.
    digest: u64,
}

impl Settings {
    pub fn compile(spec: &ApplicationSpec) -> Result<Self, Refusal> {
        let invalid = |why| Reason::InvalidSpec.because(why);
        Ok(Self {
            ignores: Ignores::compile(&spec.ignore_differences).map_err(invalid)?,
            ignores_digest: short_digest(&spec.ignore_differences),
            digest: short_digest(&(&spec.ignore_differences, &spec.health_checks)),
            spared: spec.ignore_differences.iter().flat_map(|rule| rule.managed_fields_managers.clone()).collect(),
            health: HealthChecks::compile(&spec.health_checks).map_err(invalid)?,
        })
    }
}

/// What to bring the cluster to.
pub struct Goal {
    pub target: Arc<Target>,
    pub version: Version,
}

/// What one pass leaves for the next to save requests. Losing it costs only those.
#[derive(Default)]
pub struct Memory {
    /// The digest of the settings that the rest was found under.
    settings: u64,
    preflight: preflight::Preflight,
    crd_written_at: Millis,
    examined: HashMap<ObjectId, drift::Examined>,
    fights: HashMap<ObjectId, heal::Fight>,
    label_fights: HashMap<ObjectId, heal::Fight>,
    /// What the user's own health checks said, and at which revision.
    health: HashMap<ObjectId, (u64, Health)>,
}

pub struct Pass<'a> {
    cluster: &'a Cluster,
    world: &'a dyn World,
    app: App<'a>,
    ledger: &'a mut Ledger,
    memory: &'a mut Memory,
    /// The working copy.
    pub inventory: Inventory,
    /// What the guard has allowed, once it has been asked in this pass.
    cleared: Option<HashMap<ObjectId, Cleared>>,
    /// For what this pass creates or adopts.
    nonce: String,
    report: Report,
}

/// Where a part of a sync has got to.
#[derive(Debug)]
enum Progress {
    Done,
    /// For the cluster, which has a deadline.
    Waiting(String),
    /// For the guard, which has none.
    Held,
    /// It has marked something for deletion, so the guard must look again.
    Again,
    Failed(String),
}

impl<'a> Pass<'a> {
    pub fn new(
        cluster: &'a Cluster,
        world: &'a dyn World,
        app: App<'a>,
        ledger: &'a mut Ledger,
        memory: &'a mut Memory,
    ) -> Self {
        if memory.settings != app.settings.digest {
            *memory = Memory { settings: app.settings.digest, ..Memory::default() };
        }
        let inventory = (*ledger.saved().inventory).clone();
        Self {
            cluster,
            world,
            app,
            ledger,
            memory,
            inventory,
            cleared: None,
            nonce: crate::nonce(),
            report: Report::default(),
        }
    }

    /// Saves the inventory and shows it to the other Applications.
    pub async fn save(&mut self) -> Result<(), Error> {
        self.ledger.save(self.world.home(), &self.inventory).await?;
        let saved = &self.ledger.saved().inventory;
        self.world.with_fleet(&mut |fleet| fleet.set_inventory(self.app.uid, saved.clone()));
        Ok(())
    }

    fn fleet<T>(&self, mut read: impl FnMut(&Fleet) -> T) -> T {
        let mut answer = None;
        self.world.with_fleet(&mut |fleet| {
            answer = Some(read(fleet));
            BTreeSet::new()
        });
        answer.expect("the work was run")
    }

    /// Saves, whatever happened, since writes to the cluster may have succeeded before a failure.
    async fn conclude(mut self, result: Result<(), Error>) -> Result<Report, Error> {
        if !matches!(result, Err(Error::Ledger(_))) {
            self.save().await?;
        }
        result.map(|()| self.report)
    }

    fn prunes(&self) -> bool {
        self.app.spec.automation().is_some_and(|automated| automated.prune)
    }

    fn heals(&self) -> bool {
        self.app.spec.automation().is_some_and(|automated| automated.self_heal)
    }

    /// How long one wave or hook may take.
    fn timeout(&self) -> Millis {
        self.app
            .spec
            .sync_policy
            .timeout
            .map_or(600_000, |timeout| std::time::Duration::from(timeout).as_millis() as Millis)
    }

    fn note(&self, reason: &'static str, message: String) {
        self.world.record(Event { warning: false, reason, message });
    }

    fn warn(&self, reason: &'static str, message: String) {
        self.world.record(Event { warning: true, reason, message });
    }
}

/// Runs requests a few at a time, and returns their results in no set order.
async fn in_parallel<T>(work: Vec<impl Future<Output = T>>) -> Vec<T> {
    futures::stream::iter(work).buffer_unordered(MAX_IN_FLIGHT).collect().await
}

/// Has the first twenty, one to a line.
fn listing(mut lines: Vec<String>) -> String {
    lines.sort_unstable();
    Reason::InvalidSpec.listing(&lines).message
}
