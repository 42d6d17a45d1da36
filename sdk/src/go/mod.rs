//! How Go's libraries spell values, for plugins that must match a Go tool byte for byte.

pub mod json;
mod time;
pub mod yaml;

pub use time::Time;
