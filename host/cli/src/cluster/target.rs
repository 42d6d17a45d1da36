//! Which Applications a command is about.

use anyhow::ensure;
use clap_complete::ArgValueCandidates;
use futures::future::try_join_all;
use holdfast_api::{Application, HOME};
use holdfast_view::{Row, Selection};
use kube::Client;

use crate::completion;
use crate::connection::Connection;

/// One Application.
#[derive(clap::Args)]
pub struct App {
    /// The Application's name.
    #[arg(value_name = "APP", value_parser = app_name, add = ArgValueCandidates::new(completion::applications))]
    pub name: String,
    #[command(flatten)]
    pub place: Place,
}

#[derive(clap::Args)]
pub struct Place {
    /// The namespace that the Application itself is in.
    #[arg(short, long, default_value = HOME, value_parser = name, add = ArgValueCandidates::new(completion::namespaces))]
    pub namespace: String,
    #[command(flatten)]
    pub connection: Connection,
}

/// Applications by name or by label.
#[derive(clap::Args)]
pub struct Filter {
    /// The Applications' names.
    #[arg(value_name = "APP", value_parser = app_name, add = ArgValueCandidates::new(completion::applications))]
    pub names: Vec<String>,
    /// Instead of names, a label selector, such as team=shop,env!=dev.
    #[arg(short = 'l', long, conflicts_with = "names", value_parser = selector)]
    pub selector: Option<String>,
    /// Look in every namespace.
    #[arg(short = 'A', long, conflicts_with = "names")]
    pub all_namespaces: bool,
    #[command(flatten)]
    pub place: Place,
}

/// At least one Application. All of them must be asked for in so many words.
#[derive(clap::Args)]
pub struct Apps {
    #[command(flatten)]
    pub filter: Filter,
    /// Every Application in the namespace.
    #[arg(long, conflicts_with_all = ["names", "selector"])]
    all: bool,
}

impl App {
    pub async fn get(&self) -> anyhow::Result<(Client, Application)> {
        let client = self.place.connection.client().await?;
        let application = holdfast_view::application(&client, &self.place.namespace, &self.name).await?;
        Ok((client, application))
    }
}

impl From<App> for Apps {
    fn from(App { name, place }: App) -> Self {
        Self { filter: Filter { names: vec![name], selector: None, all_namespaces: false, place }, all: false }
    }
}

impl Filter {
    /// With several names it selects more than those, which [`Filter::has`] then tells apart.
    pub fn selection(&self) -> Selection {
        Selection {
            namespace: (!self.all_namespaces).then(|| self.place.namespace.clone()),
            labels: self.selector.clone(),
            name: self.names.first().filter(|_| self.names.len() == 1).cloned(),
            may_lag: false,
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|it| it == name)
    }

    /// Each name must exist.
    pub async fn rows(&self, client: &Client) -> anyhow::Result<Vec<Row>> {
        if self.names.is_empty() {
            return Ok(holdfast_view::list(client, &self.selection()).await?);
        }
        let names = std::collections::BTreeSet::from_iter(&self.names);
        Ok(try_join_all(names.into_iter().map(|name| holdfast_view::row(client, &self.place.namespace, name))).await?)
    }

    pub fn none_found(&self) -> String {
        let matching = self.selector.as_ref().map(|selector| format!(" that matches {selector}")).unwrap_or_default();
        match (self.all_namespaces, &self.selector) {
            (false, _) => format!(
                "there is no Application{matching} in {}. Try -n NAMESPACE, or -A for all",
                self.place.namespace
            ),
            (true, Some(_)) => {
                format!("there is no Application{matching}. `holdfast get -A --show-labels` lists their labels")
            }
            (true, None) => "there is no Application yet. `kubectl explain hfapp.spec` describes one".to_owned(),
        }
    }
}

impl Apps {
    pub async fn find(&self) -> anyhow::Result<(Client, Vec<Row>)> {
        let Self { filter, all } = self;
        ensure!(
            *all || filter.selector.is_some() || !filter.names.is_empty(),
            "name an Application, or pass -l SELECTOR or --all"
        );
        let client = filter.place.connection.client().await?;
        let rows = filter.rows(&client).await?;
        ensure!(!rows.is_empty(), filter.none_found());
        Ok((client, rows))
    }
}

/// Also takes what `-o name` prints, and kubectl's other spellings.
pub fn app_name(text: &str) -> Result<String, &'static str> {
    match text.split_once('/') {
        Some(("application.holdfast.dev" | "application" | "hfapp", rest)) => name(rest),
        Some(_) => Err("give the name alone, and the namespace with -n"),
        None => name(text),
    }
}

pub fn name(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_name = text.starts_with(is_plain) && text.chars().all(|c| is_plain(c) || c == '-' || c == '.');
    is_name.then(|| text.to_owned()).ok_or("a name is made of lower-case letters, digits, - and .")
}

/// An empty one selects everything, and is more likely a variable that was not set.
fn selector(text: &str) -> Result<String, &'static str> {
    (!text.trim().is_empty()).then(|| text.to_owned()).ok_or("it is empty; write it like team=shop")
}
