//! `holdfast why`. It reads the inventories if the user may, and otherwise tells what the statuses hold.

mod object;

use anyhow::anyhow;
use clap_complete::ArgValueCandidates;
use holdfast_api::{HOME, MAX_NOTES};
use holdfast_plan::Standing;
use holdfast_view::{ErrorKind, Row, id_of};
use kube::Client;

use self::object::{about_object, still_there};
use super::{approve::listing, describe, print, rows, target};
use crate::{
    completion,
    connection::Connection,
    style::{safe, safe_lines},
};

#[derive(clap::Args)]
pub struct Args {
    /// An Application; or an object, such as pvc/data.
    #[arg(value_name = "APP|KIND/NAME", add = ArgValueCandidates::new(completion::applications))]
    subject: String,
    /// The namespace of the Application [default: holdfast-system] or of the object [default: any].
    #[arg(short, long, value_parser = target::name)]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(Args { subject, namespace, connection }: Args) -> anyhow::Result<()> {
    let (client, spinner) = (connection.client().await?, print::spinner("reading the records"));
    // As `get -o name` prints it.
    let subject = subject.strip_prefix("application.holdfast.dev/").unwrap_or(&subject);
    let lines = match subject.split_once('/') {
        None => {
            let name =
                target::name(subject).map_err(|why| anyhow!("{why}; to ask about an object, write KIND/NAME"))?;
            about_application(&client, namespace.as_deref().unwrap_or(HOME), &name).await?
        }
        Some((kind, name)) => {
            let lines = about_object(&client, kind, namespace.as_deref(), name).await?;
            lines.iter().map(|line| safe_lines(line).into_owned()).collect()
        }
    };
    drop(spinner);
    print::lines(&lines).map(drop)
}

async fn about_application(client: &Client, namespace: &str, name: &str) -> anyhow::Result<Vec<String>> {
    let application = holdfast_view::application(client, namespace, name).await?;
    let row = Row::of(&application);
    let plural = if row.objects == 1 { "" } else { "s" };
    let mut lines = vec![format!("{}, and has {} object{plural} in its render.", rows::sentence(&row), row.objects)];
    lines.extend(describe::state(&application, &row));
    let held = holdfast_view::held(client, &application).await;
    if let Some(held) = &held {
        lines.extend(listing(held));
        lines.push(format!("To go ahead: {}", safe(&held.hold.approve)));
    }

    // The inventory has every object that is on its way out. The status has the first few, and those that differ.
    let status = application.status.unwrap_or_default();
    let mut notes: std::collections::BTreeMap<_, _> =
        status.out_of_sync.iter().chain(&status.kept).map(|note| (id_of(note), note.message.clone())).collect();
    held.iter().flat_map(|held| &held.hold.objects).for_each(|note| drop(notes.remove(&id_of(note))));
    let mut remarks = Vec::new();
    match holdfast_view::inventory(client, &row.uid).await {
        Ok(inventory) => {
            for (id, _, departure) in inventory.departures().filter(|(.., it)| it.standing != Standing::Held) {
                notes.insert(id.clone(), format!("not deleted yet: {}", still_there(&departure.note)));
            }
        }
        Err(error) if error.kind != ErrorKind::Forbidden => remarks.push(error.message),
        Err(_) => {}
    }
    if status.out_of_sync.len().max(status.kept.len()) >= MAX_NOTES {
        remarks.push(format!("More objects may differ: the status lists {MAX_NOTES} at most."));
    }
    let notes = notes.into_iter().map(|(id, note)| format!("{id}: {note}"));
    lines.extend(notes.chain(remarks).map(|line| safe(&line).into_owned()));
    Ok(lines)
}
