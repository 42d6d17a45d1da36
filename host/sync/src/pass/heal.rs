//! Self-heal: applies drifted objects again, more slowly when another writer fights back.

use holdfast_plan::{Millis, Target, Wanted};

use super::{Pass, check::fault, drift::describe, in_parallel};
use crate::{Error, now};

/// Repairs of one object that are made at once. The next ones wait, twice as long each time.
const PROMPT_REPAIRS: u32 = 3;
const FIRST_PAUSE: Millis = 2000;
const LONGEST_PAUSE: Millis = 300_000;

/// An object that is left alone this long is no longer fought over.
const TRUCE: Millis = 60_000;

#[derive(Default)]
pub(super) struct Fight {
    repairs: u32,
    next_at: Millis,
    /// Why the latest repair failed.
    error: Option<String>,
}

impl Pass<'_> {
    /// It runs no hooks and deletes nothing.
    pub(super) async fn heal(&mut self, target: &Target) -> Result<(), Error> {
        self.memory.fights.retain(|id, fight| !fight.is_over() && target.wants(id));
        let drifted = self.memory.examined.values().flat_map(|examined| examined.changes.iter().cloned());
        self.report.drift = drifted.collect();
        if !self.heals() || self.report.drift.is_empty() {
            return Ok(());
        }
        for mut tier in target.steps(None).into_iter().flat_map(|step| step.tiers) {
            tier.retain(|wanted| self.has_drifted(&wanted.id) && self.is_repair_due(wanted));
            self.repair(&tier).await?;
        }
        Ok(())
    }

    /// If not, it reports why and when.
    fn is_repair_due(&mut self, wanted: &Wanted) -> bool {
        let Some(fight) = self.memory.fights.get(&wanted.id).filter(|fight| fight.pause().is_some()) else {
            return true;
        };
        let why =
            fight.error.clone().map_or_else(|| ("DriftFight", self.describe_fight(wanted)), |why| ("HealFailed", why));
        self.report.wake_by(fight.next_at);
        self.report.waiting.get_or_insert(why);
        false
    }

    fn describe_fight(&self, wanted: &Wanted) -> String {
        let changes = describe(&self.memory.examined[&wanted.id].changes);
        format!("{} keeps being changed back, so repairs slow down: {changes}", wanted.id)
    }

    async fn repair(&mut self, due: &[&Wanted]) -> Result<(), Error> {
        let this = &*self;
        let checks = due.iter().map(|&wanted| async move { (wanted, this.check(wanted).await) });
        let (mut valid, mut failures) = (Vec::new(), Vec::new());
        for (wanted, result) in in_parallel(checks.collect()).await {
            match result {
                Ok(checked) if checked.needs_recreating => {
                    failures.push((wanted, format!("{} needs re-creation; run `holdfast sync`", wanted.id)))
                }
                Ok(checked) => {
                    let fight = self.memory.fights.get(&wanted.id);
                    if fight.is_some_and(|fight| fight.repairs == PROMPT_REPAIRS && fight.error.is_none()) {
                        self.warn("DriftFight", self.describe_fight(wanted));
                    }
                    let applied = self.inventory.entries[&wanted.id].applied;
                    self.accept(vec![(wanted, checked)]);
                    // Should the write not happen, it is still drift, and no reason to run a whole sync.
                    self.inventory.entries.entry(wanted.id.clone()).and_modify(|entry| entry.applied = applied);
                    valid.push(wanted);
                }
                Err(error) => failures.push((wanted, fault(wanted, &error))),
            }
        }
        failures.extend(self.write(&valid).await?.into_iter().map(|(wanted, error)| (wanted, fault(wanted, &error))));
        for (wanted, why) in failures {
            let fight = self.memory.fights.entry(wanted.id.clone()).or_default();
            fight.count_repair(Some(why.clone()));
            self.report.wake_by(fight.next_at);
            self.report.waiting.get_or_insert(("HealFailed", why));
        }
        valid.retain(|wanted| !self.has_drifted(&wanted.id));
        valid.into_iter().for_each(|wanted| self.record_repaired(wanted));
        Ok(())
    }

    fn record_repaired(&mut self, wanted: &Wanted) {
        let object = wanted.id.to_string();
        self.memory.fights.entry(wanted.id.clone()).or_default().count_repair(None);
        self.report.drift.iter_mut().filter(|drift| drift.object == object).for_each(|drift| drift.reverted = true);
        self.note("Healed", format!("{object} is as in git again"));
        // A wave may be waiting for it, a hold may name its old UID, and the watch says nothing about our own writes.
        if self.inventory.operation.is_some() || self.inventory.hold.is_some() {
            self.report.wake_by(now());
        }
    }
}

impl Fight {
    /// When the next repair may be made, if that is not now.
    pub fn pause(&self) -> Option<Millis> {
        Some(self.next_at).filter(|&at| now() < at)
    }

    pub fn is_over(&self) -> bool {
        now() >= self.next_at + TRUCE
    }

    pub fn count_repair(&mut self, error: Option<String>) {
        self.repairs = if error.is_some() { (self.repairs + 1).max(PROMPT_REPAIRS) } else { self.repairs + 1 };
        let pause = self.repairs.checked_sub(PROMPT_REPAIRS).map_or(0, |beyond| FIRST_PAUSE << beyond.min(10));
        (self.next_at, self.error) = (now() + pause.min(LONGEST_PAUSE), error);
    }
}
