//! YAML and JSON in, YAML out.

mod read;
mod write;

pub use read::{decode, parse};
pub use write::write;
