//! Input for tests: archives of cases, and damaged copies of a sample.

mod archive;
mod damage;

pub use archive::{Case, cases};
pub use damage::damaged;
