use std::{collections::BTreeMap, time::Duration};

use holdfast_objects::{Reason, Refusal};

use crate::question::{ContextQuestion, Question, SourceQuestion};

/// Function pointers. A large Rust plugin has a few thousand.
pub const MAX_TABLE_ELEMENTS: usize = 100_000;

/// The longest path or variable name that a plugin may ask about; Linux's PATH_MAX.
const MAX_QUESTION_BYTES: usize = 4096;

/// What the host spends on recording a question, apart from its text.
const QUESTION_OVERHEAD: usize = 256;

/// What one stage may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub time: Duration,
    pub memory_bytes: usize,
    pub output_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(30), memory_bytes: 1 << 30, output_bytes: 256 << 20 }
    }
}

/// Counts a plugin's memory, and what the host keeps on its behalf.
pub struct Memory {
    limit: usize,
    used: usize,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0 }
    }

    pub fn remember<T>(&mut self, question: &Question, known: &BTreeMap<Question, T>) -> Result<(), Refusal> {
        let length = match question {
            Question::Source(SourceQuestion::Read(text) | SourceQuestion::List(text) | SourceQuestion::Stat(text))
            | Question::Context(ContextQuestion::Variable(text)) => text.len(),
            Question::Context(_) => 0,
        };
        if length > MAX_QUESTION_BYTES {
            let message = format!("the plugin asked about a path or name of more than {MAX_QUESTION_BYTES} bytes");
            return Err(Reason::PluginError.because(message));
        }
        if known.contains_key(question) { Ok(()) } else { self.take(length + QUESTION_OVERHEAD) }
    }

    /// Counts something else that the host keeps for the length of the render.
    pub fn keep(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.take(bytes + QUESTION_OVERHEAD)
    }

    fn take(&mut self, bytes: usize) -> Result<(), Refusal> {
        self.used = self.used.saturating_add(bytes);
        if self.used <= self.limit { Ok(()) } else { Err(self.exceeded()) }
    }

    fn exceeded(&self) -> Refusal {
        Reason::MemoryExceeded.because(format!("the plugin needs more than {} MiB of memory", self.limit >> 20))
    }
}

// Each limit traps. Were growth merely denied, a plugin could carry on and return less.
impl wasmtime::ResourceLimiter for Memory {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.take(desired - current)?;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(self.exceeded().into())
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.take(if desired > MAX_TABLE_ELEMENTS { usize::MAX } else { (desired - current) * size_of::<usize>() })?;
        Ok(true)
    }
}
