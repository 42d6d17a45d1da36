//! OCI registries, which hold charts and WASM components.

mod challenge;
mod component;
mod manifest;
mod name;
mod registry;
mod session;

pub use component::{Component, PulledComponent};
pub(crate) use name::{Name, is_tag, split_reference};
pub(crate) use registry::{Layer, Registry};
