//! YAML and JSON in, YAML out.

mod quick;
mod read;
mod write;

pub use read::{Dialect, decode, into_text, parse, parse_as};
pub use write::write;
