//! Carries out what the planner decides. This is the only code that writes to managed objects.

mod cluster;
mod ledger;
mod pass;

use std::time::SystemTime;

pub use cluster::{ApiError, Change, Cluster, Detail, Discovered, Fence, MAX_IN_FLIGHT};
use holdfast_plan::Millis;
use k8s_openapi::jiff::Timestamp;
pub use ledger::{INVENTORY_LABEL, Ledger, LedgerError, Loaded, decode_inventory};
pub use pass::{App, Event, Goal, Memory, Pass, Report, Settings, World, read_candidates, takes_along};

pub fn now() -> Millis {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as Millis)
}

/// To the second, as the API server keeps it.
pub fn timestamp(millis: Millis) -> Timestamp {
    Timestamp::from_second(millis as i64 / 1000).unwrap_or_default()
}

/// 48 random bits, in hex.
pub fn nonce() -> String {
    format!("{:.12}", uuid::Uuid::new_v4().simple().to_string())
}

/// 288 random bits, in hex.
pub fn random_key() -> String {
    (0..6).map(|_| nonce()).collect()
}

/// Why a pass ended early. Nothing is lost; the next one goes on from what was saved.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error(transparent)]
    Refused(#[from] holdfast_objects::Refusal),
}
