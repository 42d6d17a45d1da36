//! What the controller would read from the model, and tell the guard.

use std::collections::HashMap;

use holdfast_objects::ObjectId;

use super::{
    pass::Pass,
    things::{Key, max_deletions},
    world::{APPS, Commit, Discovery, MAX_APPLICATIONS, MAX_DELETIONS},
};
use crate::{
    Cause,
    guard::{Facts, Limits, Live, Sibling, Siblings, Usage},
    tests::id,
};

impl Pass<'_> {
    pub fn gather(&mut self) -> Facts {
        let (nonce, siblings) = (self.world.unique(), self.siblings());
        let app = &self.world.apps[self.at];
        let prunes = self.inventory.departures().any(|(.., it)| it.cause == Cause::Prune);
        let mut facts = Facts {
            now: self.world.now,
            nonce,
            limits: Limits { max_deletions: MAX_DELETIONS, max_applications: MAX_APPLICATIONS, ..Limits::default() },
            prune: true,
            second_render_differs: prunes && app.flaky.is_some_and(|key| app.wants(key)),
            siblings,
            children: self.children(),
            approvals: app.approvals.clone(),
            ..Facts::default()
        };
        for (id, ..) in self.inventory.departures() {
            let key = Key::of(id);
            if key.is_custom() && self.world.discovery == Discovery::Down {
                continue;
            }
            let live = self.world.cluster.get(&key).map(|object| Live {
                uid: object.uid.clone(),
                nonce: object.nonce.clone(),
                cascades: key.cascades(),
                ..Live::default()
            });
            facts.takes_along.extend((live.is_some() && key.owns_a_claim()).then(|| (id.clone(), "a claim".into())));
            facts.live.insert(id.clone(), live);
        }
        facts
    }

    /// A broken one is waited for if its files changed after our oldest undecided departure was last rendered.
    fn siblings(&mut self) -> Siblings {
        let undecided = self.inventory.departures().map(|(.., it)| it).filter(|it| !it.is_cleared());
        let oldest = undecided.min_by_key(|it| it.since).filter(|_| !self.world.apps[self.at].deleting);
        let since: Option<Commit> = oldest.map(|it| it.previous_commit.parse().unwrap());
        let sibling = |other| {
            let target = self.world.look(other);
            let app = &self.world.apps[other];
            let is_awaited = target.is_none() && since.is_some_and(|since| app.touched_at > since);
            let unrendered = is_awaited.then(|| "broken".to_owned());
            Sibling {
                is_elsewhere: false,
                name: app.uid.to_string(),
                inventory: app.saved.clone(),
                target,
                prunes: !app.deleting,
                unrendered,
            }
        };
        let at = self.at;
        (0..APPS).filter(|&other| other != at).map(sibling).collect()
    }

    pub fn children(&self) -> HashMap<ObjectId, Limits> {
        let limits = |id: &ObjectId| {
            let max_deletions = max_deletions(self.world.cluster.get(&Key::of(id))?.revision);
            Some((id.clone(), Limits { max_deletions, ..Limits::default() }))
        };
        self.target.children.iter().filter_map(|child| limits(&child.id)).collect()
    }

    pub fn usage(&self) -> Usage {
        let (world, mut usage) = (&*self.world, Usage::default());
        if world.guard.sees_users {
            let by_pods = world.pods.iter().filter(|(_, until)| world.now < **until).map(|(key, _)| key);
            usage.users.extend(by_pods.chain(&world.template).map(|key| (key.id(), id("Job", "user"))));
        }
        if world.guard.sees_cron_jobs {
            usage.namespaces_with_cron_jobs.insert("shop".into());
        }
        usage
    }
}
