//! Stops a replica from writing once another may have taken its place.

use std::time::Instant;

use parking_lot::Mutex;

/// It begins closed.
#[derive(Default)]
pub struct Fence(Mutex<Option<Instant>>);

impl Fence {
    pub fn open_until(&self, deadline: Instant) {
        *self.0.lock() = Some(deadline);
    }

    pub fn close(&self) {
        *self.0.lock() = None;
    }

    pub(super) fn is_open(&self) -> bool {
        self.0.lock().is_some_and(|deadline| Instant::now() < deadline)
    }
}
