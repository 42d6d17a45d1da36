//! What a diff found. Its JSON form is `-o json`, and what the dashboard gets.

use holdfast_objects::{ObjectId, Refusal};
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    pub from: String,
    pub to: String,
    /// How many Applications there were, changed or not.
    pub total: usize,
    /// Those of which there is anything to say.
    pub applications: Vec<AppDiff>,
}

#[derive(Default, Serialize)]
pub struct AppDiff {
    pub name: String,
    pub namespace: String,
    pub revision: String,
    /// Why it could not be compared.
    pub error: Option<String>,
    pub refusal: Option<Refused>,
    pub changes: Vec<Change>,
    pub hold: Option<Held>,
    pub messages: Vec<String>,
}

#[derive(Serialize)]
pub struct Refused {
    pub reason: String,
    pub message: String,
}

#[derive(Serialize)]
pub struct Held {
    pub rules: Vec<String>,
    pub reasons: Vec<String>,
}

#[derive(Serialize)]
pub struct Change {
    pub action: Action,
    #[serde(flatten)]
    pub id: ObjectId,
    /// Unified hunks, with secrets masked.
    pub diff: String,
    pub note: String,
    /// It would wait for an approval.
    pub held: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Delete,
    /// It leaves the render, and stays in the cluster.
    Keep,
    Change,
    Create,
}

impl Change {
    pub fn new(action: Action, id: &ObjectId, diff: String, note: impl Into<String>) -> Self {
        Self { action, id: id.clone(), diff, note: note.into(), held: false }
    }
}

impl From<&Refusal> for Refused {
    fn from(refusal: &Refusal) -> Self {
        Self { reason: format!("{:?}", refusal.reason), message: refusal.message.clone() }
    }
}

impl AppDiff {
    pub fn count(&self, action: Action) -> usize {
        self.changes.iter().filter(|change| change.action == action).count()
    }

    /// In the order of the exit codes' weight.
    fn verdicts(&self) -> [(u8, bool); 4] {
        [
            (2, self.error.is_some()),
            (3, self.refusal.is_some()),
            (4, self.hold.is_some()),
            (1, !self.changes.is_empty()),
        ]
    }

    fn weight(&self) -> Option<usize> {
        self.verdicts().iter().position(|(_, applies)| *applies)
    }
}

impl Report {
    /// Puts first what most needs a look.
    pub fn new(from: String, to: String, total: usize, mut applications: Vec<AppDiff>) -> Self {
        applications.retain(|app| app.weight().is_some() || !app.messages.is_empty());
        applications
            .sort_by_cached_key(|app| (app.weight().unwrap_or(usize::MAX), app.namespace.clone(), app.name.clone()));
        Self { from, to, total, applications }
    }

    pub fn exit_code(&self) -> Option<u8> {
        let worst = self.applications.first()?;
        Some(worst.verdicts()[worst.weight()?].0)
    }

    pub fn affected(&self) -> usize {
        self.applications.iter().filter(|app| app.weight().is_some()).count()
    }
}
