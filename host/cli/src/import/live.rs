//! Reads Argo CD's resources from a cluster.

use anyhow::{Context, bail};
use holdfast_api::ARGO_SECRET_TYPE_LABEL;
use kube::{Client, api::ListParams};
use serde_json::{Value, json};

use super::{Given, api};
use crate::connection::plain;

const ARGO: &str = "argoproj.io/v1alpha1";
const PAGE: u32 = 500;

pub async fn read(client: &Client, namespace: &str) -> anyhow::Result<Given> {
    let is = |code: u16, error: &kube::Error| matches!(error, kube::Error::Api(status) if status.code == code);
    let mut objects = Vec::new();
    for (api_version, kind, is_anywhere) in [
        (ARGO, "Application", true),
        (ARGO, "ApplicationSet", true),
        ("argocd-image-updater.argoproj.io/v1alpha1", "ImageUpdater", true),
        (ARGO, "AppProject", false),
        ("v1", "ConfigMap", false),
        ("v1", "Secret", false),
    ] {
        let mut found = list(client, api_version, kind, Some(namespace).filter(|_| !is_anywhere)).await;
        if is_anywhere && found.as_ref().is_err_and(|error| is(403, error)) {
            found = list(client, api_version, kind, Some(namespace)).await;
            let place = if found.is_ok() { "outside Argo CD's namespace" } else { "at all" };
            eprintln!("holdfast: warning: you may not list {kind}s {place}");
        }
        let is_optional = is_anywhere && kind != "Application";
        match found {
            Ok(found) => objects.extend(found),
            Err(error) if is_optional && (is(403, &error) || is(404, &error)) => {}
            Err(error) if is(404, &error) => bail!("this cluster has no Argo CD; choose a --context, or name files"),
            Err(error) => return Err(plain(error)).with_context(|| format!("cannot list Argo CD's {kind}s")),
        }
    }
    if !objects.iter().any(|object| object["kind"] == "AppProject") {
        bail!("there is no AppProject in {namespace}; say where Argo CD is installed with --argocd-namespace");
    }
    Ok(Given { objects, ..Given::default() })
}

async fn list(client: &Client, api_version: &str, kind: &str, namespace: Option<&str>) -> kube::Result<Vec<Value>> {
    let (api, mut objects) = (api(client, api_version, kind, namespace), Vec::new());
    let mut params = ListParams::default().limit(PAGE);
    params.label_selector = (kind == "Secret").then(|| ARGO_SECRET_TYPE_LABEL.to_owned());
    loop {
        let page = api.list(&params).await?;
        for mut object in page.items.into_iter().map(|object| json!(object)) {
            // The items of a list may lack their type, and a status is large and of no use.
            (object["apiVersion"], object["kind"], object["status"]) = (api_version.into(), kind.into(), Value::Null);
            objects.push(object);
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(objects);
        }
    }
}
