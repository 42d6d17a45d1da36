//! What the controller reports. Every list and message is cut to a fixed size.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// The most that `status.kinds` lists.
pub const MAX_KINDS: usize = 100;

/// The most that `status.outOfSync` and `status.kept` each list.
pub const MAX_NOTES: usize = 50;

/// Is in the message of a failed sync that will not be tried again.
pub const SYNC_GAVE_UP: &str = "push a fix, or run `holdfast sync";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct ApplicationStatus {
    pub observed_generation: i64,
    pub sync: SyncStatus,
    pub health: HealthStatus,
    #[serde(skip_serializing_if = "is_default")]
    pub hold: Option<HoldStatus>,
    /// Ready, Rendered, DeletionHeld, and Conflict while there is one.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    pub conditions: Vec<Condition>,
    /// How many objects are rendered.
    pub objects: u32,
    /// Up to 100 kinds that it has objects of, so that they can be found by their label.
    #[serde(skip_serializing_if = "is_default")]
    pub kinds: Vec<KindStatus>,
    /// Up to 50 objects that differ from git, with why.
    #[serde(skip_serializing_if = "is_default")]
    pub out_of_sync: Vec<ObjectNote>,
    /// Up to 50 objects that are no longer rendered but are not deleted, with why.
    #[serde(skip_serializing_if = "is_default")]
    pub kept: Vec<ObjectNote>,
    /// The 20 latest changes that others made to rendered fields.
    #[serde(skip_serializing_if = "is_default")]
    pub drift: Vec<DriftStatus>,
    /// Past syncs, oldest first.
    #[serde(skip_serializing_if = "is_default")]
    pub history: Vec<HistoryStatus>,
    /// The latest request from `holdfast sync`, `rollback` or `resume` that was taken up.
    #[serde(skip_serializing_if = "is_default")]
    pub request: String,
}

impl ApplicationStatus {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.type_ == kind)
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|ready| ready.status == "True")
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SyncStatus {
    pub status: SyncState,
    /// The commit that the cluster was compared with.
    #[serde(skip_serializing_if = "is_default")]
    pub revision: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum SyncState {
    Synced,
    OutOfSync,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct HealthStatus {
    pub status: HealthState,
    #[serde(skip_serializing_if = "is_default")]
    pub message: String,
}

// From best to worst: an Application is as healthy as its worst object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum HealthState {
    Healthy,
    Suspended,
    Progressing,
    Missing,
    Degraded,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HoldStatus {
    pub id: String,
    /// The rules that fired.
    pub rules: Vec<String>,
    pub revision: String,
    pub since: Time,
    pub count: u32,
    /// Up to 200 of the objects. `holdfast why APP` lists them all.
    pub objects: Vec<ObjectNote>,
    /// The command that releases the hold.
    pub approve: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KindStatus {
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    pub kind: String,
    /// Empty if the kind is cluster-scoped, or is in more than 20 namespaces.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespaces: Vec<String>,
    /// How many have been written, hooks apart.
    pub count: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ObjectNote {
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    pub kind: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: String,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DriftStatus {
    pub object: String,
    /// Empty if the object was deleted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub field: String,
    /// Who wrote it. Empty if the API server kept no record, as when a field is removed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub manager: String,
    pub time: Time,
    pub reverted: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HistoryStatus {
    pub id: u32,
    pub revision: String,
    pub deployed_at: Time,
}
