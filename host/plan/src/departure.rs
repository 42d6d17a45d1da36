//! Candidates for deletion. Every route to a delete marks an entry here, and only the guard reads the marks.

use std::collections::HashMap;

use holdfast_objects::ObjectId;
use serde::{Deserialize, Serialize};

use crate::{Entry, Inventory, Millis, Target, is_default};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Departure {
    pub cause: Cause,
    pub since: Millis,
    /// The commit that no longer rendered it, and the one before that did.
    pub commit: String,
    pub previous_commit: String,
    /// Neither the files nor the spec had changed. A later commit does not change that.
    #[serde(skip_serializing_if = "is_default")]
    pub uncaused: bool,
    /// Hash-named config that a new name replaces.
    #[serde(skip_serializing_if = "is_default")]
    pub superseded: bool,
    /// Someone asked for a sync that prunes, so it goes although automation would not prune.
    #[serde(skip_serializing_if = "is_default")]
    pub requested: bool,
    /// A new object is rejected while this one exists, so it would have to go first.
    #[serde(skip_serializing_if = "is_default")]
    pub in_the_way: bool,
    /// Its commit was found to delete across the fleet.
    #[serde(skip_serializing_if = "is_default")]
    pub fleet_wide: bool,
    pub standing: Standing,
    /// Since when nothing has been seen to use it.
    #[serde(skip_serializing_if = "is_default")]
    pub free_since: Option<Millis>,
    /// When the API server accepted the delete.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted_at: Option<Millis>,
    /// Why it is still there.
    #[serde(skip_serializing_if = "is_default")]
    pub note: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    /// It is no longer rendered. A changed destination comes to the same.
    #[default]
    Prune,
    /// Its Application is being deleted.
    Cascade,
    /// An immutable field changed, and a valid replacement is ready.
    Recreate,
    /// A hook makes way for its next run, or has a delete policy.
    Hook,
}

/// How far the guard has got with a departure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Undecided,
    /// Part of the current hold.
    Held,
    /// Another Application renders it.
    HandingOver,
    /// No rule objected.
    Passed,
    Approved,
}

/// The circumstances in which entries went missing from a render.
pub struct Occasion<'a> {
    pub now: Millis,
    pub commit: &'a str,
    pub previous_commit: &'a str,
    /// The files that the render read, or the Application's spec, differ from the previous time.
    pub source_changed: bool,
}

/// An entry that a render lacks, and that is not yet marked.
pub(crate) struct Loss<'a> {
    pub id: &'a ObjectId,
    pub entry: &'a Entry,
    pub superseded: bool,
}

impl Departure {
    pub fn new(cause: Cause, commit: &str, now: Millis) -> Self {
        Self { cause, since: now, commit: commit.to_owned(), previous_commit: commit.to_owned(), ..Self::default() }
    }

    /// Whether the object is meant to stay gone.
    pub fn is_final(&self) -> bool {
        matches!(self.cause, Cause::Prune | Cause::Cascade)
    }

    pub fn is_cleared(&self) -> bool {
        matches!(self.standing, Standing::Passed | Standing::Approved)
    }

    /// Whether the guard should look at it. A prune needs permission; the other causes are their own.
    pub fn is_due(&self, prune: bool) -> bool {
        self.cause != Cause::Prune || prune || self.requested
    }

    /// The cause, for events and logs.
    pub fn explain(&self) -> String {
        let approved = if self.standing == Standing::Approved { ", approved" } else { "" };
        let commit = &self.commit[..self.commit.floor_char_boundary(10)];
        match self.cause {
            Cause::Prune if self.superseded => format!("replaced under a new name at commit {commit}"),
            Cause::Prune => format!("no longer rendered at commit {commit}{approved}"),
            Cause::Cascade => format!("its Application was deleted with cascade{approved}"),
            Cause::Recreate => format!("re-created for a change to an immutable field at commit {commit}{approved}"),
            Cause::Hook => format!("a hook that has had its run{approved}"),
        }
    }
}

impl Inventory {
    /// Whether [`Inventory::note_departures`] would find any that are not yet marked.
    pub fn loses_any(&self, target: &Target) -> bool {
        self.losses(target).next().is_some()
    }

    pub(crate) fn losses<'a>(&'a self, target: &'a Target) -> impl Iterator<Item = Loss<'a>> {
        // Each new name excuses one old name. After a revert, the new name is one that was on its way out.
        let mut successors = HashMap::new();
        for wanted in &target.objects {
            if let Some(stem) = stem(&wanted.id).filter(|_| self.entries.get(&wanted.id).is_none_or(Entry::is_leaving))
            {
                *successors.entry(stem).or_insert(0u32) += 1;
            }
        }
        let lost = self.entries.iter().filter(|(id, entry)| !entry.is_leaving() && !target.wants(id));
        lost.map(move |(id, entry)| {
            let successor = stem(id).and_then(|stem| successors.get_mut(&stem)).filter(|left| **left > 0);
            Loss { id, entry, superseded: successor.map(|left| *left -= 1).is_some() }
        })
    }

    /// Marks the entries that a render lacks, and unmarks those that it has again.
    pub fn note_departures(&mut self, target: &Target, occasion: &Occasion) {
        let lost: HashMap<_, _> = self.losses(target).map(|loss| (loss.id.clone(), loss.superseded)).collect();
        for (id, entry) in &mut self.entries {
            if let Some(&superseded) = lost.get(id) {
                entry.departure = Some(Departure {
                    previous_commit: occasion.previous_commit.to_owned(),
                    uncaused: !occasion.source_changed,
                    superseded,
                    ..Departure::new(Cause::Prune, occasion.commit, occasion.now)
                });
            } else if entry.is_leaving() && target.wants(id) {
                entry.departure = None;
            }
            // It has no manifest left to take options from, but the Application's own still protect it.
            if entry.is_leaving() {
                entry.on_prune = entry.on_prune.max(target.options.on_prune);
                entry.on_cascade = entry.on_cascade.max(target.options.on_cascade);
            }
        }
    }

    /// Marks every entry for a cascade, except those already on their way out.
    pub fn note_cascade(&mut self, prune: bool, now: Millis) {
        let commit = self.basis.as_ref().map_or("", |basis| &basis.commit);
        for entry in self.entries.values_mut() {
            let stays = |departure: &Departure| {
                departure.cause == Cause::Cascade
                    || (departure.is_cleared() && departure.is_final() && departure.is_due(prune))
            };
            if !entry.departure.as_ref().is_some_and(stays) {
                entry.departure = Some(Departure::new(Cause::Cascade, commit, now));
            }
        }
    }
}

/// A ConfigMap's or Secret's identity without the hash at the end of its name, if there is one.
pub(crate) fn stem(id: &ObjectId) -> Option<(&str, &str, &str)> {
    let (stem, suffix) = id.name.rsplit_once('-')?;
    let is_kustomize = suffix.len() == 10 && suffix.bytes().all(|byte| b"2456789bcdfghkmt".contains(&byte));
    let is_hex = suffix.len() >= 6 && suffix.bytes().all(|byte| byte.is_ascii_hexdigit());
    (matches!(id.group_kind(), ("", "ConfigMap" | "Secret")) && (is_kustomize || is_hex)).then_some((
        &id.kind,
        &id.namespace,
        stem,
    ))
}
