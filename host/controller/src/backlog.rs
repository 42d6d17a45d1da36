//! After a commit, the Applications that it did not touch have only their status to bring up to date. They go last,
//! a few at a time, and each makes one pass for however many commits came meanwhile.

use std::{
    pin::pin,
    time::{Duration, Instant},
};

use holdfast_render::Footprint;
use parking_lot::Mutex;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::{sleep, timeout},
};

use crate::feed::{Feed, Head};

const AT_ONCE: usize = 4;

/// For this long after a commit or the start of a pass that matters, each turn begins with a pause.
const BUSY: Duration = Duration::from_millis(200);
const PAUSE: Duration = Duration::from_millis(50);

/// A pass that takes longer waits on something, and must not hold up the rest.
const LONGEST_TURN: Duration = Duration::from_millis(500);

pub struct Backlog {
    turns: Semaphore,
    busy_at: Mutex<Instant>,
}

pub type Turn<'a> = SemaphorePermit<'a>;

impl Default for Backlog {
    fn default() -> Self {
        Self { turns: Semaphore::new(AT_ONCE), busy_at: Mutex::new(Instant::now()) }
    }
}

impl Backlog {
    /// Returns once the feed has moved on from `seen`: at once if that may matter, and otherwise with a turn.
    pub async fn await_move(&self, feed: &Feed, seen: &Head, footprint: Option<&Footprint>) -> Option<Turn<'_>> {
        let is_spared = |from: &Head, to: &Head| {
            let step = to.step.as_ref().filter(|step| from.commit() == Ok(&step.from));
            step.zip(footprint).is_some_and(|(step, footprint)| !footprint.is_in(&step.touched))
        };
        let mut head = feed.moved_from(seen.commit()).await;
        is_spared(seen, &head).then_some(())?;
        let mut turn = pin!(self.turn(head.found));
        loop {
            let next = tokio::select! {
                turn = &mut turn => return turn,
                next = feed.moved_from(head.commit()) => next,
            };
            is_spared(&head, &next).then_some(())?;
            head = next;
        }
    }

    /// Runs a pass, which matters unless it has a turn.
    pub async fn run<T>(&self, turn: Option<Turn<'_>>, pass: impl Future<Output = T>) -> T {
        let mut pass = pin!(pass);
        match turn {
            None => *self.busy_at.lock() = Instant::now(),
            Some(_turn) => {
                if let Ok(done) = timeout(LONGEST_TURN, &mut pass).await {
                    return done;
                }
            }
        }
        pass.await
    }

    async fn turn(&self, found: Instant) -> Option<Turn<'_>> {
        let turn = self.turns.acquire().await.ok();
        let busy_at = found.max(*self.busy_at.lock());
        if busy_at.elapsed() < BUSY {
            sleep(PAUSE).await;
        }
        turn
    }
}
