use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{DURATION, is_default};

/// A plugin of your own, which the Applications of its namespace name in their pipelines.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "holdfast.dev", version = "v1alpha1", kind = "Plugin", namespaced, shortname = "hfplugin")]
#[kube(
    status = "PluginStatus",
    category = "holdfast",
    doc = "A WebAssembly component that Applications name in their pipelines."
)]
#[kube(printcolumn = r#"{"name": "Version", "type": "string", "jsonPath": ".status.version"}"#)]
#[kube(printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.conditions[0].reason"}"#)]
#[kube(printcolumn = r#"{"name": "Message", "type": "string", "jsonPath": ".status.conditions[0].message"}"#)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "[has(self.oci), has(self.url), has(self.git)].filter(set, set).size() == 1", "message": "set one of oci, url and git"},
]))]
pub struct PluginSpec {
    /// An OCI reference, such as registry.example.com/plugins/team:1.0.0.
    #[serde(skip_serializing_if = "is_default")]
    pub oci: Option<String>,
    /// An https URL of the component.
    #[serde(skip_serializing_if = "is_default")]
    pub url: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub git: Option<GitFile>,
    /// The SHA-256 of the component, as `holdfast plugin push` and `inspect` print it.
    #[schemars(regex(pattern = "^sha256:[0-9a-f]{64}$"))]
    pub digest: String,
    /// What it may do. The default is nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub grants: Vec<Grant>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub limits: PluginLimits,
}

/// A file in a git repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GitFile {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    /// A branch, tag or commit. The default is HEAD.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target_revision: String,
    pub path: String,
}

/// `cluster` reads the destination namespace and cluster-scoped kinds, `all-namespaces` any namespace,
/// and `secrets` the SecretStores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Grant {
    Cluster,
    AllNamespaces,
    Secrets,
}

/// For one run. The defaults are the controller's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginLimits {
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub timeout: Option<kube::core::Duration>,
    #[serde(rename = "memoryMiB", skip_serializing_if = "is_default")]
    #[schemars(range(min = 16, max = 4096))]
    pub memory_mib: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct PluginStatus {
    pub observed_generation: i64,
    /// These three are of the component that is loaded.
    #[serde(skip_serializing_if = "is_default")]
    pub version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub summary: String,
    #[serde(skip_serializing_if = "is_default")]
    pub digest: String,
    /// Ready, with the reason if it is not.
    pub conditions: Vec<Condition>,
}
