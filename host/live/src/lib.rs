//! What a live object says: its health, what it keeps in use, and who wrote which field.
//!
//! Objects are JSON as the API server returns it. Items of a list may lack `apiVersion` and `kind`, so the group and
//! kind are passed beside them. Nothing here does I/O or reads a clock.

mod diff;
mod health;
mod holders;
mod ignore;
mod in_use;
mod jq;
mod json;
mod selector;
mod takeover;

pub use diff::{Drift, changed_fields, drift, without_bookkeeping};
pub use health::{Health, HealthChecks, has_health, health, pod_trouble};
pub use ignore::{Ignored, Ignores};
pub use in_use::{REFERRER_KINDS, names_in_use};
pub use selector::pod_selector;
pub use takeover::{Takeover, edited_fields, field_to_release, has_other_deployer, our_fields};

/// The field manager that Holdfast applies as.
pub const MANAGER: &str = "holdfast";

/// Holdfast's marks on an object. They are neither drift nor open to `ignoreDifferences`.
const OUR_LABELS: [&str; 2] = ["holdfast.dev/application", "holdfast.dev/nonce"];

/// The parts of `metadata` that only the API server writes.
const SERVER_METADATA: [&str; 5] = ["managedFields", "resourceVersion", "generation", "creationTimestamp", "uid"];
