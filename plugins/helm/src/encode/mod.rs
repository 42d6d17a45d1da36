//! Values as text, byte for byte as in Helm: charts hash these into annotations.

pub mod json;
pub mod toml;
pub mod yaml;
mod yaml_keys;
