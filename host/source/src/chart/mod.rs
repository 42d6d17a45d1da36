//! Charts from chart repositories and OCI registries, pinned to the digest of their archive.

mod archive;
mod index;
mod pin;
mod resolve;

pub use pin::ChartPin;
pub(crate) use resolve::{Charts, Wanted};
