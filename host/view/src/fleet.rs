//! Gets, lists and watches Applications.

use std::fmt::Debug;

use futures::{StreamExt, future::ready, stream::BoxStream};
use holdfast_api::{Application, command_name};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::{ApiResource, DynamicObject, ListParams},
    core::PartialObjectMeta,
    runtime::{WatchStreamExt, watcher},
};
use serde::de::DeserializeOwned;

use crate::{
    Error, ErrorKind, Row,
    error::{Needs, VIEWER},
    row::Listed,
};

/// Which Applications. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub namespace: Option<String>,
    /// A label selector.
    pub labels: Option<String>,
    pub name: Option<String>,
    /// Let the API server answer from its cache, which is several times as fast and may be a moment behind.
    pub may_lag: bool,
}

#[derive(Debug)]
pub enum Change<T> {
    /// The whole list. It comes first, and again whenever changes may have been missed.
    All(Vec<T>),
    Changed(T),
    Gone(T),
}

impl Selection {
    fn needs(&self) -> Needs<'_> {
        Needs(VIEWER, self.namespace.as_deref())
    }

    fn fields(&self) -> Option<String> {
        self.name.as_ref().map(|name| format!("metadata.name={name}"))
    }

    fn rows(&self, client: &Client) -> Api<Listed> {
        self.namespace.as_ref().map_or_else(|| Api::all(client.clone()), |it| Api::namespaced(client.clone(), it))
    }

    fn whole(&self, client: &Client) -> Api<DynamicObject> {
        crate::kinds::api(
            client,
            &ApiResource::erase::<Application>(&()),
            self.namespace.as_deref().unwrap_or_default(),
        )
    }

    async fn list<K: Clone + Debug + DeserializeOwned>(&self, api: Api<K>) -> Result<Vec<K>, Error> {
        let params =
            ListParams { label_selector: self.labels.clone(), field_selector: self.fields(), ..<_>::default() };
        let params = if self.may_lag { params.match_any() } else { params };
        Ok(api.list(&params).await.map_err(|error| self.needs().explain(error))?.items)
    }

    fn watch<K, T>(&self, api: Api<K>, convert: fn(K) -> T) -> BoxStream<'static, Result<Change<T>, Error>>
    where
        K: Resource + Clone + Debug + DeserializeOwned + Send + 'static,
        T: Send + 'static,
    {
        let (label_selector, field_selector) = (self.labels.clone(), self.fields());
        let config = watcher::Config { label_selector, field_selector, page_size: None, ..<_>::default() };
        let config = if self.may_lag { config.any_semantic() } else { config };
        let (selection, mut all) = (self.clone(), Vec::new());
        let change = move |event| {
            ready(match event {
                Ok(watcher::Event::Init) => {
                    all.clear();
                    None
                }
                Ok(watcher::Event::InitApply(object)) => {
                    all.push(convert(object));
                    None
                }
                Ok(watcher::Event::InitDone) => Some(Ok(Change::All(std::mem::take(&mut all)))),
                Ok(watcher::Event::Apply(object)) => Some(Ok(Change::Changed(convert(object)))),
                Ok(watcher::Event::Delete(object)) => Some(Ok(Change::Gone(convert(object)))),
                // The watch has fallen behind, and a new list follows.
                Err(watcher::Error::WatchError(status)) if status.code == 410 => None,
                Err(error) => Some(Err(selection.needs().explain_watch(error))),
            })
        };
        watcher(api, config).default_backoff().filter_map(change).boxed()
    }
}

/// Sorted by namespace and name.
pub async fn list(client: &Client, selection: &Selection) -> Result<Vec<Row>, Error> {
    let mut rows: Vec<_> = selection.list(selection.rows(client)).await?.into_iter().map(|it| it.row).collect();
    rows.sort_by(|a, b| (&a.namespace, &a.name).cmp(&(&b.namespace, &b.name)));
    Ok(rows)
}

/// Never ends. After an error it tries again, with a growing pause.
pub fn watch(client: &Client, selection: &Selection) -> BoxStream<'static, Result<Change<Row>, Error>> {
    selection.watch(selection.rows(client), |listed| listed.row)
}

/// The resources as they are stored, but for `managedFields`.
pub async fn list_whole(client: &Client, selection: &Selection) -> Result<Vec<DynamicObject>, Error> {
    Ok(selection.list(selection.whole(client)).await?.into_iter().map(without_managers).collect())
}

pub fn watch_whole(client: &Client, selection: &Selection) -> BoxStream<'static, Result<Change<DynamicObject>, Error>> {
    selection.watch(selection.whole(client), without_managers)
}

fn without_managers(mut object: DynamicObject) -> DynamicObject {
    object.metadata.managed_fields = None;
    object
}

pub async fn row(client: &Client, namespace: &str, name: &str) -> Result<Row, Error> {
    get::<Listed>(client, namespace, name).await.map(|listed| listed.row)
}

pub async fn application(client: &Client, namespace: &str, name: &str) -> Result<Application, Error> {
    get(client, namespace, name).await
}

async fn get<K>(client: &Client, namespace: &str, name: &str) -> Result<K, Error>
where
    K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope> + Clone + Debug + DeserializeOwned,
{
    let error = match Api::namespaced(client.clone(), namespace).get(name).await {
        Ok(found) => return Ok(found),
        Err(kube::Error::SerdeError(why)) => Error::new(
            ErrorKind::Invalid,
            format!(
                "{name} cannot be read: {why}. Correct it with `kubectl edit hfapp {name} -n {namespace}`, or upgrade holdfast"
            ),
        ),
        Err(error) => Needs(VIEWER, Some(namespace)).explain(error),
    };
    Err(if error.kind == ErrorKind::NotFound { not_found(client, Some(namespace), name).await } else { error })
}

/// Says that there is no such Application, and names those that may have been meant.
pub async fn not_found(client: &Client, namespace: Option<&str>, name: &str) -> Error {
    let (everywhere, params) = (Api::<PartialObjectMeta<Application>>::all(client.clone()), ListParams::default());
    let mut known = everywhere.list(&params).await;
    if let (Err(_), Some(namespace)) = (&known, namespace) {
        known = Api::namespaced(client.clone(), namespace).list(&params).await;
    }
    let candidates = known.into_iter().flatten().filter_map(|other| {
        let (its_name, its_namespace) = (other.name_any(), other.namespace()?);
        let distance = strsim::damerau_levenshtein(name, &its_name);
        let is_near = distance <= name.len().div_ceil(4) || (name.len() > 2 && its_name.contains(name));
        is_near.then(|| (distance, Some(its_namespace.as_str()) != namespace, command_name(&its_namespace, &its_name)))
    });
    let mut near: Vec<_> = candidates.collect();
    near.sort_unstable();
    let near: Vec<_> = near.iter().take(3).map(|(.., name)| format!("`{name}`")).collect();
    let next = match namespace {
        _ if !near.is_empty() => format!("Did you mean {}?", near.join(" or ")),
        Some(namespace) => {
            format!("`holdfast get -n {namespace}` lists those that are, and -A those of every namespace")
        }
        None => "`holdfast get -A` lists those that are".to_owned(),
    };
    Error::new(
        ErrorKind::NotFound,
        format!("there is no Application {name} in {}. {next}", namespace.unwrap_or("any namespace")),
    )
}
