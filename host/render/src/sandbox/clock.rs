//! Advances Wasmtime's epoch, which is what interrupts a plugin that runs too long.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::Duration,
};

use wasmtime::EngineWeak;

const TICK: Duration = Duration::from_millis(50);

/// At least `limit`, although the first tick may come at once.
pub fn ticks(limit: Duration) -> u64 {
    limit.div_duration_f64(TICK).ceil() as u64 + 1
}

/// Ticks only while a plugin runs, so that an idle controller does not wake.
pub struct Clock {
    running: Arc<AtomicUsize>,
    ticker: Thread,
}

pub struct Running<'a>(&'a AtomicUsize);

impl Clock {
    pub fn start(engine: EngineWeak) -> io::Result<Self> {
        let running = Arc::new(AtomicUsize::new(0));
        let calls = running.clone();
        let ticker = thread::Builder::new().name("plugin-clock".into()).stack_size(64 << 10).spawn(move || {
            loop {
                thread::sleep(TICK);
                let Some(engine) = engine.upgrade() else { return };
                engine.increment_epoch();
                drop(engine);
                if calls.load(SeqCst) == 0 {
                    thread::park();
                }
            }
        })?;
        Ok(Self { running, ticker: ticker.thread().clone() })
    }

    pub fn enter(&self) -> Running<'_> {
        self.running.fetch_add(1, SeqCst);
        self.ticker.unpark();
        Running(&self.running)
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Drop for Clock {
    /// Lets the thread see that the engine is gone.
    fn drop(&mut self) {
        self.ticker.unpark();
    }
}
