//! How an Application is put in a line.

use anstyle::Style;
use holdfast_api::{HealthState, SyncState};
use holdfast_view::{Row, RowSource};

use super::table::{Cell, age, cell, header, plain};
use crate::style::{BAD, BUSY, DIM, GOOD, PLAIN, WARN, paint, safe};

#[derive(Clone, Copy)]
pub struct Columns {
    pub namespace: bool,
    pub wide: bool,
    pub labels: bool,
}

impl Columns {
    pub fn header(self) -> Vec<Cell> {
        let mut titles = Vec::from_iter(self.namespace.then_some("NAMESPACE"));
        titles.extend(["NAME", "SYNC", "HEALTH", "REASON", "HOLD", "REVISION", "AGE"]);
        titles.extend(self.labels.then_some("LABELS"));
        titles.extend(["OBJECTS", "SOURCE", "DESTINATION", "MESSAGE"].into_iter().filter(|_| self.wide));
        header(&titles)
    }

    pub fn cells(self, row: &Row) -> Vec<Cell> {
        let (style, reason) = reason(row);
        let mut cells = Vec::from_iter(self.namespace.then(|| plain(&row.namespace)));
        cells.extend([
            plain(&row.name),
            cell(sync_style(row.sync), format!("{:?}", row.sync)),
            cell(health_style(row.health), format!("{:?}", row.health)),
            cell(style, reason),
            cell(BAD, row.hold.as_ref().map_or("", |hold| &hold.id)),
            plain(short(&row.revision)),
            plain(age(row.created.as_ref())),
        ]);
        if self.labels {
            let labels: Vec<_> = row.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
            cells.push(plain(labels.join(",")));
        }
        if self.wide {
            let sources: Vec<_> = row.sources.iter().map(source).collect();
            cells.extend([row.objects.to_string(), sources.join(","), destination(row), gist(&row.message)].map(plain));
        }
        cells
    }
}

pub fn reason(row: &Row) -> (Style, &str) {
    match row.reason.as_str() {
        "Unreadable" => (BAD, &row.reason),
        _ if row.stale => (BUSY, "Pending"),
        reason if row.ready => (GOOD, reason),
        reason if row.refused || row.hold.is_some() || reason.ends_with("Failed") || reason == "Degraded" => {
            (BAD, reason)
        }
        reason @ ("Syncing" | "Progressing" | "Deleting") => (BUSY, reason),
        reason => (WARN, reason),
    }
}

pub fn sync_style(state: SyncState) -> Style {
    match state {
        SyncState::Synced => GOOD,
        SyncState::OutOfSync => WARN,
        SyncState::Unknown => DIM,
    }
}

pub fn health_style(state: HealthState) -> Style {
    match state {
        HealthState::Healthy => GOOD,
        HealthState::Suspended => PLAIN,
        HealthState::Progressing => BUSY,
        HealthState::Missing => WARN,
        HealthState::Degraded => BAD,
        HealthState::Unknown => DIM,
    }
}

/// `web is Synced and Healthy at 1a2b3c4d5e`.
pub fn sentence(row: &Row) -> String {
    let sync = paint(sync_style(row.sync), format!("{:?}", row.sync));
    let health = paint(health_style(row.health), format!("{:?}", row.health));
    let at = if row.revision.is_empty() { String::new() } else { format!(" at {}", safe(&short(&row.revision))) };
    format!("{} is {sync} and {health}{at}", title(row))
}

/// Its name, with its namespace unless that is the default.
pub fn title(row: &Row) -> String {
    if row.namespace == holdfast_api::HOME { row.name.clone() } else { format!("{}/{}", row.namespace, row.name) }
}

pub fn is_commit(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Each source's commit to ten digits, or its chart's version without the digest.
pub fn short(revision: &str) -> String {
    let parts = revision.split(',').map(|part| if is_commit(part) { &part[..10] } else { version(part) });
    parts.collect::<Vec<_>>().join(",")
}

pub fn version(revision: &str) -> &str {
    revision.split_once('@').map_or(revision, |(version, _)| version)
}

/// As kustomize writes a remote folder.
pub fn source(RowSource { repo_url, target_revision, path, chart }: &RowSource) -> String {
    let parts = [("//", path), ("/", chart), ("@", target_revision)].into_iter().filter(|(_, part)| !part.is_empty());
    parts.fold(repo_url.clone(), |text, (mark, part)| text + mark + part)
}

pub fn destination(row: &Row) -> String {
    let parts = [&*row.destination.cluster, &row.destination.namespace];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

/// The start of a message.
pub fn gist(message: &str) -> String {
    let line = message.lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(120)];
    if start.len() < message.len() { format!("{start}…") } else { start.to_owned() }
}
