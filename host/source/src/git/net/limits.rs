//! Bounds on what a server can cost us in time and bytes.

use std::io::{self, Read};
use std::time::{Duration, Instant};

/// Refs are held in memory. This is about a million of them.
const MAX_POLL_BYTES: u64 = 128 << 20;
const MAX_FETCH_BYTES: u64 = 2 << 30;

#[derive(Clone, Copy, Debug)]
pub struct Timeouts {
    /// The longest wait for a connection or for the next byte.
    pub silence: Duration,
    /// The longest that one poll or fetch may go on while bytes keep coming.
    pub total: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        // Git sends a sign of life every five seconds while it prepares a pack.
        Self { silence: Duration::from_secs(30), total: Duration::from_secs(600) }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Budget {
    pub timeouts: Timeouts,
    began: Instant,
    max_bytes: u64,
}

impl Budget {
    pub fn for_poll(timeouts: Timeouts) -> Self {
        Self { timeouts, began: Instant::now(), max_bytes: MAX_POLL_BYTES }
    }

    pub fn for_fetch(timeouts: Timeouts) -> Self {
        Self { timeouts, began: Instant::now(), max_bytes: MAX_FETCH_BYTES }
    }

    /// `reader` must itself give up after `timeouts.silence`.
    pub fn limit<R: Read>(self, reader: R) -> Limited<R> {
        Limited { reader, budget: self, bytes: 0 }
    }

    pub fn silence_error(&self) -> io::Error {
        io::Error::other(format!("timed out: the server sent nothing for {:?}", self.timeouts.silence))
    }
}

pub(super) struct Limited<R> {
    reader: R,
    budget: Budget,
    bytes: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Budget { timeouts, began, max_bytes } = self.budget;
        if began.elapsed() > timeouts.total {
            return Err(io::Error::other(format!("timed out: not done after {:?}", timeouts.total)));
        }
        if self.bytes > max_bytes {
            return Err(io::Error::other(format!("the server sent over {} MiB", max_bytes >> 20)));
        }
        let count = self.reader.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => self.budget.silence_error(),
            _ => error,
        })?;
        self.bytes += count as u64;
        Ok(count)
    }
}
