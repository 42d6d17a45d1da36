//! An Application's thresholds, and whether a render raises a child's.

use std::{collections::HashMap, time::Duration};

use holdfast_objects::ObjectId;

use crate::{Inventory, Millis, Target};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub max_deletions: usize,
    pub max_percent: usize,
    pub max_applications: usize,
    pub sibling_timeout: Millis,
}

impl Default for Limits {
    fn default() -> Self {
        Self::of(&holdfast_api::Guard::default())
    }
}

impl Limits {
    pub fn of(guard: &holdfast_api::Guard) -> Self {
        Self {
            max_deletions: guard.max_deletions.unwrap_or(20) as usize,
            max_percent: guard.max_percent.unwrap_or(50) as usize,
            max_applications: guard.max_applications.unwrap_or(10) as usize,
            sibling_timeout: guard.sibling_timeout.map_or(Duration::from_secs(300), Duration::from).as_millis()
                as Millis,
        }
    }

    /// The settings that allow more than `before` did. The time-out is not among them: it only ever ends in a hold.
    fn looser_than(&self, before: &Self) -> Option<String> {
        let settings = [
            ("maxDeletions", before.max_deletions, self.max_deletions),
            ("maxPercent", before.max_percent, self.max_percent),
            ("maxApplications", before.max_applications, self.max_applications),
        ];
        let raised: Vec<_> = settings
            .iter()
            .filter(|(_, old, new)| new > old)
            .map(|(name, _, new)| format!("{name} to {new}"))
            .collect();
        (!raised.is_empty()).then(|| format!("raises {}", raised.join(" and ")))
    }
}

/// The child Applications whose guard the render would loosen without an approval, and how. A new child starts from
/// the defaults.
pub fn loosened(
    inventory: &Inventory,
    target: &Target,
    children: &HashMap<ObjectId, Limits>,
) -> Vec<(ObjectId, String)> {
    let looser = target.children.iter().filter_map(|child| {
        let before = children.get(&child.id).copied().unwrap_or_default();
        Some((child.id.clone(), Limits::of(&child.spec.guard).looser_than(&before)?))
    });
    looser.filter(|change| !inventory.allowed_guards.contains(change)).collect()
}
