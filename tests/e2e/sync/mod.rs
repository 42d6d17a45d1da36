//! From a render to the cluster: apply, takeover, drift, waves, hooks, health and rollback.

mod apply_traps;
mod automation;
mod depends_on;
mod drift;
mod health;
mod helm_hooks;
mod hook_jobs;
mod hooks;
mod ignored_fields;
pub mod manifests;
mod mystery_drift;
mod needless_writes;
mod preflight;
mod recreation;
mod retries;
mod rollback;
mod stalled_wave;
pub mod steps;
mod sync_options;
mod takeover;
mod two_containers;
mod waves;
mod webhook;

use holdfast_api::HOME;
use holdfast_test_support::{Scene, condition, config_map, until};
use serde_json::{Value, json};

use self::{manifests::*, steps::*};
