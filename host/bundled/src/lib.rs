//! The plugins that ship inside the binary.

/// Each plugin's name, the blake3 hash of its component, and the component.
pub static PLUGINS: &[(&str, [u8; 32], &[u8])] = include!(concat!(env!("OUT_DIR"), "/table.rs"));
