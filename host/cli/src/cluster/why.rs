//! `holdfast why`: whose an object is, and why it was or was not deleted. It reads the inventories.

use anyhow::{Context, bail};
use holdfast_api::{Application, HOME, command_name};
use holdfast_objects::ObjectId;
use holdfast_plan::{Entry, Inventory, Keep, Standing};
use holdfast_sync::{INVENTORY_LABEL, decode_inventory};
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client, ResourceExt, api::ListParams, core::PartialObjectMeta};

use super::{Connection, plain};

#[derive(clap::Args)]
pub struct Args {
    /// An object, such as pvc/data; or an Application, to list all that it holds or keeps.
    #[arg(value_name = "KIND/NAME|APP")]
    subject: String,
    /// The object's namespace [default: any].
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let client = args.connection.client().await?;
    let inventories = inventories(&client).await?;
    let Some((kind, name)) = args.subject.split_once('/') else {
        let wanted = command_name(args.namespace.as_deref().unwrap_or(HOME), &args.subject);
        let (app, inventory) = inventories.iter().find(|(app, _)| *app == wanted).with_context(|| {
            format!("there is no inventory of an Application {}; to ask about an object, write KIND/NAME", args.subject)
        })?;
        explain_application(app, inventory);
        return Ok(());
    };
    let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
    let kinds = kinds_called(&client, &kind.to_lowercase()).await?;
    let is_meant = |id: &ObjectId| {
        id.name == name
            && (id.kind.eq_ignore_ascii_case(kind) || kinds.iter().any(|known| *known == id.kind))
            && group.is_none_or(|group| group == id.group)
            && args.namespace.as_ref().is_none_or(|namespace| id.namespace.is_empty() || id.namespace == *namespace)
    };

    let mut lines = Vec::new();
    for (app, inventory) in &inventories {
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
    if lines.is_empty() {
        let older = "Older deletions, and those of a finished cascade, are in the controller's log";
        bail!("no Application has a record of {}, so Holdfast will not delete it. {older}.", args.subject);
    }
    println!("{}", lines.join("\n"));
    Ok(())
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

fn still_there(note: &str) -> &str {
    if note.is_empty() { "pruning is off, or the sync has not got that far" } else { note }
}

fn explain_application(app: &str, inventory: &Inventory) {
    println!("Application {app} has {} objects.", inventory.entries.len());
    if let Some(hold) = &inventory.hold {
        println!("Hold {} since {} ({}):", hold.id, holdfast_sync::timestamp(hold.since), hold.rules.join(", "));
        hold.reasons.iter().for_each(|reason| println!("  {reason}"));
        println!("It holds:");
        inventory.held().for_each(|(id, why)| println!("  {id}: {why}"));
        println!("To go ahead: {}", hold.approve_command(app));
    }
    for (id, _, departure) in inventory.departures().filter(|(.., departure)| departure.standing != Standing::Held) {
        println!("{id} is not deleted yet: {}.", still_there(&departure.note));
    }
}

async fn inventories(client: &Client) -> anyhow::Result<Vec<(String, std::sync::Arc<Inventory>)>> {
    let (applications, secrets) =
        (Api::<PartialObjectMeta<Application>>::all(client.clone()), Api::<Secret>::namespaced(client.clone(), HOME));
    let (all, labelled) = (ListParams::default(), ListParams::default().labels(INVENTORY_LABEL));
    let (applications, secrets) = tokio::try_join!(applications.list(&all), secrets.list(&labelled)).map_err(plain)?;
    let names = applications.iter().filter_map(|application| {
        Some((command_name(&application.namespace()?, &application.name_any()), application.uid()?))
    });
    let secrets: Vec<_> = secrets.iter().map(|secret| serde_json::json!(secret)).collect();
    let mut inventories = Vec::new();
    for (name, uid) in names {
        // One that cannot be read must not hide the others.
        match decode_inventory(&uid, &secrets) {
            Ok(loaded) if loaded.damaged => {
                eprintln!("holdfast: {name}: the inventory is damaged, so nothing is deleted")
            }
            Ok(loaded) => inventories.push((name, loaded.inventory)),
            Err(error) => eprintln!("holdfast: {name}: {error}"),
        }
    }
    Ok(inventories)
}

/// The kinds that have this plural or short name.
async fn kinds_called(client: &Client, name: &str) -> anyhow::Result<Vec<String>> {
    let (core, groups) =
        tokio::try_join!(client.list_core_api_versions_aggregated(), client.list_api_groups_aggregated())
            .map_err(plain)?;
    let resources = core
        .items
        .into_iter()
        .chain(groups.items)
        .flat_map(|group| group.versions)
        .flat_map(|version| version.resources);
    let called = resources.filter(|resource| {
        resource.resource.as_deref() == Some(name) || resource.short_names.iter().any(|short| short == name)
    });
    Ok(called.filter_map(|resource| resource.response_kind?.kind).collect())
}
