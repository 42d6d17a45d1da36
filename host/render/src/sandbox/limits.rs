use std::{collections::BTreeMap, time::Duration};

use holdfast_objects::{Reason, Refusal};

use crate::question::{ContextQuestion, Question, SourceQuestion};

/// Function pointers. A large Rust plugin has a few thousand.
pub const MAX_TABLE_ELEMENTS: usize = 100_000;

/// The longest path or variable name that a plugin may ask about; Linux's PATH_MAX.
const MAX_QUESTION_BYTES: usize = 4096;

/// Each is a request to some server, or another plugin's run.
const MAX_COSTLY_QUESTIONS: usize = 1000;

/// How long a stage may wait for remotes and inner stages, on top of its own time.
pub const MAX_WAIT: Duration = Duration::from_secs(600);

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
    costly_questions: usize,
}

impl Memory {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: 0, costly_questions: 0 }
    }

    pub fn remember<T>(&mut self, question: &Question, known: &BTreeMap<Question, T>) -> Result<(), Refusal> {
        let (length, besides) = match question {
            Question::Source(SourceQuestion::Read(text) | SourceQuestion::List(text) | SourceQuestion::Stat(text))
            | Question::Context(ContextQuestion::Variable(text)) => (text.len(), 0),
            Question::Context(_) | Question::Seed | Question::SeedAge => (0, 0),
            Question::Fetch(_) | Question::Live(_) => (postcard::to_stdvec(question).map_or(0, |bytes| bytes.len()), 0),
            Question::Inner(stage) => (stage.plugin.len() + stage.folder.len(), stage.params.len()),
        };
        let is_costly = matches!(question, Question::Fetch(_) | Question::Live(_) | Question::Inner(_));
        self.costly_questions += usize::from(is_costly && !known.contains_key(question));
        if self.costly_questions > MAX_COSTLY_QUESTIONS {
            let message =
                format!("the plugin asked for more than {MAX_COSTLY_QUESTIONS} remotes, live objects and inner stages");
            return Err(Reason::PluginError.because(message));
        }
        if length > MAX_QUESTION_BYTES {
            let message = format!("the plugin asked about a path or name of more than {MAX_QUESTION_BYTES} bytes");
            return Err(Reason::PluginError.because(message));
        }
        if known.contains_key(question) { Ok(()) } else { self.keep(length + besides) }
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
