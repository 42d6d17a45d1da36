use std::time::Duration;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ApplicationStatus, DURATION, Params, Source, is_default, source::check_sources};

/// The most that `revisionHistoryLimit` may be.
pub const MAX_HISTORY: u64 = 50;

/// How many generations of child Applications are rendered before they exist.
pub const MAX_GENERATIONS: usize = 8;

/// Either of these on an Application asks that its objects be deleted with it.
pub const CASCADE_FINALIZERS: [&str; 2] = ["holdfast.dev/cascade", "resources-finalizer.argocd.argoproj.io"];

/// A folder in git, kept in step with the cluster.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "holdfast.dev", version = "v1alpha1", kind = "Application", namespaced, shortname = "hfapp")]
#[kube(status = "ApplicationStatus", category = "holdfast", doc = "A folder in git, kept in step with the cluster.")]
#[kube(printcolumn = r#"{"name": "Sync", "type": "string", "jsonPath": ".status.sync.status"}"#)]
#[kube(printcolumn = r#"{"name": "Health", "type": "string", "jsonPath": ".status.health.status"}"#)]
#[kube(
    printcolumn = r#"{"name": "Reason", "type": "string", "jsonPath": ".status.conditions[?(@.type==\"Ready\")].reason"}"#
)]
#[kube(printcolumn = r#"{"name": "Hold", "type": "string", "jsonPath": ".status.hold.id"}"#)]
#[kube(printcolumn = r#"{"name": "Revision", "type": "string", "priority": 1, "jsonPath": ".status.sync.revision"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ApplicationSpec {
    #[serde(skip_serializing_if = "is_default")]
    pub source: Option<Source>,
    /// Instead of source: several, whose objects are joined.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16))]
    pub sources: Vec<Source>,
    #[serde(default)]
    pub destination: Destination,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sync_policy: SyncPolicy,
    /// How often to look for a new commit. The default is 1m, and the least is 100ms.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub interval: Option<kube::core::Duration>,
    /// When deletions are held for approval.
    #[serde(default, skip_serializing_if = "is_default")]
    pub guard: Guard,
    /// The ServiceAccount of this namespace that it acts as. The default is `default`; in holdfast-system,
    /// and on a cluster whose Secret is in this namespace, it is no account but the credential's own rights.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 253), regex(pattern = "^[a-z0-9.-]*$"))]
    pub service_account_name: String,
    /// Stop rendering and syncing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suspend: bool,
    /// Applications in this namespace that must be Ready before this one syncs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub depends_on: Vec<Dependency>,
    /// Fields that are left to other writers once an object exists.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ignore_differences: Vec<IgnoreDifferences>,
    /// Replaces the built-in health rules for a kind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub health_checks: Vec<HealthCheck>,
    /// How many syncs to remember for rollback. The default is 10.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(max = MAX_HISTORY))]
    pub revision_history_limit: Option<u32>,
    /// Plugins see it as ARGOCD_APP_PROJECT_NAME. It restricts nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub project: String,
    /// Notes for people.
    #[serde(default, skip_serializing_if = "is_default")]
    pub info: Vec<Info>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Destination {
    /// For objects that name no namespace.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(length(max = 63), regex(pattern = "^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$"))]
    pub namespace: String,
    /// The server of a cluster Secret. The default is the controller's own cluster, https://kubernetes.default.svc.
    #[serde(skip_serializing_if = "is_default")]
    pub server: String,
    /// Instead of server: the name of a cluster Secret, or in-cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SyncPolicy {
    /// Sync without being asked.
    #[serde(skip_serializing_if = "is_default")]
    pub automated: Option<Automated>,
    /// Argo CD's options, such as CreateNamespace=true.
    #[serde(skip_serializing_if = "is_default")]
    pub sync_options: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub retry: Retry,
    /// How long a sync may wait for one wave or hook. The default is 10m.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub timeout: Option<kube::core::Duration>,
    /// Not supported: an Application that sets it is refused. Declare the Namespace in git instead.
    #[serde(skip_serializing_if = "is_default")]
    pub managed_namespace_metadata: Option<Params>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Automated {
    /// False turns automation off and keeps these settings.
    #[serde(skip_serializing_if = "is_default")]
    pub enabled: Option<bool>,
    /// Delete what is no longer rendered, if the guard agrees.
    #[serde(skip_serializing_if = "is_default")]
    pub prune: bool,
    /// Undo changes made in the cluster.
    #[serde(skip_serializing_if = "is_default")]
    pub self_heal: bool,
    /// Accept a render with no objects. Its deletions still pass the guard.
    #[serde(skip_serializing_if = "is_default")]
    pub allow_empty: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    /// Retries after the first attempt; negative for no limit.
    /// The default is 5 for a sync that runs hooks or was asked for, and otherwise no limit.
    #[serde(skip_serializing_if = "is_default")]
    pub limit: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    pub backoff: Backoff,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Backoff {
    /// The first pause. The default is 5s.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub duration: Option<kube::core::Duration>,
    /// What each pause is multiplied by. The default is 2.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(min = 1))]
    pub factor: Option<u32>,
    /// The longest pause. The default is 3m.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub max_duration: Option<kube::core::Duration>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Guard {
    /// Hold a sync that deletes more objects than this. The default is 20.
    #[serde(skip_serializing_if = "is_default")]
    pub max_deletions: Option<u32>,
    /// Hold a sync that deletes more than this share of the inventory, if that is at least 3 objects or all of 2.
    /// The default is 50; 100 turns the check off.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(range(max = 100))]
    pub max_percent: Option<u32>,
    /// Hold the deletions of a commit that deletes from more Applications than this. The default is 10.
    #[serde(skip_serializing_if = "is_default")]
    pub max_applications: Option<u32>,
    /// How long deletions wait for a broken or suspended Application before they become a hold. The default is 5m.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", regex(pattern = DURATION))]
    pub sibling_timeout: Option<kube::core::Duration>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    pub name: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct IgnoreDifferences {
    /// Empty for the core group, or * for any.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    /// A kind, or * for any.
    pub kind: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub json_pointers: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub jq_path_expressions: Vec<String>,
    /// Leave every field that one of these managers holds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub managed_fields_managers: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HealthCheck {
    /// Empty for the core group.
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    pub kind: String,
    /// jq, run on the live object. It gives a health status, or {status, message}.
    pub expression: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Info {
    pub name: String,
    pub value: String,
}

/// What is the same for every way of writing a server. Empty for the controller's own.
pub fn server_name(url: &str) -> String {
    let url = url.trim().trim_end_matches('/').trim_end_matches(":443").to_lowercase();
    if url == "https://kubernetes.default.svc" { String::new() } else { url }
}

impl Destination {
    /// Whether it is the cluster that the Application is in.
    pub fn is_local(&self) -> bool {
        server_name(&self.server).is_empty() && matches!(self.name.as_str(), "" | "in-cluster")
    }
}

impl ApplicationSpec {
    pub fn interval(&self) -> Duration {
        self.interval.map_or(Duration::from_secs(60), Duration::from).max(Duration::from_millis(100))
    }

    /// The automation settings, if automation is on.
    pub fn automation(&self) -> Option<Automated> {
        self.sync_policy.automated.filter(|automated| automated.enabled != Some(false))
    }

    pub fn allows_empty(&self) -> bool {
        self.sync_policy.automated.is_some_and(|automated| automated.allow_empty)
    }

    /// Whichever of `source` and `sources` is set.
    pub fn all_sources(&self) -> &[Source] {
        if self.sources.is_empty() { self.source.as_slice() } else { &self.sources }
    }

    /// Names the fields that are set but cannot be honoured.
    pub fn check_supported(&self) -> Result<(), String> {
        if self.source.is_some() != self.sources.is_empty() {
            return Err("set one of spec.source and spec.sources".to_owned());
        }
        check_sources(self.all_sources())?;
        if !self.destination.server.is_empty() && !self.destination.name.is_empty() {
            return Err("set one of spec.destination.server and spec.destination.name".to_owned());
        }
        let unsupported = self.sync_policy.managed_namespace_metadata.as_ref();
        unsupported.map_or(Ok(()), |_| Err("not supported: spec.syncPolicy.managedNamespaceMetadata".to_owned()))
    }
}

/// Whether a finalizer asks for a cascade. Argo CD's may end in `/background` or `/foreground`.
pub fn is_cascade_finalizer(finalizer: &str) -> bool {
    let base = finalizer.trim_end_matches("/background").trim_end_matches("/foreground");
    CASCADE_FINALIZERS.contains(&base)
}
