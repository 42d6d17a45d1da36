//! Go's `text/template`, with `missingkey=zero`, and with the types and printing of the Go values that Helm passes it.
//!
//! A [`Library`] supplies the functions. They get the [`Run`], so they can execute templates themselves.

mod builtins;
pub mod bytes;
mod error;
mod eval;
pub mod format;
mod library;
mod map;
mod parse;
mod place;
mod run;
#[cfg(test)]
mod tests;
mod tree;
mod value;

pub use error::{Error, Location, Result};
pub use library::{Library, Signature};
pub use map::{Map, MapKind};
pub use run::{MAX_BYTES, MAX_ITEMS, Run};
pub use tree::{Templates, Tree};
pub use value::{IntKind, List, ListKind, MAX_NESTING, Object, Value};
