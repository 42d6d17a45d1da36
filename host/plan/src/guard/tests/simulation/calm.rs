//! Once the faults stop, the cluster must come to match git, and everyday work must need no approval.

use super::{
    events::{approve, mend, remove_ordinary, rename, rotate_config},
    oracle::{Promise, Violation},
    things::{Key, Kind},
    world::{APPS, Discovery, World},
};

/// Passes of each Application that converging may take.
const MAX_ROUNDS: usize = 12;

impl World {
    pub fn calm(&mut self) -> Result<(), Violation> {
        (0..APPS).for_each(|at| mend(self, at));
        if self.discovery != Discovery::Up {
            self.set_discovery(Discovery::Up);
        }
        (self.writes_left, self.template) = (None, None);
        self.converge(true)?;

        let (change, at) = ([remove_ordinary, rename, rotate_config][self.rng.usize(..3)], self.rng.usize(..APPS));
        change(self, at);
        if self.apps[at].touched_at == self.head {
            self.count("everyday changes");
        }
        self.converge(false)
    }

    fn converge(&mut self, may_hold: bool) -> Result<(), Violation> {
        for _ in 0..MAX_ROUNDS {
            self.now += 400_000;
            for at in 0..APPS {
                approve(self, at);
                self.reconcile(at)?;
                let hold = &self.apps[at].saved.hold;
                self.check(may_hold || hold.is_none(), Promise::EverydayWorkIsFree, hold)?;
            }
            if self.unfinished().is_none() {
                break;
            }
        }
        let unfinished = self.unfinished();
        self.check(unfinished.is_none(), Promise::Converges, unfinished)
    }

    fn unfinished(&self) -> Option<String> {
        let declared = || self.apps.iter().flat_map(|app| app.declared.keys().copied());
        let is_needed = |key: Key| key.kind == Kind::Team && declared().any(|it| it.kind == Kind::Tenant);
        for (at, app) in self.apps.iter().enumerate() {
            let left = app.saved.entries.keys().map(Key::of).find(|key| !app.wants(*key) && !is_needed(*key));
            if app.deleting || app.saved.hold.is_some() || app.saved.operation.is_some() || left.is_some() {
                return Some(format!("Application {at} is not at rest; it still has {left:?}"));
            }
        }
        for key in declared() {
            let (id, Some(object)) = (key.id(), self.cluster.get(&key)) else {
                return Some(format!("{key:?} is missing"));
            };
            let holders: Vec<_> = self.apps.iter().filter_map(|app| Some((app, app.saved.entries.get(&id)?))).collect();
            let [(holder, entry)] = holders[..] else { return Some(format!("{key:?} has {} holders", holders.len())) };
            if !entry.is(&object.uid, None) || holder.declared.get(&key).is_none_or(|it| it.revision != object.revision)
            {
                return Some(format!("{key:?} is not as its holder declares it"));
            }
        }
        let stays = |key: Key| matches!(key.kind, Kind::Kept | Kind::System) || is_needed(key);
        let leaked =
            self.cluster.iter().find(|&(&key, it)| !it.may_stay && !stays(key) && declared().all(|it| it != key));
        leaked.map(|(key, _)| format!("{key:?} is leaked"))
    }
}
