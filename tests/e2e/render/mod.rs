//! Rendering, with really compiled plugins and no cluster.

mod cache_damage;
mod cache_keys;
mod cached_equals_uncached;
pub mod command_line;
mod concurrent_renders;
mod directory_plugin;
mod jsonnet_plugin;
mod kubectl_agrees;
mod misbehaving_plugins;
pub mod project;
mod refused_sources;
mod variables;
