//! The order of events: rounds of commits, faults and kills, and now and then a calm in which all is judged.
//!
//! No draw from the generator depends on what the controller does, so a seed always gives the same plan.

use std::{
    ops::Range,
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;
use holdfast_api::HOME;
use holdfast_test_support::until;
use serde_json::json;

use super::{
    faults::{FAULTS, Fault},
    history::{CHANGES, Change},
    judge::{Finding, is_delete, is_stored},
    stage::Stage,
};
use crate::secrets::evidence::Evidence;

const ROUNDS_BETWEEN_CALMS: usize = 10;

/// Twice the controller's longest back-off, and then some. Only a failing run waits this long.
const CALM_PATIENCE: Duration = Duration::from_secs(300);

pub struct Run {
    pub stage: Stage,
    rng: Rng,
    faults: Vec<Fault>,
    changes: Vec<Change>,
    kills: usize,
    /// Where the audit log and the controller's log were at the last calm.
    judged_to: (u64, u64),
    /// The cache's files as they were before each damage.
    evidence: Evidence,
}

impl Run {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (stage, evidence) = (Stage::new(&mut rng), Evidence::default());
        let mut run =
            Self { stage, rng, faults: Vec::new(), changes: Vec::new(), kills: 0, judged_to: (0, 0), evidence };
        run.calm();
        run
    }

    /// Goes on until there have been so many kills, and each fault at least once.
    pub fn play(&mut self, kills: usize) {
        for round in 1.. {
            let has_had = |fault: &Fault| self.stage.counts.contains_key(&format!("{fault:?}"));
            let is_last = self.kills >= kills && FAULTS.iter().all(has_had);
            // The controller that meets the last faults before a calm has to recover by itself.
            let is_before_calm = is_last || round % ROUNDS_BETWEEN_CALMS == 0;
            // Past the first calm, so that the short form stays short.
            let lingers = round > ROUNDS_BETWEEN_CALMS && self.rng.u8(..8) == 0;
            self.round(!is_before_calm, lingers);
            if is_before_calm {
                self.calm();
            }
            if is_last {
                return;
            }
        }
    }

    /// Faults that linger can outlast the time-outs for Vault, the Lease and git.
    fn round(&mut self, may_kill: bool, lingers: bool) {
        let faults = self.draw_faults();
        if self.rng.bool() {
            self.stage.meddle(self.rng.fork());
        }
        self.commit();
        self.pause(0..400);
        self.collect_cache();
        for fault in &faults {
            fault.begin(&mut self.stage, self.rng.fork());
        }
        self.commit();
        self.pause(if lingers { 3000..40_000 } else { 400..1500 });
        if self.rng.bool() {
            self.stage.approve(|_, _, _| true);
        }

        let [kills_during, kills_after] = [0; 2].map(|_| self.rng.u8(..5) < 3 && may_kill);
        if kills_during {
            self.kill();
            self.stage.supervise();
            self.pause(0..1500);
        }
        faults.iter().for_each(|fault| fault.end(&mut self.stage));
        if kills_after {
            self.await_controller();
            self.kill();
        }
        self.await_controller();
    }

    fn draw_faults(&mut self) -> Vec<Fault> {
        let first = deal(&mut self.faults, &FAULTS, &mut self.rng);
        let wants_two = self.rng.bool();
        [first].into_iter().chain(self.faults.pop_if(|next| wants_two && next.goes_with(first))).collect()
    }

    fn commit(&mut self) {
        let change = deal(&mut self.changes, &CHANGES, &mut self.rng);
        *self.stage.counts.entry(format!("commit: {change:?}")).or_default() += 1;
        let what = self.stage.history.change(change, &mut self.rng);
        self.stage.commit(&what);
    }

    /// Gives the controller a commit to work on, and kills it at some moment or just after one of its writes.
    fn kill(&mut self) {
        let trap = (self.rng.u8(..3) > 0).then(|| self.stage.api.trap_write("/", self.rng.u32(..10)));
        self.commit();
        let is_aimed = match &trap {
            Some(trap) => trap.recv_timeout(Duration::from_secs(2)).is_ok(),
            None => {
                self.pause(0..800);
                false
            }
        };
        self.stage.kill();
        self.stage.note(if is_aimed { "kill after a write" } else { "kill at some moment" }, "");
        self.kills += 1;
    }

    fn pause(&mut self, millis: Range<u64>) {
        sleep(Duration::from_millis(self.rng.u64(millis)));
    }

    fn await_controller(&mut self) {
        until("the controller to start", || self.stage.supervise().then_some(()));
    }

    fn collect_cache(&mut self) {
        self.stage.disk.folders().iter().for_each(|folder| self.evidence.files(folder));
        self.evidence.0.sort();
        self.evidence.0.dedup();
    }

    /// Mends the repository, approves what the last commit really removes, and waits. The controller gets no nudge.
    fn calm(&mut self) {
        let what = self.stage.history.mend_all();
        self.stage.commit(&what);
        let (deadline, head) = (Instant::now() + CALM_PATIENCE, self.stage.head.clone());
        let unsynced = loop {
            self.stage.supervise();
            self.stage.approve(|record, status, held| {
                status["sync"]["revision"] == head && held.iter().all(|name| record.head().find(name).is_none())
            });
            let mut unsynced = self.stage.list("Application", HOME);
            unsynced.retain(|it| it["status"]["sync"] != json!({"status": "Synced", "revision": head}));
            let is_over = unsynced.is_empty() && self.stage.record.differences(&self.stage.objects()).is_empty();
            if is_over || Instant::now() > deadline {
                break unsynced;
            }
            sleep(Duration::from_millis(300));
        };
        assert_eq!(self.verdict(), []);
        assert!(unsynced.is_empty(), "these do not converge: {}", json!(unsynced));
        self.stage.note("calm", "");

        let (audit, objects) = (self.stage.scene.plane().audit_since(self.judged_to.0), self.stage.objects());
        let deletes = audit.iter().filter(|(_, line)| is_stored(line) && is_delete(line)).count();
        *self.stage.counts.entry("delete".to_owned()).or_default() += deletes;
        self.judged_to = (audit.last().map_or(self.judged_to.0, |(mark, _)| *mark), self.stage.log_end());
        let record = &mut self.stage.record;
        (record.before, record.commits) = (objects, vec![(0, record.head().clone())]);
        record.approved.clear();
    }

    /// On all that has happened since the last calm.
    pub fn verdict(&mut self) -> Vec<Finding> {
        self.collect_cache();
        let mut evidence = std::mem::take(&mut self.evidence);
        evidence.0.push(("log".to_owned(), self.stage.log_since(self.judged_to.1).into()));
        let audit = self.stage.scene.plane().audit_since(self.judged_to.0);
        self.stage.record.judge(&audit, &self.stage.objects(), evidence)
    }
}

/// The next card, from a fresh shuffle if none is left.
fn deal<T: Copy>(deck: &mut Vec<T>, cards: &[T], rng: &mut Rng) -> T {
    if deck.is_empty() {
        deck.extend(cards);
        rng.shuffle(deck);
    }
    deck.pop().expect("there are cards")
}
