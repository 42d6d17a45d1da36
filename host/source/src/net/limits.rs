//! Bounds on what a server can cost us in time and bytes.

use std::io::{self, Read};
use std::time::{Duration, Instant};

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
pub(crate) struct Budget {
    pub timeouts: Timeouts,
    began: Instant,
    max_bytes: u64,
}

impl Budget {
    pub fn new(timeouts: Timeouts, max_bytes: u64) -> Self {
        Self { timeouts, began: Instant::now(), max_bytes }
    }

    /// `reader` must itself give up after `timeouts.silence`.
    pub fn limit<R: Read>(self, reader: R) -> Limited<R> {
        Limited { reader, budget: self, bytes: 0 }
    }

    pub fn silence_error(&self) -> io::Error {
        io::Error::other(format!("timed out: the server sent nothing for {:?}", self.timeouts.silence))
    }
}

pub(crate) struct Limited<R> {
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
        let count = self.reader.read(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => self.budget.silence_error(),
            _ if is_http_timeout(&error) => self.budget.silence_error(),
            _ => error,
        })?;
        self.bytes += count as u64;
        if self.bytes > max_bytes {
            return Err(io::Error::other(format!("the server sent over {}", size(max_bytes))));
        }
        Ok(count)
    }
}

fn is_http_timeout(error: &io::Error) -> bool {
    error.get_ref().and_then(|inner| inner.downcast_ref()).is_some_and(reqwest::Error::is_timeout)
}

fn size(bytes: u64) -> String {
    if bytes >= 1 << 20 { format!("{} MiB", bytes >> 20) } else { format!("{bytes} bytes") }
}
