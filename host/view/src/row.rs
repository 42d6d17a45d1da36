//! One Application in a list. Only the fields that are shown are parsed, and none of them can fail the list.

use std::{borrow::Cow, collections::BTreeMap};

use holdfast_api::{Application, Destination, HealthState, REQUEST_ANNOTATION, Request, SyncState, command_name};
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::Time};
use kube::{Resource, api::ObjectMeta};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    pub labels: BTreeMap<String, String>,
    pub created: Option<Time>,
    pub sync: SyncState,
    pub health: HealthState,
    pub ready: bool,
    /// Of the Ready condition. Empty before the first status, and `Unreadable` if the resource cannot be parsed.
    pub reason: String,
    pub message: String,
    /// The latest render was refused. `reason` and `message` say why.
    pub refused: bool,
    pub hold: Option<RowHold>,
    pub revision: String,
    pub objects: u32,
    pub sources: Vec<RowSource>,
    pub destination: RowDestination,
    pub suspended: bool,
    pub automated: bool,
    /// The status is of an earlier spec.
    pub stale: bool,
    /// A request has been made that the controller has not taken up.
    pub requested: bool,
    /// The id of the latest request that was made.
    #[serde(skip)]
    pub request: String,
    /// And of the latest that was taken up.
    #[serde(skip)]
    pub answered: String,
    /// The id and revision of each past sync, oldest first.
    #[serde(skip)]
    pub history: Vec<(u32, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RowHold {
    pub id: String,
    pub count: u32,
    pub rules: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RowSource {
    /// Without any password or token.
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub target_revision: String,
    pub path: String,
    pub chart: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct RowDestination {
    /// The name or server of another cluster. Empty for this one.
    pub cluster: String,
    pub namespace: String,
}

impl Row {
    pub fn of(application: &Application) -> Self {
        let json = serde_json::to_string(application).expect("an Application's maps have string keys");
        serde_json::from_str::<Listed>(&json).expect("its metadata is well formed").row
    }

    /// How commands name it: with `-n`, where that is needed.
    pub fn command_name(&self) -> String {
        command_name(&self.namespace, &self.name)
    }
}

impl From<&Destination> for RowDestination {
    fn from(it: &Destination) -> Self {
        let cluster = [&it.name, &it.server].into_iter().find(|name| !it.is_local() && !name.is_empty());
        Self {
            cluster: cluster.map(|it| holdfast_source::redact_url(it)).unwrap_or_default(),
            namespace: it.namespace.clone(),
        }
    }
}

/// A row as kube's lists and watches need it.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Sent")]
pub(crate) struct Listed {
    metadata: ObjectMeta,
    pub row: Row,
}

#[derive(Deserialize)]
struct Sent {
    metadata: Metadata,
    spec: Option<Box<RawValue>>,
    status: Option<Box<RawValue>>,
}

/// Without `managedFields`, which is half of what is sent.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    name: String,
    namespace: String,
    uid: String,
    resource_version: Option<String>,
    generation: i64,
    creation_timestamp: Option<Time>,
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    source: Option<RowSource>,
    sources: Vec<RowSource>,
    destination: Destination,
    sync_policy: SyncPolicy,
    suspend: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SyncPolicy {
    automated: Option<holdfast_api::Automated>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: i64,
    sync: holdfast_api::SyncStatus,
    health: holdfast_api::HealthStatus,
    hold: Option<RowHold>,
    conditions: Vec<Condition>,
    objects: u32,
    history: Vec<Release>,
    request: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
}

#[derive(Deserialize)]
struct Release {
    id: u32,
    revision: String,
}

fn parse<T: Default + DeserializeOwned>(part: &str, json: Option<Box<RawValue>>, fault: &mut Option<String>) -> T {
    let parsed = json.map(|json| serde_json::from_str(json.get())).transpose();
    parsed
        .inspect_err(|why| *fault = Some(format!("its {part} cannot be read: {why}")))
        .ok()
        .flatten()
        .unwrap_or_default()
}

impl From<Sent> for Listed {
    fn from(Sent { metadata, spec, status }: Sent) -> Self {
        let mut fault = None;
        let (spec, status): (Spec, Status) = (parse("spec", spec, &mut fault), parse("status", status, &mut fault));
        let refused = status.conditions.iter().any(|it| it.r#type == "Rendered" && it.status == "False");
        let ready = match fault {
            Some(message) => Condition { reason: "Unreadable".to_owned(), message, ..Condition::default() },
            None => status.conditions.into_iter().find(|it| it.r#type == "Ready").unwrap_or_default(),
        };
        let request = metadata.annotations.get(REQUEST_ANNOTATION).and_then(|json| serde_json::from_str(json).ok());
        let request = request.map(|request: Request| request.id).unwrap_or_default();
        let row = Row {
            name: metadata.name,
            namespace: metadata.namespace,
            uid: metadata.uid,
            labels: metadata.labels,
            created: metadata.creation_timestamp,
            sync: status.sync.status,
            health: status.health.status,
            ready: ready.status == "True",
            // Rendered keeps its last verdict through a suspension, when Ready no longer tells of it.
            refused: refused && !spec.suspend,
            reason: ready.reason,
            message: ready.message,
            hold: status.hold,
            revision: status.sync.revision,
            objects: status.objects,
            sources: spec
                .source
                .into_iter()
                .chain(spec.sources)
                .map(|it| RowSource { repo_url: holdfast_source::redact_url(&it.repo_url), ..it })
                .collect(),
            destination: (&spec.destination).into(),
            suspended: spec.suspend,
            automated: spec.sync_policy.automated.is_some_and(|it| it.enabled != Some(false)),
            stale: status.observed_generation < metadata.generation,
            requested: !request.is_empty() && request != status.request,
            request,
            answered: status.request,
            history: status.history.into_iter().map(|release| (release.id, release.revision)).collect(),
        };
        Self { metadata: ObjectMeta { resource_version: metadata.resource_version, ..ObjectMeta::default() }, row }
    }
}

impl Resource for Listed {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        Application::kind(&())
    }

    fn group((): &()) -> Cow<'_, str> {
        Application::group(&())
    }

    fn version((): &()) -> Cow<'_, str> {
        Application::version(&())
    }

    fn plural((): &()) -> Cow<'_, str> {
        Application::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}
