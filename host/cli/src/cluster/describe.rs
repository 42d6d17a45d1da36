//! `holdfast get APP`: its state, and the tree of its objects.

use holdfast_api::{Application, HealthState};
use holdfast_view::{Mark, Node, Presence, Row, Tree};
use kube::Client;

use super::{
    print, rows,
    table::{Cell, Table, age, cell, header, plain},
};
use crate::{
    output::Format,
    style::{BAD, BOLD, DIM, GOOD, PLAIN, WARN, paint, safe},
};

pub async fn run(
    client: &Client,
    namespace: &str,
    name: &str,
    only_objects: bool,
    format: Option<Format>,
) -> anyhow::Result<()> {
    let spinner = print::spinner("reading its objects");
    let application = holdfast_view::application(client, namespace, name).await?;
    let tree = holdfast_view::tree(client, &application).await?;
    drop(spinner);
    if let Some(format) = format {
        return print::document(serde_json::json!(tree), format).map(drop);
    }
    let row = Row::of(&application);
    let summary = (!only_objects).then(|| [facts(&row), state(&application, &row)]);
    let parts = summary.into_iter().flatten().chain([objects(&tree, &row), gaps(&tree)]);
    let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
    print::lines(&parts.join(&String::new())).map(drop)
}

fn facts(row: &Row) -> Vec<String> {
    let mut facts = Vec::from_iter(row.sources.iter().map(|source| ("Source", rows::source(source))));
    facts.extend([
        ("Revision", row.revision.clone()),
        ("Destination", rows::destination(row)),
        ("Syncs", if row.automated { "automatically" } else { "on `holdfast sync`" }.to_owned()),
    ]);
    let facts: Vec<_> = facts.into_iter().map(|(name, value)| vec![cell(DIM, name), plain(value)]).collect();
    [vec![rows::sentence(row)], Table::default().lines(&facts)].concat()
}

/// What stands between it and Ready, and each other condition that has something to say.
pub fn state(application: &Application, row: &Row) -> Vec<String> {
    let mut lines = Vec::new();
    let mut tell = |style, reason: &str, message: &str| {
        lines.push(paint(style, format!("{reason}:")));
        lines.extend(print::indented(message));
    };
    if row.stale {
        tell(
            WARN,
            "Pending",
            "The controller has not yet reported on the latest spec. If this lasts, check that it is running.",
        );
    }
    for condition in application.status.iter().flat_map(|status| &status.conditions) {
        let style = match condition.type_.as_str() {
            _ if condition.message.is_empty() => continue,
            "Ready" => rows::reason(row).0,
            _ if condition.message == row.message => continue,
            _ => WARN,
        };
        tell(style, &condition.reason, &condition.message);
    }
    lines
}

fn objects(tree: &Tree, row: &Row) -> Vec<String> {
    if tree.objects.is_empty() {
        return Vec::from_iter(tree.gaps.is_empty().then(|| "It has no objects.".to_owned()));
    }
    // No mark means no difference only if there was a comparison, and all of its findings are in the status.
    let unmarked =
        if row.sync == holdfast_api::SyncState::Unknown || row.stale || tree.has_more_marks { "" } else { "Synced" };
    let mut cells = vec![header(&["NAMESPACE", "OBJECT", "STATE", "HEALTH", "AGE", "MESSAGE"])];
    tree.objects.iter().for_each(|node| branch(node, unmarked, "", "", &mut cells));
    Table::default().lines(&cells)
}

/// `twig` is drawn before the node's own name, and `stem` before its children's twigs.
fn branch(node: &Node, unmarked: &str, twig: &str, stem: &str, cells: &mut Vec<Vec<Cell>>) {
    let state = match node.mark {
        Some(Mark::Held) => cell(BAD, "Held"),
        Some(Mark::OutOfSync) => cell(WARN, "OutOfSync"),
        Some(Mark::Kept) => cell(PLAIN, "Kept"),
        None if node.hook => cell(PLAIN, "Hook"),
        None => cell(GOOD, unmarked),
    };
    let health = node.health.or((node.presence == Presence::Unseen).then_some(HealthState::Unknown));
    let messages: Vec<_> = [&*node.note, &node.health_message].into_iter().filter(|it| !it.is_empty()).collect();
    let mut line = vec![
        plain(&node.namespace),
        cell(if twig.is_empty() { BOLD } else { PLAIN }, format!("{twig}{}/{}", node.kind, node.name)),
        state,
        health.map_or(plain(""), |health| cell(rows::health_style(health), format!("{health:?}"))),
        plain(age(node.created.as_ref())),
    ];
    line.extend((!messages.is_empty()).then(|| plain(messages.join("; "))));
    cells.push(line);
    for (index, child) in node.children.iter().enumerate() {
        let (twig, below) = if index + 1 == node.children.len() { ("└─", "  ") } else { ("├─", "│ ") };
        branch(child, "", &format!("{stem}{twig}"), &format!("{stem}{below}"), cells);
    }
}

fn gaps(tree: &Tree) -> Vec<String> {
    tree.gaps.iter().map(|gap| format!("{} {}", paint(WARN, "Note:"), safe(gap))).collect()
}
