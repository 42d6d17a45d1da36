//! The `log` import.

use serde::{Deserialize, Serialize};

use super::{Call, bindings::holdfast::plugin::log};

const MAX_MESSAGES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Message {
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Level {
    Info,
    Warning,
}

#[derive(Default)]
pub(super) struct Messages {
    pub kept: Vec<Message>,
    /// The SDK logs a panic here just before the trap.
    pub last_error: Option<String>,
    pub expires: Option<u64>,
}

impl Call {
    /// What a plugin wrote through WASI. A traceback says most at its end.
    pub(super) fn log_printed(&mut self) {
        let printed = self.wasi.as_ref().map(|wasi| wasi.printed()).unwrap_or_default();
        let end = printed[printed.ceil_char_boundary(printed.len().saturating_sub(MAX_MESSAGE_BYTES))..].trim();
        if !end.is_empty() {
            self.log(log::Level::Info, end);
            self.messages.last_error.get_or_insert_with(|| shorten(self.exposure.show(end).to_owned()));
        }
    }

    fn log(&mut self, level: log::Level, message: &str) {
        let text = shorten(self.exposure.show(message).to_owned());
        if level == log::Level::Error {
            self.messages.last_error = Some(text.clone());
        }
        let is_repeat = self.exposure.hides() && self.messages.kept.iter().any(|kept| kept.text == text);
        if self.messages.kept.len() < MAX_MESSAGES && !is_repeat {
            let level = if level == log::Level::Info { Level::Info } else { Level::Warning };
            self.messages.kept.push(Message { level, text });
        }
    }
}

impl log::Host for Call {
    fn write(&mut self, level: log::Level, message: String) -> wasmtime::Result<()> {
        self.log(level, &message);
        Ok(())
    }

    fn expires(&mut self, at: u64) -> wasmtime::Result<()> {
        self.messages.expires = self.messages.expires.into_iter().chain([at]).min();
        Ok(())
    }

    fn prepare(&mut self, phrases: Vec<String>) -> wasmtime::Result<()> {
        if !self.exposure.is_tainted {
            self.memory.keep(phrases.iter().map(|phrase| phrase.len() + size_of::<String>()).sum())?;
            self.exposure.phrases.extend(phrases);
        }
        Ok(())
    }
}

/// Bounds a plugin's text, and keeps it from driving the user's terminal.
pub(super) fn shorten(text: String) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
    let ellipsis = if kept.len() < text.len() { "…" } else { "" };
    kept.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "\u{fffd}") + ellipsis
}
