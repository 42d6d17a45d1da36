//! Checks a value against a JSON Schema, from draft 4 to 2020-12.
//!
//! It walks the schema as written. The libraries first compile it and every metaschema, which takes longer than a
//! whole render, and they need entropy, which a plugin lacks. Its work is counted, since the host runs it on schemas
//! from any plugin.

mod budget;
mod keywords;
mod references;
mod report;
mod validator;

pub use report::Fault;
pub use validator::Validator;

/// The error is a fault of the schema itself.
type Result<T> = std::result::Result<T, String>;
