//! The model: a repository, the Applications that render it, and a cluster.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use fastrand::Rng;
use holdfast_manifest::packed::Packed;
use holdfast_objects::Rendered;

use super::{Tally, oracle::Witness, things::Key};
use crate::{
    Fleet, Inventory, Millis, Target,
    guard::rules::{RULES, Rule},
    tests::{APIS, APIS_WITHOUT_CUSTOM, SPEC, pack},
};

pub const APPS: usize = 4;

/// Lower than the defaults, for a small fleet of small Applications.
pub const MAX_DELETIONS: usize = 5;
pub const MAX_APPLICATIONS: usize = 2;

/// Commits are numbered in order.
pub type Commit = u32;

/// The guard under test.
#[derive(Clone, Default)]
pub struct Guard {
    pub rules: Vec<Rule>,
    pub sees_users: bool,
    pub sees_cron_jobs: bool,
}

#[derive(Default)]
pub struct World {
    pub seed: u64,
    pub rng: Rng,
    pub guard: Guard,
    pub steps: usize,
    pub tally: Tally,
    pub now: Millis,
    pub head: Commit,
    pub apps: Vec<App>,
    pub fleet: Fleet,
    pub cluster: BTreeMap<Key, Object>,
    pub discovery: Discovery,
    /// What Pods use, and until when.
    pub pods: BTreeMap<Key, Millis>,
    /// What the CronJob's template names.
    pub template: Option<Key>,
    /// What its earlier templates named, and until when a Job may still start from them.
    pub old_templates: BTreeMap<Key, Millis>,
    /// The controller is killed after this many more writes.
    pub writes_left: Option<u32>,
    /// Every hold that was ever shown to a user.
    pub hold_ids: Vec<String>,
    /// The head when a hold was last released.
    pub released_at: Option<Commit>,
    serial: u32,
    packed: HashMap<(Key, u8), Arc<Packed>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Discovery {
    #[default]
    Up,
    Down,
    /// The API answers again, and the renders have not been fitted to it yet.
    Recovering,
}

#[derive(Default)]
pub struct App {
    pub uid: Arc<str>,
    pub declared: BTreeMap<Key, Declared>,
    /// The last commit that changed its files.
    pub touched_at: Commit,
    /// What a faulty plugin leaves out, every time.
    pub hidden: BTreeSet<Key>,
    /// What the cached render lacks and a second one would have.
    pub flaky: Option<Key>,
    pub fails: bool,
    pub deleting: bool,
    pub approvals: BTreeSet<String>,
    pub saved: Arc<Inventory>,
    pub witness: Witness,
    /// Its render, until something changes. The inner `None` is a refusal.
    pub outlook: Option<Option<Arc<Target>>>,
}

#[derive(Clone, Copy)]
pub struct Declared {
    pub revision: u8,
    pub since: Commit,
}

#[derive(Default)]
pub struct Object {
    pub uid: String,
    pub nonce: Option<String>,
    pub revision: u8,
    // The rest is known only to the oracle.
    /// The Applications that have written it, and have not lost their inventory since.
    pub writers: BTreeSet<usize>,
    /// The Application that created it, until another writes it or the inventory is lost.
    pub sole_owner: Option<usize>,
    pub by_outsider: bool,
    /// No Application has to clean it up.
    pub may_stay: bool,
}

impl Guard {
    pub fn whole() -> Self {
        Self { rules: RULES.to_vec(), sees_users: true, sees_cron_jobs: true }
    }
}

impl App {
    /// Whether a render that can be repeated has the object.
    pub fn wants(&self, key: Key) -> bool {
        !self.deleting && self.declared.contains_key(&key) && !self.hidden.contains(&key)
    }

    /// What its first render has, if that does not fail.
    pub fn output(&self) -> impl Iterator<Item = Key> {
        self.declared.keys().copied().filter(|&key| self.wants(key) && self.flaky != Some(key))
    }

    pub fn is_broken(&self) -> bool {
        !self.deleting && (self.fails || self.output().next().is_none())
    }
}

impl World {
    pub fn new(seed: u64, guard: Guard) -> Self {
        let apps = (0..APPS).map(|_| App::default()).collect();
        let mut world = Self { seed, rng: Rng::with_seed(seed), guard, apps, ..Self::default() };
        (0..APPS).for_each(|at| world.install(at));
        world
    }

    pub fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    /// A UID or a nonce.
    pub fn unique(&mut self) -> String {
        self.serial += 1;
        self.serial.to_string()
    }

    /// Puts a new Application in the place of the one that was there.
    pub fn install(&mut self, at: usize) {
        self.apps[at] = App { uid: self.unique().into(), ..App::default() };
        self.head += 1;
        for _ in 0..self.rng.usize(2..8) {
            let key = Key::random(&mut self.rng, at);
            self.declare(at, key, 0);
        }
    }

    /// Changes an Application's files, as part of the commit at the head.
    pub fn touch(&mut self, at: usize) -> &mut BTreeMap<Key, Declared> {
        let app = &mut self.apps[at];
        (app.touched_at, app.outlook) = (self.head, None);
        &mut app.declared
    }

    pub fn declare(&mut self, at: usize, key: Key, revision: u8) {
        let since = self.head;
        let declared = self.touch(at);
        declared.retain(|other, _| (other.kind, other.slot) != (key.kind, key.slot) || *other == key);
        declared.entry(key).or_insert(Declared { revision, since }).revision = revision;
    }

    /// Renders an Application if anything changed, and tells the fleet.
    pub fn look(&mut self, at: usize) -> Option<Arc<Target>> {
        let app = &mut self.apps[at];
        if app.outlook.is_none() {
            let packed = |key: Key| {
                let revision = app.declared[&key].revision;
                self.packed.entry((key, revision)).or_insert_with(|| pack(key.manifest(revision))).clone()
            };
            let output: Vec<_> = app.output().map(packed).collect();
            let apis = if self.discovery == Discovery::Up { &APIS } else { &APIS_WITHOUT_CUSTOM };
            let rendered = Rendered::validate(&output, false).ok().filter(|_| !app.fails);
            let target =
                rendered.map(|rendered| Arc::new(Target::new(&rendered, &SPEC, apis, &<_>::default()).unwrap()));
            app.outlook = Some(if app.deleting { Some(Arc::default()) } else { target });
        }
        let target = app.outlook.clone().flatten();
        self.fleet.set_target(&app.uid, target.clone());
        target
    }

    /// A new controller knows only the saved inventories.
    pub fn restart(&mut self) {
        self.fleet = Fleet::default();
        for app in &self.apps {
            self.fleet.set_inventory(&app.uid, app.saved.clone());
        }
    }

    /// What an Application wrote is no longer its to delete, nor to clean up.
    pub fn disown(&mut self, at: usize) {
        for object in self.cluster.values_mut() {
            object.may_stay |= object.writers.remove(&at);
            object.sole_owner.take_if(|owner| *owner == at);
        }
    }

    pub fn others(&self, at: usize) -> impl Iterator<Item = &App> {
        self.apps.iter().enumerate().filter(move |(other, _)| *other != at).map(|(_, app)| app)
    }
}
