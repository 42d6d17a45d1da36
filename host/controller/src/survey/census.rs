//! One look at all of a tenant's Applications, shared by those that ask together.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Instant,
};

use holdfast_plan::guard::Roll;
use parking_lot::Mutex;

use super::Look;
use crate::feed::Subject;

pub(super) struct Census {
    pub looks: Vec<Look>,
    /// In the order of `looks`.
    pub roll: Arc<Roll>,
    /// By UID.
    pub places: HashMap<Arc<str>, usize>,
    /// The places of those that render Applications.
    pub parents: Vec<usize>,
}

impl Census {
    pub fn of(looks: Vec<Look>) -> Self {
        Self {
            roll: Arc::new(roll_of(&looks)),
            places: looks.iter().enumerate().map(|(place, look)| (look.app.uid.clone(), place)).collect(),
            parents: (0..looks.len()).filter(|place| looks[*place].has_children()).collect(),
            looks,
        }
    }
}

pub(super) fn roll_of(looks: &[Look]) -> Roll {
    looks.iter().map(|look| look.sibling.clone()).collect()
}

/// All that a census depends on: the asker's sources, its commit and its cluster.
type View = (Subject, Option<String>, Arc<str>);

/// The latest, with when it began.
type Slot = tokio::sync::Mutex<Option<(Instant, Arc<Census>)>>;

/// One tenant's. Each lasts only while someone waits for it.
#[derive(Default)]
pub struct Censuses(Mutex<HashMap<View, Weak<Slot>>>);

impl Censuses {
    pub(super) fn slot(&self, view: View) -> Arc<Slot> {
        let mut slots = self.0.lock();
        slots.retain(|_, slot| slot.strong_count() > 0);
        let known = slots.entry(view).or_default();
        let slot = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&slot);
        slot
    }
}
