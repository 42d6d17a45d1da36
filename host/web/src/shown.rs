//! What the page is told of an Application. A spec may hold passwords and parameters' values, so none is sent whole.

use std::collections::BTreeMap;

use holdfast_api::{Application, ApplicationStatus, Automated, HealthState, Source, Stage, SyncState};
use holdfast_source::redact_url;
use holdfast_view::Row;
use serde::Serialize;

/// More than a row has room for.
const MAX_MESSAGE_BYTES: usize = 240;

/// One row of the fleet.
#[derive(Serialize)]
pub struct Summary<'a> {
    namespace: &'a str,
    name: &'a str,
    labels: &'a BTreeMap<String, String>,
    sync: SyncState,
    health: HealthState,
    reason: &'a str,
    message: &'a str,
    /// How many objects, if there is a hold.
    held: Option<u32>,
    refused: bool,
    suspended: bool,
    revision: &'a str,
    objects: u32,
    /// Of the first source that is more than a `ref`.
    repository: &'a str,
    path: &'a str,
    cluster: &'a str,
    /// The destination's namespace.
    target: &'a str,
}

impl<'a> Summary<'a> {
    pub fn of(row: &'a Row) -> Self {
        let source = row.sources.iter().find(|it| !it.path.is_empty() || !it.chart.is_empty()).or(row.sources.first());
        Self {
            namespace: &row.namespace,
            name: &row.name,
            labels: &row.labels,
            sync: row.sync,
            health: row.health,
            reason: &row.reason,
            message: &row.message[..row.message.floor_char_boundary(MAX_MESSAGE_BYTES)],
            held: row.hold.as_ref().map(|hold| hold.count),
            refused: row.refused,
            suspended: row.suspended,
            revision: &row.revision,
            objects: row.objects,
            repository: source.map_or("", |it| &it.repo_url),
            path: source.map_or("", |it| if it.chart.is_empty() { &it.path } else { &it.chart }),
            cluster: &row.destination.cluster,
            target: &row.destination.namespace,
        }
    }
}

#[derive(Serialize)]
pub struct Detail<'a> {
    row: Summary<'a>,
    sources: Vec<Pipeline<'a>>,
    automation: Option<Automated>,
    status: ApplicationStatus,
}

impl<'a> Detail<'a> {
    pub fn of(application: &'a Application, row: &'a Row) -> Self {
        Self {
            row: Summary::of(row),
            sources: application.spec.all_sources().iter().map(Pipeline::of).collect(),
            automation: application.spec.automation(),
            status: application.status.clone().unwrap_or_default(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Pipeline<'a> {
    repository: String,
    revision: &'a str,
    path: &'a str,
    is_chart: bool,
    /// The name under which it lends its files, if that is all it does.
    lends_as: Option<&'a str>,
    stages: Vec<Step>,
}

#[derive(Serialize)]
struct Step {
    name: String,
    /// The names of its parameters and variables.
    settings: Vec<String>,
}

impl<'a> Pipeline<'a> {
    fn of(source: &'a Source) -> Self {
        let step = |Stage { name, params, env, .. }| {
            let variables = env.into_iter().map(|variable| format!("${}", variable.name));
            Step { name, settings: params.0.into_iter().map(|(name, _)| name).chain(variables).collect() }
        };
        Self {
            repository: redact_url(&source.repo_url),
            revision: &source.target_revision,
            path: source.chart.as_deref().unwrap_or(&source.path),
            is_chart: source.is_chart(),
            lends_as: source.r#ref.as_deref().filter(|_| !source.renders()),
            // The controller refuses a pipeline that is declared twice, and the status says so.
            stages: source.stages().unwrap_or_default().into_iter().map(step).collect(),
        }
    }
}
