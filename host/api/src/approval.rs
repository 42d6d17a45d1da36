use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Releases one hold, once.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "holdfast.dev", version = "v1alpha1", kind = "Approval", namespaced, status = "ApprovalStatus")]
#[kube(category = "holdfast", doc = "Releases one hold, once.")]
#[kube(printcolumn = r#"{"name": "Hold", "type": "string", "jsonPath": ".spec.holdID"}"#)]
#[kube(printcolumn = r#"{"name": "State", "type": "string", "jsonPath": ".status.state"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf", "message": "an Approval cannot be edited"}]))]
pub struct ApprovalSpec {
    /// The Application's `metadata.uid`.
    #[serde(rename = "applicationUID")]
    #[schemars(length(min = 1, max = 64))]
    pub application_uid: String,
    /// The Application's `status.hold.id`.
    #[serde(rename = "holdID")]
    #[schemars(length(min = 1, max = 64))]
    pub hold_id: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApprovalStatus {
    pub state: ApprovalState,
    pub time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub enum ApprovalState {
    Used,
    Lapsed,
}
