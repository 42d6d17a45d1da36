//! Creates the imported objects. What an earlier import made stays as it is, since it may be in use by now.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use holdfast_api::{HOME, SHARED_WITH_ANNOTATION};
use holdfast_argo::IMPORTED_FROM_ANNOTATION;
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams, Patch, PatchParams, PostParams},
};
use serde_json::{Value, json};

use crate::{connection::plain, output::say, style};

const MANAGER: &str = "holdfast-import";
const AT_ONCE: usize = 16;

pub fn describe(object: &Value) -> String {
    let [kind, namespace, name] =
        ["/kind", "/metadata/namespace", "/metadata/name"].map(|field| text(object, field).unwrap_or_default());
    format!("{kind} {}", format!("{namespace}/{name}").trim_start_matches('/'))
}

pub async fn create(client: &Client, objects: &[Value]) -> anyhow::Result<()> {
    let applications = super::api(client, "holdfast.dev/v1alpha1", "Application", Some(HOME));
    match applications.list_metadata(&ListParams::default().limit(1)).await {
        Err(kube::Error::Api(status)) if status.code == 404 => bail!("run `holdfast install` first"),
        Err(kube::Error::Api(status)) if status.code == 403 => {}
        other => drop(other.map_err(plain)?),
    }
    let find = async |object| {
        let found = api(client, object).get_opt(text(object, "/metadata/name").unwrap_or_default()).await;
        found.map_err(plain).with_context(|| format!("cannot read {}", describe(object)))
    };
    let existing: Vec<_> = stream::iter(objects).map(find).buffered(AT_ONCE).try_collect().await?;

    let is_anothers = |(object, live): &(&Value, &Option<DynamicObject>)| {
        let origin = object["metadata"]["annotations"][IMPORTED_FROM_ANNOTATION].as_str();
        let origin_of = |live: &DynamicObject| live.annotations().get(IMPORTED_FROM_ANNOTATION).cloned();
        origin.is_some() && live.as_ref().is_some_and(|live| origin_of(live).as_deref() != origin)
    };
    let taken: Vec<_> = objects.iter().zip(&existing).filter(is_anothers).map(|(object, _)| describe(object)).collect();
    ensure!(
        taken.is_empty(),
        "nothing is imported, since these names are taken: {}. Remove those objects, or choose others with --app",
        taken.join(", ")
    );

    for (object, live) in objects.iter().zip(existing) {
        let done = write(&api(client, object), object, live).await;
        let done = done.with_context(|| format!("cannot write {}; mend that and run this again", describe(object)))?;
        say(format!("{} {done}", style::safe(&describe(object))))?;
    }
    Ok(())
}

async fn write(api: &Api<DynamicObject>, object: &Value, live: Option<DynamicObject>) -> anyhow::Result<&'static str> {
    let Some(live) = live else {
        let params = PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() };
        api.create(&params, &serde_json::from_value(object.clone())?).await.map_err(plain)?;
        return Ok("created");
    };
    let tenants = |list: Option<&str>| -> BTreeSet<String> {
        list.unwrap_or_default().split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
    };
    let before = tenants(live.annotations().get(SHARED_WITH_ANNOTATION).map(String::as_str));
    let after = &before | &tenants(object["metadata"]["annotations"][SHARED_WITH_ANNOTATION].as_str());
    if after == before {
        return Ok("exists, and is left as it is");
    }
    let annotations = json!({SHARED_WITH_ANNOTATION: Vec::from_iter(after).join(",")});
    let patch = json!({"metadata": {"resourceVersion": live.resource_version(), "annotations": annotations}});
    let params = PatchParams { field_manager: Some(MANAGER.to_owned()), ..PatchParams::default() };
    api.patch(&live.name_any(), &params, &Patch::Merge(patch)).await.map_err(plain)?;
    Ok("exists, and is now shared with more tenants")
}

fn api(client: &Client, object: &Value) -> Api<DynamicObject> {
    let [api_version, kind] = ["/apiVersion", "/kind"].map(|field| text(object, field).unwrap_or_default());
    super::api(client, api_version, kind, text(object, "/metadata/namespace"))
}

fn text<'a>(object: &'a Value, pointer: &str) -> Option<&'a str> {
    object.pointer(pointer)?.as_str()
}
