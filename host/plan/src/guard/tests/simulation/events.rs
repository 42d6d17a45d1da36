//! What happens between two passes.

use super::{
    oracle::Violation,
    things::{Key, Kind},
    world::{APPS, Discovery, Object, World},
};
use crate::guard::CRON_JOB_LAG;

/// It happens to the Application with that index.
type Event = fn(&mut World, usize);

/// Each with its weight.
const EVENTS: &[(u32, Event)] = &[
    (10, add),
    (2, edit),
    (4, remove_one),
    (1, remove_many),
    (2, rename),
    (3, rotate),
    (4, move_or_share),
    (1, remove_one_from_each),
    (2, upgrade_plugin),
    (1, render_partly),
    (2, flake),
    (1, break_render),
    (2, move_to_broken),
    (16, mend),
    (3, change_discovery),
    (4, meddle),
    (6, start_pod),
    (6, change_template),
    (6, arm_crash),
    (24, approve),
    (3, approve_stale),
    (1, lose_inventory_or_cascade),
];

impl World {
    pub fn step(&mut self) -> Result<(), Violation> {
        self.now += if self.rng.u8(..40) == 0 { 200_000 } else { self.rng.u64(1..1_500) };
        let at = self.rng.usize(..APPS);
        if self.rng.bool() {
            return self.reconcile(at);
        }
        self.steps += 1;
        let mut roll = self.rng.u32(..EVENTS.iter().map(|(weight, _)| weight).sum::<u32>());
        for &(weight, event) in EVENTS {
            let Some(rest) = roll.checked_sub(weight) else {
                event(self, at);
                break;
            };
            roll = rest;
        }
        Ok(())
    }

    fn pick(&mut self, at: usize, test: impl Fn(Key) -> bool) -> Option<Key> {
        let keys: Vec<_> = self.apps[at].declared.keys().copied().filter(|&key| test(key)).collect();
        self.rng.choice(keys)
    }

    /// Takes an object out of an Application's files, unless it is the last.
    fn withdraw(&mut self, at: usize, test: impl Fn(Key) -> bool) -> Option<Key> {
        let key = self.pick(at, test).filter(|_| self.apps[at].declared.len() > 1)?;
        self.touch(at).remove(&key);
        Some(key)
    }

    fn another(&mut self, at: usize) -> usize {
        (at + self.rng.usize(1..APPS)) % APPS
    }

    pub fn set_discovery(&mut self, discovery: Discovery) {
        self.discovery = discovery;
        for app in self.apps.iter_mut().filter(|app| app.declared.keys().any(|key| key.is_custom())) {
            app.outlook = None;
        }
    }
}

fn is_ordinary(key: Key) -> bool {
    matches!(key.kind, Kind::Service | Kind::Config)
}

fn add(world: &mut World, at: usize) {
    world.head += 1;
    while world.apps[at].declared.len() < 9 {
        let key = Key::random(&mut world.rng, at);
        world.declare(at, key, 0);
        if world.rng.bool() {
            break;
        }
    }
}

fn edit(world: &mut World, at: usize) {
    world.head += 1;
    if let Some(key) = world.pick(at, |key| key.kind == Kind::Child).or_else(|| world.pick(at, |_| true)) {
        world.declare(at, key, 1 - world.apps[at].declared[&key].revision);
    }
}

fn remove_one(world: &mut World, at: usize) {
    world.head += 1;
    world.withdraw(at, |_| true);
}

fn remove_many(world: &mut World, at: usize) {
    world.head += 1;
    for _ in 0..world.rng.usize(2..8) {
        world.withdraw(at, |_| true);
    }
}

pub fn remove_ordinary(world: &mut World, at: usize) {
    world.head += 1;
    world.withdraw(at, is_ordinary);
}

pub fn rename(world: &mut World, at: usize) {
    world.head += 1;
    if let Some(key) = world.pick(at, is_ordinary) {
        world.declare(at, Key { variant: (key.variant + 1) % 3, ..key }, 0);
    }
}

fn rotate(world: &mut World, at: usize) {
    rotate_config(world, at);
    if let Some(key) = world.pick(at, |key| key.kind == Kind::Port) {
        world.declare(at, Key { variant: (key.variant + 1) % 3, ..key }, 0);
    }
}

pub fn rotate_config(world: &mut World, at: usize) {
    world.head += 1;
    let hashed: Vec<_> = world.apps[at].declared.keys().copied().filter(|key| key.kind == Kind::Hashed).collect();
    for key in hashed {
        let variant = (key.variant + world.rng.u8(1..3)) % 3;
        world.declare(at, Key { variant, ..key }, 0);
    }
}

fn move_or_share(world: &mut World, at: usize) {
    world.head += 1;
    let shares = world.rng.u8(..4) == 0;
    let key = if shares { world.pick(at, Key::can_be_shared) } else { world.withdraw(at, Key::can_be_shared) };
    let other = world.another(at);
    key.into_iter().for_each(|key| world.declare(other, key, 0));
}

fn move_to_broken(world: &mut World, at: usize) {
    world.head += 1;
    if let Some(key) = world.withdraw(at, Key::can_be_shared) {
        let other = world.another(at);
        world.declare(other, key, 0);
        world.apps[other].fails = true;
    }
}

fn remove_one_from_each(world: &mut World, _: usize) {
    world.head += 1;
    for at in 0..APPS {
        world.withdraw(at, is_ordinary);
    }
}

/// With no commit, the render loses an object.
fn upgrade_plugin(world: &mut World, at: usize) {
    let key = world.pick(at, |_| true);
    let app = &mut world.apps[at];
    app.hidden.extend(key);
    app.outlook = None;
}

/// After a commit, the render loses most of its objects, or all.
fn render_partly(world: &mut World, at: usize) {
    world.head += 1;
    let keys: Vec<_> = world.touch(at).keys().copied().collect();
    world.apps[at].hidden = keys.into_iter().filter(|_| world.rng.u8(..4) > 0).collect();
}

fn flake(world: &mut World, at: usize) {
    world.head += 1;
    world.touch(at);
    world.apps[at].flaky = world.pick(at, |_| true);
}

fn break_render(world: &mut World, at: usize) {
    (world.apps[at].fails, world.apps[at].outlook) = (true, None);
}

pub fn mend(world: &mut World, at: usize) {
    let app = &mut world.apps[at];
    if app.fails || app.flaky.is_some() || !app.hidden.is_empty() {
        app.hidden.clear();
        (app.fails, app.flaky, app.outlook) = (false, None, None);
    }
}

fn change_discovery(world: &mut World, _: usize) {
    match world.discovery {
        Discovery::Up if world.rng.u8(..4) == 0 => world.set_discovery(Discovery::Down),
        Discovery::Down => world.discovery = Discovery::Recovering,
        Discovery::Recovering => world.set_discovery(Discovery::Up),
        Discovery::Up => {}
    }
}

/// Someone deletes an object of ours, replaces it with a copy that has our labels, or is first to a name.
fn meddle(world: &mut World, at: usize) {
    let recorded = world.rng.choice(world.apps[at].saved.entries.keys()).map(Key::of);
    let key = recorded.filter(|_| world.rng.u8(..4) > 0).unwrap_or_else(|| Key::random(&mut world.rng, at));
    let id = key.id();
    // Until its UID is recorded, nothing can tell an object from a copy with the same name and nonce.
    let is_intent = world.apps.iter().any(|app| app.saved.entries.get(&id).is_some_and(|entry| entry.uid.is_none()));
    let nonce = world.cluster.remove(&key).and_then(|object| object.nonce).filter(|_| !is_intent);
    if world.rng.u8(..3) > 0 {
        let copy = Object { uid: world.unique(), nonce, by_outsider: true, may_stay: true, ..Object::default() };
        world.cluster.insert(key, copy);
    }
}

fn start_pod(world: &mut World, at: usize) {
    if let Some(key) = world.pick(at, Key::can_be_used) {
        world.pods.insert(key, world.now + world.rng.u64(..400_000));
    }
}

fn change_template(world: &mut World, at: usize) {
    let is_leaving = |key: &Key| world.apps.iter().any(|app| app.saved.departures().any(|(id, ..)| *id == key.id()));
    let keys: Vec<_> =
        world.apps[at].declared.keys().copied().filter(|key| key.can_be_used() && !is_leaving(key)).collect();
    if let Some(old) = std::mem::replace(&mut world.template, world.rng.choice(keys)) {
        world.old_templates.insert(old, world.now + CRON_JOB_LAG);
    }
}

fn arm_crash(world: &mut World, _: usize) {
    world.writes_left = Some(world.rng.u32(..6));
}

pub fn approve(world: &mut World, at: usize) {
    let app = &mut world.apps[at];
    app.approvals.extend(app.saved.hold.iter().map(|hold| hold.id.clone()));
}

/// Approves a recent hold that is over, or is another Application's. Approvals are never removed, either.
fn approve_stale(world: &mut World, at: usize) {
    let app = &mut world.apps[at];
    let id = world.rng.choice(world.hold_ids.iter().rev().take(5));
    if let Some(id) = id.filter(|id| app.saved.hold.as_ref().is_none_or(|hold| hold.id != **id)) {
        app.approvals.insert(id.clone());
        world.count("stale approvals");
    }
}

fn lose_inventory_or_cascade(world: &mut World, at: usize) {
    let app = &mut world.apps[at];
    if world.rng.bool() {
        (app.deleting, app.outlook) = (true, None);
        return;
    }
    (app.saved, app.witness) = <_>::default();
    world.fleet.set_inventory(&app.uid, app.saved.clone());
    world.disown(at);
    world.count("lost inventories");
}
