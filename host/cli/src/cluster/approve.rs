//! `holdfast approve`.

use anyhow::{Context, bail};
use holdfast_api::command_name;
use holdfast_view::{Approved, Held, id_of};

use super::{print, target::App};
use crate::style::safe;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    app: App,
    /// The hold's id. It stands for exactly the objects that the hold lists. Without it, they are only shown.
    #[arg(long)]
    id: Option<String>,
}

pub async fn run(Args { app, id }: Args) -> anyhow::Result<()> {
    let (client, application) = app.get().await?;
    let (name, in_commands) = (&app.name, command_name(&app.place.namespace, &app.name));
    let held = holdfast_view::held(&client, &application).await;
    let held = held.with_context(|| {
        format!("{name} has no hold, so there is nothing to approve. See `holdfast get {in_commands}`")
    })?;
    let Some(id) = id else {
        print::lines(&listing(&held))?;
        bail!("nothing was approved. To delete these, run `holdfast approve {in_commands} --id {}`", held.hold.id);
    };
    let mut lines = match holdfast_view::approve(&client, &application, &id).await? {
        Approved::Already => vec![format!("hold {} of {name} is already approved", safe(&id))],
        Approved::Now => [vec![format!("approved the hold of {name}")], listing(&held)].concat(),
    };
    lines.extend(application.spec.suspend.then(|| format!("It takes effect after `holdfast resume {in_commands}`.")));
    print::lines(&lines).map(drop)
}

pub fn listing(Held { hold, unlisted }: &Held) -> Vec<String> {
    let title = format!("Hold {} since {} ({}) holds:", hold.id, hold.since.0, hold.rules.join(", "));
    let more =
        format!("  and {unlisted} more, which only those who may list Secrets in {} can see", holdfast_api::HOME);
    let objects = hold.objects.iter().map(|note| format!("  {}: {}", id_of(note), note.message));
    [title]
        .into_iter()
        .chain(objects)
        .chain((*unlisted > 0).then_some(more))
        .map(|line| safe(&line).into_owned())
        .collect()
}
