//! `holdfast import`. It only reads what is Argo CD's.

mod apply;
mod files;
mod live;
mod report;

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use holdfast_argo::{Import, Note, Settings, Topic};
use kube::{
    Api, Client,
    api::DynamicObject,
    core::{ApiResource, GroupVersionKind},
};

use crate::{
    connection::Connection,
    key_value,
    output::{self, Format},
};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders with Argo CD's resources, or `-` for standard input [default: read them from the cluster].
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Import only this Application; repeat it for more.
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    app: Vec<String>,
    /// Import only this project's Applications; repeat it for more.
    #[arg(long, value_name = "NAME")]
    project: Vec<String>,
    /// Also import this repository Secret, which no Application names itself; repeat it for more.
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// The namespace for a project's Applications [default: project-PROJECT, if it is restricted].
    #[arg(long, value_name = "PROJECT=NAMESPACE", value_parser = key_value)]
    tenant: Vec<(String, String)>,
    /// The stages that a config management plugin runs. `discovered` stands for the one that has no name.
    #[arg(long, value_name = "NAME=STAGE,STAGE", value_parser = stages)]
    plugin: Vec<(String, Vec<String>)>,
    /// Where Argo CD is installed.
    #[arg(long, value_name = "NAMESPACE", default_value = "argocd")]
    argocd_namespace: String,
    /// Create the objects in the cluster, Secrets included, instead of printing them. None is overwritten.
    #[arg(long)]
    apply: bool,
    /// Print the Secrets too, with their values.
    #[arg(long, conflicts_with = "apply")]
    show_secrets: bool,
    /// Import the other Applications even if some cannot be.
    #[arg(long)]
    keep_going: bool,
    #[arg(short, long, value_enum, default_value_t = Format::Yaml, conflicts_with = "apply")]
    output: Format,
    #[command(flatten)]
    connection: Connection,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    let given = match args.paths.is_empty() {
        true => live::read(&args.connection.client().await?, &args.argocd_namespace).await?,
        false => files::read(&args.paths)?,
    };
    let settings = Settings {
        argocd_namespace: args.argocd_namespace,
        is_complete: args.paths.is_empty(),
        applications: args.app,
        projects: args.project,
        secrets: args.secret,
        tenants: args.tenant.into_iter().collect(),
        plugins: args.plugin.into_iter().collect(),
    };
    let Import { mut objects, mut notes } =
        holdfast_argo::import(&given.objects, &settings).map_err(|why| anyhow!(why))?;
    let mut failed: Vec<_> =
        notes.iter().filter(|note| note.topic == Topic::Failed).map(|note| &note.subject).collect();
    failed.dedup();
    let failed = failed.len();
    if failed > 0 && !args.keep_going {
        report::print(notes.iter().filter(|note| note.topic == Topic::Failed), &given.origins);
        bail!("nothing is imported. Mend what is listed, choose others with --app, or add --keep-going");
    }

    if args.apply {
        apply::create(&args.connection.client().await?, &objects).await?;
    } else {
        // What is printed is likely to be committed.
        if let Some(object) = objects.iter().find(|object| !args.show_secrets && has_password_in_url(object)) {
            let which = apply::describe(object);
            bail!(
                "{which} has a credential in its repoURL. Move it to a repository Secret, or pass --apply or --show-secrets"
            );
        }
        for secret in objects.extract_if(.., |object| object["kind"] == "Secret" && !args.show_secrets) {
            let text = "it is not printed; --apply creates it, and --show-secrets prints it".to_owned();
            notes.insert(Note { topic: Topic::ToDo, subject: apply::describe(&secret), text });
        }
        output::print(objects.iter().cloned().map(Into::into), args.output)?;
    }
    report::print(notes.iter(), &given.origins);
    report::next_step(objects.iter().filter(|object| object["kind"] == "Application").count(), args.apply);
    if failed > 0 {
        bail!("{failed} of the Applications could not be imported");
    }
    Ok(())
}

fn has_password_in_url(object: &serde_json::Value) -> bool {
    let sources = object["spec"]["sources"].as_array().into_iter().flatten().chain([&object["spec"]["source"]]);
    sources.filter_map(|source| source["repoURL"].as_str()).any(|url| holdfast_source::redact_url(url) != url)
}

fn stages(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, stages) = key_value(text)?;
    let stages: Vec<_> = stages.split(',').map(|stage| stage.trim().to_owned()).collect();
    if stages.iter().any(String::is_empty) {
        Err("write it like my-plugin=kustomize,vault")
    } else {
        Ok((name, stages))
    }
}

/// Of all namespaces if none is named.
fn api(client: &Client, api_version: &str, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
    let (group, version) = holdfast_manifest::split_api_version(api_version);
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
        None => Api::all_with(client.clone(), &resource),
    }
}

#[derive(Default)]
struct Given {
    objects: Vec<serde_json::Value>,
    /// Where the Applications that came from files are written, by name.
    origins: report::Origins,
}
