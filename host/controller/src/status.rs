//! Derives the whole status, at one exit, from what a pass came to.

use std::sync::Arc;

use holdfast_api::{
    ApplicationStatus, DriftStatus, HealthState, HistoryStatus, HoldStatus, KindStatus, MAX_KINDS, MAX_NOTES,
    ObjectNote, SYNC_GAVE_UP, SyncState, SyncStatus,
};
use holdfast_objects::{ObjectId, Refusal};
use holdfast_plan::{Inventory, Millis, some_of};
use holdfast_render::Level;
use holdfast_sync::{Report, now};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

use crate::{
    app::{App, Definition},
    outlook::Outlook,
};

const MAX_NAMESPACES: usize = 20;
const MAX_HELD: usize = 200;
const MAX_DRIFT: usize = 20;
const MAX_NOTE_BYTES: usize = 600;
const MAX_MESSAGE_BYTES: usize = 8000;
const EXPIRY_NOTICE_SECONDS: u64 = 30 * 86_400;

#[derive(Default)]
pub struct Outcome {
    pub outlook: Option<Arc<Outlook>>,
    pub refusal: Option<Refusal>,
    /// Why the pass ended early.
    pub error: Option<String>,
    pub report: Report,
    /// There is nothing left to write a status to.
    pub is_gone: bool,
}

pub struct Expiry {
    at: Millis,
    pub warn_at: Millis,
}

impl Outcome {
    /// Of the first generated certificate to expire. A short-lived one is announced in the last third of its life.
    pub fn expiry(&self) -> Option<Expiry> {
        let outlook = self.outlook.as_ref()?;
        let (at, made_at) =
            (outlook.result.as_ref().ok()?.expires?, outlook.asked.record.lock().seed.map_or(0, |seed| seed.made_at));
        let notice = (at.saturating_sub(made_at) / 3).min(EXPIRY_NOTICE_SECONDS);
        Some(Expiry { at: at.saturating_mul(1000), warn_at: (at - notice).saturating_mul(1000) })
    }
}

pub fn derive(
    app: &App,
    definition: &Definition,
    outcome: &Outcome,
    inventory: &Inventory,
    before: &ApplicationStatus,
) -> ApplicationStatus {
    let report = &outcome.report;
    let target = outcome.outlook.as_deref().and_then(Outlook::target);
    let is_compared = outcome.refusal.is_none()
        && outcome.error.is_none()
        && report.undiscovered.is_none()
        && !report.is_partial
        && !definition.spec.suspend;
    let is_synced = report.out_of_sync.is_empty()
        && inventory.operation.is_none()
        && inventory.hold.is_none()
        && inventory.pin.is_none();
    let state = match (is_compared, is_synced) {
        (false, _) => SyncState::Unknown,
        (true, true) => SyncState::Synced,
        (true, false) => SyncState::OutOfSync,
    };
    let commit = outcome.outlook.as_ref().and_then(|outlook| Some(outlook.snapshot.as_ref()?.commit.clone()));
    let mut health = report.health.clone();
    if let Some(trouble) = app.pod_trouble.lock().as_ref() {
        health.message = [health.message.as_str(), trouble]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("; ");
    }
    health.message = app.shown(&health.message, MAX_NOTE_BYTES * 2);

    let mut status = ApplicationStatus {
        observed_generation: definition.generation,
        sync: SyncStatus { status: state, revision: commit.unwrap_or_else(|| before.sync.revision.clone()) },
        health,
        hold: hold(app, inventory),
        conditions: Vec::new(),
        objects: target.map_or(before.objects, |target| target.objects.len() as u32),
        kinds: kinds(app, inventory),
        out_of_sync: notes(app, report.out_of_sync.iter().map(|(id, note)| (id, note.as_str())), MAX_NOTES),
        kept: notes(app, report.kept.iter().map(|(id, note)| (id, note.as_str())), MAX_NOTES),
        drift: if is_compared || !report.drift.is_empty() {
            drift(app, &before.drift, &report.drift)
        } else {
            before.drift.clone()
        },
        history: inventory
            .history
            .iter()
            .map(|it| HistoryStatus { id: it.id, revision: it.version.commit.clone(), deployed_at: time(it.at) })
            .collect(),
        request: if inventory.request.is_empty() { &before.request } else { &inventory.request }.clone(),
    };

    let ready = readiness(definition, outcome, inventory, &status, app);
    let held =
        inventory.hold.as_ref().map(|hold| (true, hold.rules[0].clone(), hold.explain(&app.command_name(), inventory)));
    let conditions = [
        ("Ready", Some(ready)),
        ("Rendered", rendered(definition, outcome, before)),
        ("DeletionHeld", held.or(Some((false, "NothingHeld".to_owned(), String::new())))),
        ("Conflict", conflict(report)),
        ("Expiring", expiring(app, outcome, before)),
    ];
    let condition = |(kind, verdict): (&str, Option<Verdict>)| {
        let (is_true, reason, message) = verdict?;
        let status = if is_true { "True" } else { "False" }.to_owned();
        let unchanged = before.condition(kind).filter(|earlier| earlier.status == status);
        let last_transition_time =
            unchanged.map_or_else(|| time(now()), |earlier| earlier.last_transition_time.clone());
        let (message, observed_generation) = (app.shown(&message, MAX_MESSAGE_BYTES), Some(definition.generation));
        Some(Condition { type_: kind.to_owned(), status, reason, message, last_transition_time, observed_generation })
    };
    status.conditions = conditions.into_iter().filter_map(condition).collect();
    status
}

/// Whether a condition is true, its reason and its message.
type Verdict = (bool, String, String);

/// The first thing that stands between the Application and Ready.
fn readiness(
    definition: &Definition,
    outcome: &Outcome,
    inventory: &Inventory,
    status: &ApplicationStatus,
    app: &App,
) -> Verdict {
    let not = |reason: &str, message: String| (false, reason.to_owned(), message);
    let report = &outcome.report;
    let differences =
        || some_of(report.out_of_sync.iter().chain(&report.kept).map(|(id, how)| format!("{id}: {how}")), 3);
    if let Some(refusal) = &outcome.refusal {
        not(&format!("{:?}", refusal.reason), refusal.message.clone())
    } else if let Some(error) = &outcome.error {
        not("ReconcileFailed", error.clone())
    } else if definition.spec.suspend {
        not("Suspended", "spec.suspend is set".to_owned())
    } else if let Some(hold) = &inventory.hold {
        not("DeletionHeld", hold.explain(&app.command_name(), inventory))
    } else if let Some((operation, failure)) =
        inventory.operation.as_ref().and_then(|it| Some((it, it.failure.as_ref()?)))
    {
        let next = if failure.retry_at.is_some() {
            "it will be tried again".to_owned()
        } else {
            format!("{SYNC_GAVE_UP} {}`", app.command_name())
        };
        not("SyncFailed", format!("{}\nAttempt {} failed; {next}.", failure.message, operation.attempt + 1))
    } else if let Some(group) = &report.undiscovered {
        not(
            "DiscoveryFailed",
            format!("the API server cannot say what {group} serves, so nothing is guessed and nothing deleted"),
        )
    } else if let Some((reason, message)) = &report.waiting {
        let trouble = app.pod_trouble.lock().as_ref().map(|trouble| format!("; {trouble}")).unwrap_or_default();
        not(reason, format!("{message}{trouble}"))
    } else if definition.is_deleting {
        not("Deleting", differences())
    } else if let Some(pin) = &inventory.pin {
        not(
            "RolledBack",
            format!(
                "rolled back to history entry {}, until a new commit or `holdfast resume {}`",
                pin.release,
                app.command_name()
            ),
        )
    } else if status.sync.status != SyncState::Synced {
        not("OutOfSync", differences())
    } else if !matches!(status.health.status, HealthState::Healthy | HealthState::Suspended) {
        not(&format!("{:?}", status.health.status), status.health.message.clone())
    } else {
        (true, "Synced".to_owned(), String::new())
    }
}

fn rendered(definition: &Definition, outcome: &Outcome, before: &ApplicationStatus) -> Option<Verdict> {
    if let Some(refusal) = &outcome.refusal {
        return Some((false, format!("{:?}", refusal.reason), refusal.message.clone()));
    }
    let Some(made) = outcome.outlook.as_ref().and_then(|outlook| outlook.result.as_ref().ok()) else {
        return before.condition("Rendered").map(|it| (it.status == "True", it.reason.clone(), it.message.clone()));
    };
    let warnings = made.messages.iter().filter(|message| message.level == Level::Warning).map(|message| &message.text);
    let warnings = warnings
        .chain(&made.target.warnings)
        .chain(definition.request.as_ref().and_then(|request| request.as_ref().err()));
    Some((true, "Rendered".to_owned(), warnings.take(10).cloned().collect::<Vec<_>>().join("\n")))
}

fn expiring(app: &App, outcome: &Outcome, before: &ApplicationStatus) -> Option<Verdict> {
    // A refused render says nothing about what is running.
    if outcome.outlook.as_deref().and_then(Outlook::target).is_none() {
        return before.condition("Expiring").map(|it| (true, it.reason.clone(), it.message.clone()));
    }
    let expiry = outcome.expiry().filter(|expiry| expiry.warn_at <= now())?;
    let message = format!(
        "a generated certificate is valid until {}; run `holdfast renew {}`",
        time(expiry.at).0,
        app.command_name()
    );
    Some((true, "CertificateExpiring".to_owned(), message))
}

fn conflict(report: &Report) -> Option<Verdict> {
    let shared = report.rivals.iter().map(|(id, name, rival)| {
        format!(
            "Application {name} also renders {id}{}",
            if rival.wins { ", and writes it" } else { ", and leaves it to this one" }
        )
    });
    (!report.rivals.is_empty()).then(|| (true, "SharedObject".to_owned(), some_of(shared, 5)))
}

fn hold(app: &App, inventory: &Inventory) -> Option<HoldStatus> {
    let hold = inventory.hold.as_ref()?;
    Some(HoldStatus {
        id: hold.id.clone(),
        rules: hold.rules.clone(),
        revision: inventory.basis.as_ref().map(|basis| basis.commit.clone()).unwrap_or_default(),
        since: time(hold.since),
        count: inventory.held().count() as u32,
        objects: notes(app, inventory.held(), MAX_HELD),
        approve: hold.approve_command(&app.command_name()),
    })
}

/// The entries are sorted by group, kind and namespace, so one walk finds the runs of each.
fn kinds(app: &App, inventory: &Inventory) -> Vec<KindStatus> {
    let (mut kinds, mut previous) = (Vec::<KindStatus>::new(), None::<&ObjectId>);
    for (id, entry) in &inventory.entries {
        let same_kind = previous.replace(id).filter(|previous| previous.group_kind() == id.group_kind());
        if same_kind.is_none() {
            let (group, kind) = (id.group.to_string(), id.kind.to_string());
            kinds.push(KindStatus { group, kind, namespaces: Vec::new(), count: 0 });
        }
        let kind = kinds.last_mut().expect("the first entry adds one");
        kind.count += u32::from(entry.uid.is_some() && entry.hook.is_none());
        if !id.namespace.is_empty() && same_kind.is_none_or(|previous| previous.namespace != id.namespace) {
            kind.namespaces.push(app.shown(&id.namespace, MAX_NOTE_BYTES));
        }
    }
    kinds.truncate(MAX_KINDS);
    kinds.iter_mut().filter(|kind| kind.namespaces.len() > MAX_NAMESPACES).for_each(|kind| kind.namespaces.clear());
    kinds
}

/// Earlier changes stay on record. Those that are no longer found have been undone.
fn drift(app: &App, before: &[DriftStatus], current: &[DriftStatus]) -> Vec<DriftStatus> {
    let show = |text: &str| app.shown(text, MAX_NOTE_BYTES);
    let shown = |new: &DriftStatus| DriftStatus { object: show(&new.object), field: show(&new.field), ..new.clone() };
    let current: Vec<_> = current.iter().map(shown).collect();
    let is_current =
        |old: &&DriftStatus| current.iter().any(|new| (&new.object, &new.field) == (&old.object, &old.field));
    let past = before.iter().filter(|old| !is_current(old)).map(|old| DriftStatus { reverted: true, ..old.clone() });
    let mut all: Vec<_> = past.chain(current.iter().cloned()).collect();
    all.sort_by(|a, b| (!a.reverted, a.time.0, &a.object, &a.field).cmp(&(!b.reverted, b.time.0, &b.object, &b.field)));
    all.split_off(all.len().saturating_sub(MAX_DRIFT))
}

fn notes<'a>(app: &App, objects: impl Iterator<Item = (&'a ObjectId, &'a str)>, most: usize) -> Vec<ObjectNote> {
    let note = |(id, message): (&ObjectId, &str)| {
        let [group, kind] = [&id.group, &id.kind].map(ToString::to_string);
        let [namespace, name, message] = [&id.namespace, &id.name, message].map(|text| app.shown(text, MAX_NOTE_BYTES));
        ObjectNote { group, kind, namespace, name, message }
    };
    objects.take(most).map(note).collect()
}

pub fn time(millis: Millis) -> Time {
    Time(holdfast_sync::timestamp(millis))
}
