//! Makes a call wait for room in the instance pool, which would otherwise fail it.

use parking_lot::{Condvar, Mutex};

use super::Lifetime;

pub struct Slots {
    free: Mutex<u32>,
    freed: Condvar,
}

pub struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn new(lifetime: Lifetime) -> Self {
        let free = match lifetime {
            Lifetime::Command => u32::MAX,
            Lifetime::Service { concurrency } => concurrency.max(1),
        };
        Self { free: Mutex::new(free), freed: Condvar::new() }
    }

    pub fn take(&self) -> Slot<'_> {
        let mut free = self.free.lock();
        self.freed.wait_while(&mut free, |free| *free == 0);
        *free -= 1;
        Slot(self)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.free.lock() += 1;
        self.0.freed.notify_one();
    }
}
