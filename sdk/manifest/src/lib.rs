//! The manifest model and the YAML reader that Holdfast and its plugins share.
//!
//! A [`Node`] keeps what JSON would lose: whether each scalar was quoted, and its file and line.

mod de;
mod diagnostic;
mod edit;
mod map;
mod node;
mod object;
pub mod packed;
mod phrases;
mod scalar;
mod ser;
pub mod yaml;

pub use diagnostic::{Diagnostic, Origin};
pub use map::{Entry, Map};
pub use node::{Node, Value};
pub use object::{check_object, into_objects, split_api_version};
pub use phrases::Phrases;
pub use scalar::{Resolved, Scalar, split_radix};

/// A string that needs no allocation when it is short, as most keys and values are.
pub type Text = compact_str::CompactString;

/// The deepest nesting accepted. The schemas in large CRDs reach about 50.
pub const MAX_DEPTH: usize = 200;
