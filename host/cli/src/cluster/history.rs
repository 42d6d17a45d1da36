//! `holdfast history`.

use super::{
    print,
    table::{Table, header, plain},
    target::App,
};
use crate::output::Format;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    app: App,
    #[arg(short, long, value_name = "FORMAT", hide_possible_values = true, help = "json or yaml")]
    output: Option<Format>,
}

pub async fn run(Args { app, output }: Args) -> anyhow::Result<()> {
    let history = app.get().await?.1.status.unwrap_or_default().history;
    if let Some(format) = output {
        return print::document(serde_json::json!(history), format).map(drop);
    }
    if history.is_empty() {
        let name = holdfast_api::command_name(&app.place.namespace, &app.name);
        eprintln!("holdfast: {} has finished no sync. `holdfast why {name}` says why", app.name);
        return Ok(());
    }
    let mut cells = vec![header(&["ID", "DEPLOYED", "REVISION"])];
    cells.extend(
        history.into_iter().map(|it| [it.id.to_string(), it.deployed_at.0.to_string(), it.revision].map(plain).into()),
    );
    print::lines(&Table::default().lines(&cells)).map(drop)
}
