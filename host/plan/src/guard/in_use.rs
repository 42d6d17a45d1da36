//! The last rule, and the only source of a [`Deletion`]. It runs after the new objects are applied,
//! since those decide what is still in use.

use std::collections::{HashMap, HashSet};

use holdfast_objects::ObjectId;

use super::Live;
use crate::{Departure, Entry, Inventory, Millis, Propagation};

/// How long a CronJob's controller is given to notice a new template. Until then it may start a Job from the old one.
pub const CRON_JOB_LAG: Millis = 15_000;

/// What is in use, read after the sync's last write.
#[derive(Default)]
pub struct Usage {
    /// Each ConfigMap, Secret, claim or service account that something names, with one such thing.
    pub users: HashMap<ObjectId, ObjectId>,
    pub namespaces_with_cron_jobs: HashSet<String>,
}

/// An object that may be deleted unless it is in use.
#[derive(Debug)]
pub struct Cleared {
    id: ObjectId,
    uid: String,
    resource_version: String,
    propagation: Propagation,
    is_final: bool,
}

/// Permission to delete one object, as it was when the guard saw it.
#[derive(Debug)]
pub struct Deletion {
    cleared: Cleared,
}

#[derive(Debug)]
pub enum Kept {
    UsedBy(ObjectId),
    Until(Millis),
}

impl Deletion {
    pub fn id(&self) -> &ObjectId {
        &self.cleared.id
    }

    pub fn uid(&self) -> &str {
        &self.cleared.uid
    }

    pub fn resource_version(&self) -> &str {
        &self.cleared.resource_version
    }

    pub fn propagation(&self) -> Propagation {
        self.cleared.propagation
    }
}

impl Cleared {
    pub(super) fn new(id: &ObjectId, entry: &Entry, departure: &Departure, live: &Live) -> Self {
        Self {
            id: id.clone(),
            uid: live.uid.clone(),
            resource_version: live.resource_version.clone(),
            propagation: entry.propagation,
            is_final: departure.is_final(),
        }
    }

    pub fn id(&self) -> &ObjectId {
        &self.id
    }

    /// Whether [`Cleared::unless_used`] needs the usage of its namespace.
    pub fn may_be_used(&self) -> bool {
        self.is_final
            && matches!(self.id.group_kind(), ("", "ConfigMap" | "Secret" | "PersistentVolumeClaim" | "ServiceAccount"))
    }

    pub fn unless_used(self, inventory: &mut Inventory, usage: &Usage, now: Millis) -> Result<Deletion, Kept> {
        let departure = inventory.entries.get_mut(&self.id).and_then(|entry| entry.departure.as_mut());
        let Some(departure) = departure.filter(|_| self.may_be_used()) else { return Ok(Deletion { cleared: self }) };
        if let Some(user) = usage.users.get(&self.id) {
            (departure.free_since, departure.note) = (None, format!("it is still used by {user}"));
            return Err(Kept::UsedBy(user.clone()));
        }
        if usage.namespaces_with_cron_jobs.contains(&*self.id.namespace) {
            let settled = *departure.free_since.get_or_insert(now) + CRON_JOB_LAG;
            if now < settled {
                "a CronJob may yet start a Job from its old template".clone_into(&mut departure.note);
                return Err(Kept::Until(settled));
            }
        }
        Ok(Deletion { cleared: self })
    }
}
