//! Whose an object is, and why it was or was not deleted.

use std::sync::Arc;

use anyhow::bail;
use holdfast_api::{ApplicationStatus, HOME, command_name};
use holdfast_objects::ObjectId;
use holdfast_plan::{Entry, Inventory, Keep, Standing};
use holdfast_view::{Error, ErrorKind, Kinds, Selection, id_of};
use kube::{Client, ResourceExt};
use serde::Deserialize;

pub async fn about_object(
    client: &Client,
    called: &str,
    namespace: Option<&str>,
    name: &str,
) -> anyhow::Result<Vec<String>> {
    let (kind, group) = called.split_once('.').map_or((called, None), |(kind, group)| (kind, Some(group)));
    let kinds = Kinds::discover(client).await?;
    let is_meant = |id: &ObjectId| {
        id.name == name
            && kinds.is_called(&id.kind, kind)
            && group.is_none_or(|group| group == id.group)
            && namespace.is_none_or(|namespace| id.namespace.is_empty() || id.namespace == namespace)
    };
    let (lines, otherwise) = match inventories(client).await {
        Ok(inventories) => (
            from_inventories(&inventories, is_meant),
            format!(
                "no Application has a record of {called}/{name}, so Holdfast will not delete it. \
                 Older deletions, and those of a finished cascade, are in the controller's log."
            ),
        ),
        Err(error) if matches!(error.kind, ErrorKind::Forbidden | ErrorKind::NotFound) => (
            from_statuses(client, namespace, is_meant).await?,
            format!(
                "no status that you can read lists {called}/{name} as held, kept or out of sync. For its full record you \
                 must be able to list Secrets in {HOME} and all Applications; otherwise look for it with `holdfast get APP`."
            ),
        ),
        Err(error) => return Err(error.into()),
    };
    if lines.is_empty() {
        bail!(otherwise);
    }
    Ok(lines)
}

async fn from_statuses(
    client: &Client,
    namespace: Option<&str>,
    is_meant: impl Fn(&ObjectId) -> bool,
) -> Result<Vec<String>, Error> {
    // A tenant's Applications are most likely beside their objects.
    let mut applications = holdfast_view::list_whole(client, &Selection::default()).await;
    for namespace in namespace.into_iter().chain([HOME]) {
        if applications.is_err() {
            let selection = Selection { namespace: Some(namespace.to_owned()), ..<_>::default() };
            applications = holdfast_view::list_whole(client, &selection).await;
        }
    }
    let mut lines = Vec::new();
    for application in applications? {
        let app = command_name(&application.namespace().unwrap_or_default(), &application.name_any());
        let status = ApplicationStatus::deserialize(&application.data["status"]).unwrap_or_default();
        let held = status.hold.iter().flat_map(|hold| {
            hold.objects.iter().map(|note| {
                (note, format!("Not deleted without an approval: {}.\n  To go ahead: {}", note.message, hold.approve))
            })
        });
        let kept = status.kept.iter().map(|note| (note, format!("Kept: {}.", note.message)));
        let differing = status.out_of_sync.iter().map(|note| (note, format!("Out of sync: {}.", note.message)));
        let mut meant: Vec<_> = held.chain(kept).chain(differing).filter(|(note, _)| is_meant(&id_of(note))).collect();
        meant.dedup_by_key(|(note, _)| id_of(note));
        lines.extend(
            meant.iter().map(|(note, why)| format!("{} is in the status of Application {app}.\n  {why}", id_of(note))),
        );
    }
    Ok(lines)
}

fn from_inventories(inventories: &[(String, Arc<Inventory>)], is_meant: impl Fn(&ObjectId) -> bool) -> Vec<String> {
    let mut lines = Vec::new();
    for (app, inventory) in inventories {
        for farewell in inventory.farewells.iter().filter(|farewell| is_meant(&farewell.id)) {
            lines.push(format!(
                "{} belonged to Application {app}.\n  {}: {}",
                farewell.id,
                holdfast_sync::timestamp(farewell.at),
                farewell.why
            ));
        }
        for (id, entry) in inventory.entries.iter().filter(|(id, _)| is_meant(id)) {
            lines.push(format!(
                "{id} belongs to Application {app}.\n  {}",
                describe(app, inventory, entry).join("\n  ")
            ));
        }
        for id in inventory.contested.iter().filter(|id| is_meant(id)) {
            lines.push(format!("{id} is also rendered by Application {app}, which leaves it to its holder."));
        }
    }
    lines
}

fn describe(app: &str, inventory: &Inventory, entry: &Entry) -> Vec<String> {
    let mut facts = vec![match (&entry.uid, entry.adopted) {
        (None, _) => "It is about to be written.".to_owned(),
        (Some(uid), true) => format!("It existed before Holdfast adopted it (UID {uid}), so a cascade leaves it."),
        (Some(uid), false) => format!("Holdfast created it (UID {uid})."),
    }];
    let Some(departure) = &entry.departure else {
        facts.push("It is rendered, so it is not deleted.".to_owned());
        facts.extend(
            (entry.on_prune == Keep::Always).then(|| "It is marked to be kept if it leaves the render.".to_owned()),
        );
        return facts;
    };
    facts.push(format!("Since {}: {}.", holdfast_sync::timestamp(departure.since), departure.explain()));
    facts.push(match (&inventory.hold, departure.standing) {
        (Some(hold), Standing::Held) => {
            format!("Not deleted without an approval: {}.\n  {}", departure.note, hold.explain(app, inventory))
        }
        _ => format!("Not deleted yet: {}.", still_there(&departure.note)),
    });
    facts
}

pub fn still_there(note: &str) -> &str {
    if note.is_empty() { "pruning is off, or the sync has not got that far" } else { note }
}

async fn inventories(client: &Client) -> Result<Vec<(String, Arc<Inventory>)>, Error> {
    let mut inventories = Vec::new();
    for (name, inventory) in holdfast_view::inventories(client).await? {
        // One that cannot be read must not hide the others.
        match inventory {
            Ok(inventory) => inventories.push((name, inventory)),
            Err(error) => eprintln!("holdfast: {name}: {error}"),
        }
    }
    Ok(inventories)
}
