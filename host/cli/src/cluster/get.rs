//! `holdfast get`.

use std::collections::HashMap;

use anyhow::ensure;
use futures::{StreamExt, stream::BoxStream};
use holdfast_view::{Change, Error, ErrorKind, Row, Selection};
use kube::{Client, ResourceExt};
use serde_json::json;

use super::{describe, print, rows::Columns, table::Table, target::Filter};
use crate::{output::Format, style};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Output>,
    /// After the list, print each Application again when it changes.
    #[arg(short, long)]
    watch: bool,
    /// Print only the tree of one Application's objects, which -o json and -o yaml then apply to.
    #[arg(long, conflicts_with = "watch")]
    objects: bool,
    /// Add a column with the labels.
    #[arg(long)]
    show_labels: bool,
    /// Leave out the table's first line.
    #[arg(long)]
    no_headers: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Output {
    /// The table, with sources, destinations and messages.
    Wide,
    /// Names alone.
    Name,
    /// The resources themselves.
    Json,
    /// The resources themselves.
    Yaml,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let is_one = args.filter.names.len() == 1;
    let format = match args.output {
        Some(Output::Json) => Some(Format::Json),
        Some(Output::Yaml) => Some(Format::Yaml),
        _ => None,
    };
    ensure!(!args.objects || is_one, "--objects is about one Application; name it");
    ensure!(!args.objects || args.output.is_none() || format.is_some(), "--objects takes -o json or -o yaml");
    let client = args.filter.place.connection.client().await?;
    let wants_table = args.watch || args.output.is_some() || args.show_labels || args.no_headers;
    if is_one && (args.objects || !wants_table) {
        return describe::run(&client, &args.filter.place.namespace, &args.filter.names[0], args.objects, format).await;
    }
    if !args.filter.names.is_empty() && (args.watch || format.is_some()) {
        // A list would pass over a misspelt name in silence.
        args.filter.rows(&client).await?;
    }
    match format {
        Some(format) if args.watch => watch_resources(&client, &args.filter, format).await,
        Some(format) => list_resources(&client, &args.filter, format).await,
        None if args.watch => watch_rows(&client, &args).await,
        None => list_rows(&client, &args).await,
    }
}

struct Listing<'a> {
    args: &'a Args,
    table: Table,
    needs_header: bool,
}

impl<'a> Listing<'a> {
    fn new(args: &'a Args) -> Self {
        Self { args, table: Table::default(), needs_header: !args.no_headers }
    }

    fn columns(&self) -> Columns {
        let Args { filter, output, show_labels, .. } = self.args;
        Columns { namespace: filter.all_namespaces, wide: *output == Some(Output::Wide), labels: *show_labels }
    }

    fn print(&mut self, rows: &[Row]) -> anyhow::Result<bool> {
        if self.args.output == Some(Output::Name) {
            return print::lines(&Vec::from_iter(
                rows.iter().map(|row| format!("application.holdfast.dev/{}", row.name)),
            ));
        }
        let columns = self.columns();
        let header = (!rows.is_empty() && std::mem::take(&mut self.needs_header)).then(|| columns.header());
        let cells: Vec<_> = header.into_iter().chain(rows.iter().map(|row| columns.cells(row))).collect();
        print::lines(&self.table.lines(&cells))
    }
}

async fn list_rows(client: &Client, args: &Args) -> anyhow::Result<()> {
    let spinner = print::spinner("listing");
    // Names are for scripts, which must not miss an Application that was made a moment ago.
    let rows = match args.filter.names.is_empty() && args.output != Some(Output::Name) {
        true => holdfast_view::list(client, &Selection { may_lag: true, ..args.filter.selection() }).await?,
        false => args.filter.rows(client).await?,
    };
    drop(spinner);
    if rows.is_empty() {
        eprintln!("holdfast: {}", style::safe(&args.filter.none_found()));
    }
    Listing::new(args).print(&rows).map(drop)
}

async fn watch_rows(client: &Client, args: &Args) -> anyhow::Result<()> {
    let (mut listing, mut shown) = (Listing::new(args), HashMap::<String, Row>::new());
    let columns = listing.columns();
    let gone = |row: Row| Row { reason: "Gone".to_owned(), ready: false, stale: false, hold: None, ..row };
    each_change(holdfast_view::watch(client, &args.filter.selection()), |change| {
        let (mut rows, left) = match change {
            Change::All(rows) => {
                let uids: std::collections::HashSet<_> = rows.iter().map(|row| &row.uid).collect();
                let left = shown.extract_if(|uid, _| !uids.contains(uid)).map(|(_, row)| row).collect();
                (rows, left)
            }
            Change::Changed(row) => (vec![row], Vec::new()),
            Change::Gone(row) => (Vec::new(), Vec::from_iter(shown.remove(&row.uid))),
        };
        rows.retain(|row| {
            args.filter.has(&row.name)
                && shown
                    .insert(row.uid.clone(), row.clone())
                    .is_none_or(|earlier| columns.cells(&earlier) != columns.cells(row))
        });
        listing.print(&Vec::from_iter(left.into_iter().map(gone).chain(rows)))
    })
    .await
}

async fn list_resources(client: &Client, filter: &Filter, format: Format) -> anyhow::Result<()> {
    let mut items = holdfast_view::list_whole(client, &filter.selection()).await?;
    items.retain(|item| filter.has(&item.name_any()));
    let document = match &items[..] {
        [only] if filter.names.len() == 1 => json!(only),
        _ => json!({"apiVersion": "v1", "kind": "List", "items": items}),
    };
    print::document(document, format).map(drop)
}

async fn watch_resources(client: &Client, filter: &Filter, format: Format) -> anyhow::Result<()> {
    each_change(holdfast_view::watch_whole(client, &filter.selection()), |change| {
        let items = match change {
            Change::All(items) => items,
            Change::Changed(item) | Change::Gone(item) => vec![item],
        };
        let mut is_read = true;
        for item in items.iter().filter(|item| filter.has(&item.name_any())) {
            if let Format::Yaml = format {
                print::lines(&["---".to_owned()])?;
            }
            is_read = print::document(json!(item), format)?;
        }
        Ok(is_read)
    })
    .await
}

/// Until nobody reads the output. A cluster that has answered once is waited for when it goes away.
async fn each_change<T>(
    mut changes: BoxStream<'_, Result<Change<T>, Error>>,
    mut show: impl FnMut(Change<T>) -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let (mut has_answered, mut is_read) = (false, true);
    while is_read && let Some(change) = changes.next().await {
        match change {
            Ok(change) => (has_answered, is_read) = (true, show(change)?),
            Err(error) if has_answered && error.kind == ErrorKind::Unavailable => {
                eprintln!("holdfast: trying again: {}", style::safe(&error.message));
            }
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
