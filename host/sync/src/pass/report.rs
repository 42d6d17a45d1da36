//! What a pass found, for the status and for the next wake.

use std::collections::BTreeMap;

use holdfast_api::{DriftStatus, HealthStatus};
use holdfast_objects::ObjectId;
use holdfast_plan::{Keep, Millis, Rival, Standing, Target};

use super::{Pass, drift};

#[derive(Debug, Default)]
pub struct Report {
    pub health: HealthStatus,
    /// The objects that differ from the render, with how.
    pub out_of_sync: Vec<(ObjectId, String)>,
    /// The objects that are no longer rendered and may stay without being a difference, with why.
    pub kept: Vec<(ObjectId, String)>,
    pub drift: Vec<DriftStatus>,
    /// Objects that another Application, which is named, renders too.
    pub rivals: Vec<(ObjectId, String, Rival)>,
    /// A reason and a message, if the Application is not where it should be and is not idle.
    pub waiting: Option<(&'static str, String)>,
    /// An API group that the render uses, and whose discovery failed.
    pub undiscovered: Option<String>,
    /// An object could not be compared with git.
    pub is_partial: bool,
    /// The hold that an Approval released.
    pub released: Option<String>,
    pub wake_at: Option<Millis>,
    /// Something failed that no watch will report the end of.
    pub retry_soon: bool,
    /// What keeps departing objects in use, each with those objects.
    pub users: BTreeMap<ObjectId, Vec<ObjectId>>,
    /// A workload that is not healthy, whose pods may say why.
    pub workload: Option<ObjectId>,
}

impl Report {
    pub fn wake_by(&mut self, at: Millis) {
        self.wake_at = Some(self.wake_at.map_or(at, |earlier| earlier.min(at)));
    }
}

impl Pass<'_> {
    pub(super) fn describe_differences(&mut self, target: &Target) {
        let (mut out_of_sync, mut kept) = (Vec::new(), Vec::new());
        for wanted in &target.objects {
            let entry = self.inventory.entries.get(&wanted.id);
            let how = match self.memory.examined.get(&wanted.id) {
                _ if self.is_unapplied(wanted) && entry.is_some_and(|entry| entry.applied.is_some()) => {
                    "it has changed in git".to_owned()
                }
                _ if self.is_unapplied(wanted) => "it is not applied yet".to_owned(),
                Some(examined) if !examined.changes.is_empty() => drift::describe(&examined.changes),
                _ => continue,
            };
            out_of_sync.push((wanted.id.clone(), how));
        }
        for (id, name, _) in self.report.rivals.iter().filter(|(.., rival)| rival.wins && !rival.agrees) {
            out_of_sync.push((id.clone(), format!("Application {name} holds it, with other content")));
        }
        for (id, entry, departure) in self.inventory.departures().filter(|(.., departure)| departure.is_final()) {
            let is_due = departure.is_due(self.prunes());
            let note = match departure.note.as_str() {
                _ if !is_due => "it is no longer rendered, and pruning is off",
                "" => "it is no longer rendered, and is deleted last",
                note => note,
            };
            let is_kept =
                is_due && departure.deleted_at.is_none() && !departure.note.is_empty() && !self.report.retry_soon;
            let is_expected = match departure.standing {
                Standing::HandingOver => true,
                Standing::Passed | Standing::Approved => is_kept,
                Standing::Undecided => {
                    (is_kept && departure.superseded)
                        || (!is_due && (entry.hook.is_some() || entry.on_prune == Keep::Always))
                }
                Standing::Held => false,
            };
            if is_expected { &mut kept } else { &mut out_of_sync }.push((id.clone(), note.to_owned()));
        }
        (self.report.out_of_sync, self.report.kept) = (out_of_sync, kept);
    }
}
