use serde::{Deserialize, Serialize};

use crate::is_default;

/// The annotation through which a person asks for something once. Its value is a [`Request`] in JSON.
pub const REQUEST_ANNOTATION: &str = "holdfast.dev/request";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    /// Any text that differs from the last request's. `status.request` repeats it when the request is taken up.
    pub id: String,
    pub action: Action,
    /// Also delete what is not rendered, if the guard agrees.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prune: bool,
    /// For a rollback, an id in `status.history`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub to: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Look for a new commit now.
    Refresh,
    /// Sync to the latest commit, hooks included.
    Sync,
    Rollback,
    /// End a rollback.
    Resume,
    /// Make new random values and certificates, and sync.
    Renew,
}
