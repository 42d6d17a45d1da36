//! How callers that want the same thing share one request for it.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

/// Those who queue at `gate` find the result of the one ahead, and so do not work again.
pub(crate) fn one_at_a_time<T>(gate: &Mutex<()>, reusable: impl Fn() -> Option<T>, work: impl FnOnce() -> T) -> T {
    reusable().unwrap_or_else(|| {
        let _turn = gate.lock();
        reusable().unwrap_or_else(work)
    })
}

/// The outcome of the latest poll, and when that began.
pub(crate) struct Polled<T> {
    last: Mutex<Option<(Instant, T)>>,
    gate: Mutex<()>,
}

impl<T> Default for Polled<T> {
    fn default() -> Self {
        Self { last: Mutex::default(), gate: Mutex::default() }
    }
}

impl<T: Clone> Polled<T> {
    /// Polls, unless a poll began at or after `not_before`.
    pub fn since(&self, not_before: Instant, poll: impl FnOnce() -> T) -> T {
        let reusable = || self.last.lock().clone().filter(|(began, _)| *began >= not_before).map(|(_, last)| last);
        one_at_a_time(&self.gate, reusable, || {
            let began = Instant::now();
            let outcome = poll();
            *self.last.lock() = Some((began, outcome.clone()));
            outcome
        })
    }

    pub fn last(&self) -> Option<T> {
        self.last.lock().clone().map(|(_, last)| last)
    }
}

/// Past this many of a kind, what was asked for longest ago makes room, unless it is in use.
const MAX_KNOWN: usize = 4096;

/// The one `T` for each identity, for as long as it is wanted.
pub(crate) struct Known<T>(Mutex<HashMap<blake3::Hash, Slot<T>>>);

struct Slot<T> {
    value: Arc<T>,
    asked_for: bool,
    last_asked: Instant,
}

impl<T> Default for Known<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Known<T> {
    pub fn get(&self, identity: blake3::Hash, make: impl FnOnce() -> T) -> Arc<T> {
        let Ok(value) = self.try_get(identity, || Ok::<_, Infallible>(make()));
        value
    }

    /// `make` runs under the lock, so it must do no I/O.
    pub fn try_get<E>(&self, identity: blake3::Hash, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let mut slots = self.0.lock();
        if let Some(slot) = slots.get_mut(&identity) {
            (slot.asked_for, slot.last_asked) = (true, Instant::now());
            return Ok(slot.value.clone());
        }
        let value = Arc::new(make()?);
        if slots.len() >= MAX_KNOWN {
            let unused = slots.iter().filter(|(_, slot)| Arc::strong_count(&slot.value) == 1);
            if let Some((&oldest, _)) = unused.min_by_key(|(_, slot)| slot.last_asked) {
                slots.remove(&oldest);
            }
        }
        slots.insert(identity, Slot { value: value.clone(), asked_for: true, last_asked: Instant::now() });
        Ok(value)
    }

    /// Drops what nobody holds and nobody has asked for since the previous call.
    pub fn forget_unused(&self) {
        self.0.lock().retain(|_, slot| std::mem::take(&mut slot.asked_for) || Arc::strong_count(&slot.value) > 1);
    }
}

/// The identity of something that belongs to `owner`, and that no other owner can name.
pub(crate) fn owned_by(owner: blake3::Hash, name: &str) -> blake3::Hash {
    blake3::keyed_hash(owner.as_bytes(), name.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_that_nobody_holds_makes_room() {
        let (known, identity) = (Known::default(), |number: usize| blake3::hash(&number.to_le_bytes()));
        let _held = known.get(identity(0), || "kept");
        (1..MAX_KNOWN + 10).for_each(|number| drop(known.get(identity(number), || "kept")));
        assert_eq!(known.0.lock().len(), MAX_KNOWN);
        let found = [0, MAX_KNOWN, 1].map(|number| *known.get(identity(number), || "dropped"));
        assert_eq!(found, ["kept", "kept", "dropped"]);
    }
}
