//! The API server: requests, discovery, and watches on our own objects.

mod discovery;
mod error;
mod fence;
mod follow;
mod lookup;
mod unknown_fields;
mod watches;

use std::{borrow::Cow, sync::Arc, time::Duration};

use holdfast_live::MANAGER;
use holdfast_objects::ObjectId;
use holdfast_plan::guard::Deletion;
use http::{Method, header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

pub use self::{discovery::Discovered, error::ApiError, fence::Fence, watches::Change};
pub(crate) use self::{discovery::api_version, watches::Seen};

/// Enough to keep an API server busy, and few enough to stay within its share for one client.
pub const MAX_IN_FLIGHT: usize = 24;

/// The API server gives up on a request after a minute.
const TIMEOUT: Duration = Duration::from_secs(65);

const DRY_RUN: &str = "&dryRun=All";

const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

const NOT_PLAIN: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// Clones share their connections, discovery and watches.
#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    /// Whom requests impersonate. The watches on our own objects never do.
    user: Option<String>,
    fence: Arc<Fence>,
    in_flight: Arc<Semaphore>,
    discovery: Arc<discovery::Discovery>,
    watches: Arc<watches::Watches>,
}

/// How much of an object the answer should hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Whole,
    Metadata,
}

impl Detail {
    /// All that is needed to follow an object of this kind.
    pub fn for_health((group, kind): (&str, &str)) -> Self {
        if holdfast_live::has_health(group, kind) { Self::Whole } else { Self::Metadata }
    }

    fn accept(self) -> &'static str {
        if self == Self::Whole { JSON } else { METADATA }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Apply {
    pub dry_run: bool,
    pub strict: bool,
    pub detail: Detail,
}

/// The path of a collection, or with a name, of one object.
pub(crate) fn path(api_version: &str, plural: &str, namespace: &str, name: &str) -> String {
    let mut path = format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" });
    let scope = if namespace.is_empty() { "" } else { "namespaces" };
    for part in [scope, namespace, plural, name].into_iter().filter(|part| !part.is_empty()) {
        path.push('/');
        path.extend(utf8_percent_encode(part, NOT_PLAIN));
    }
    path
}

impl Cluster {
    /// `on_change` is called when a watched object changes.
    pub fn new(
        mut config: kube::Config,
        fence: Arc<Fence>,
        on_change: impl Fn(&ObjectId, Change) + Send + Sync + 'static,
    ) -> Result<Self, ApiError> {
        // Its retries go on for minutes, and hide a dead API from the code that must know.
        config.default_retry = false;
        let client = kube::Client::try_from(config).map_err(|error| ApiError::unanswered(&error))?;
        let watches = Arc::new(watches::Watches::new(Box::new(on_change)));
        let in_flight = Arc::new(Semaphore::new(MAX_IN_FLIGHT));
        Ok(Self { client, user: None, fence, in_flight, discovery: <_>::default(), watches })
    }

    /// A connection that can read and make dry runs, and nothing else.
    pub fn read_only(config: kube::Config) -> Result<Self, ApiError> {
        Self::new(config, <_>::default(), |_, _| {})
    }

    /// The same cluster with a user's rights, and with turns for requests that others do not compete for.
    pub fn acting_as(&self, user: Option<String>, in_flight: Arc<Semaphore>) -> Self {
        Self { user, in_flight, ..self.clone() }
    }

    pub(crate) fn is_impersonating(&self) -> bool {
        self.user.is_some()
    }

    /// Ends the watches, which would otherwise outlive every clone.
    pub fn close(&self) {
        self.watches.keep_served(&<_>::default());
    }

    fn as_user<T>(&self, mut request: http::Request<T>) -> Result<http::Request<T>, ApiError> {
        if let Some(user) = &self.user {
            let user = user.parse().map_err(|error| ApiError::unanswered(&error))?;
            request.headers_mut().insert("impersonate-user", user);
        }
        Ok(request)
    }

    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// `None` only if the server says that there is no such object.
    pub async fn get(&self, path: &str) -> Result<Option<Value>, ApiError> {
        self.get_as(path, Detail::Whole).await
    }

    pub(crate) async fn get_as(&self, path: &str, detail: Detail) -> Result<Option<Value>, ApiError> {
        match self.call(Method::GET, path, detail.accept(), None).await {
            Err(error) if error.code == 404 => Ok(None),
            other => Ok(Some(other?.1)),
        }
    }

    /// Hands over a collection's items a page at a time, so that a large one is never in memory whole.
    pub async fn list(&self, path: &str, detail: Detail, mut each: impl FnMut(Value)) -> Result<(), ApiError> {
        let (accept, mut next) = (if detail == Detail::Whole { JSON } else { METADATA_LIST }, String::new());
        loop {
            let url = format!("{path}?limit=500&continue={}", utf8_percent_encode(&next, NOT_PLAIN));
            let (_, mut page) = self.call(Method::GET, &url, accept, None).await?;
            page["items"].as_array_mut().map(std::mem::take).unwrap_or_default().into_iter().for_each(&mut each);
            match page["metadata"]["continue"].as_str() {
                Some(token) if !token.is_empty() => token.clone_into(&mut next),
                _ => return Ok(()),
            }
        }
    }

    /// Returns whether the object was created, and its metadata or all of it.
    pub(crate) async fn apply(&self, path: &str, manifest: &Value, how: Apply) -> Result<(bool, Value), ApiError> {
        let validation = if how.strict { "Strict" } else { "Ignore" };
        let dry_run = if how.dry_run { DRY_RUN } else { "" };
        let url = format!("{path}?fieldManager={MANAGER}&force=true&fieldValidation={validation}{dry_run}");
        let mut sent = Cow::Borrowed(manifest);
        loop {
            let body = Some(("application/apply-patch+yaml", &*sent));
            let error = match self.call(Method::PATCH, &url, how.detail.accept(), body).await {
                Ok((code, object)) => return Ok((code == 201, object)),
                Err(error) => error,
            };
            let unknown = error.unknown_fields().filter(|_| !how.strict);
            if unknown.filter(|path| unknown_fields::remove(sent.to_mut(), path)).count() == 0 {
                return Err(error.without_values_of(manifest));
            }
        }
    }

    /// A merge patch. A `metadata.resourceVersion` in it is a precondition.
    pub async fn patch(&self, path: &str, patch: &Value) -> Result<Value, ApiError> {
        self.write(Method::PATCH, path, "application/merge-patch+json", patch, Detail::Whole).await
    }

    /// Replaces the status of one of Holdfast's own resources, unless another object has taken its name.
    pub async fn set_status(&self, path: &str, uid: &str, status: &Value) -> Result<(), ApiError> {
        let patch = json!([{"op": "test", "path": "/metadata/uid", "value": uid}, {"op": "add", "path": "/status", "value": status}]);
        self.write(Method::PATCH, &format!("{path}/status"), "application/json-patch+json", &patch, Detail::Metadata)
            .await
            .map(drop)
    }

    /// Returns the new object's metadata.
    pub async fn create(&self, collection: &str, object: &Value) -> Result<Value, ApiError> {
        self.write(Method::POST, collection, JSON, object, Detail::Metadata).await
    }

    pub(crate) async fn replace(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        self.write(Method::PUT, path, JSON, object, Detail::Metadata).await
    }

    /// What the server would make of this object, with its defaults filled in.
    pub(crate) async fn dry_replace(&self, path: &str, object: &Value) -> Result<Value, ApiError> {
        let url = format!("{path}?fieldManager={MANAGER}{DRY_RUN}");
        let answer = self.call(Method::PUT, &url, JSON, Some((JSON, object))).await;
        Ok(answer.map_err(|error| error.without_values_of(object))?.1)
    }

    /// The one function that deletes. Returns whether the object is gone already, and not just terminating.
    pub(crate) async fn delete(&self, deletion: &Deletion) -> Result<bool, ApiError> {
        let options = json!({
            "preconditions": {"uid": deletion.uid(), "resourceVersion": deletion.resource_version()},
            "propagationPolicy": deletion.propagation(),
        });
        let (_, answer) =
            self.call(Method::DELETE, &self.path_of(deletion.id())?, JSON, Some((JSON, &options))).await?;
        Ok(answer["metadata"]["deletionTimestamp"].is_null())
    }

    async fn write(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &Value,
        detail: Detail,
    ) -> Result<Value, ApiError> {
        let url = format!("{path}?fieldManager={MANAGER}");
        Ok(self.call(method, &url, detail.accept(), Some((content_type, body))).await?.1)
    }

    async fn call(
        &self,
        method: Method,
        url: &str,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<(u16, Value), ApiError> {
        let _turn = self.in_flight.acquire().await;
        let mut pause = Duration::from_millis(100);
        loop {
            let answer = tokio::time::timeout(TIMEOUT, self.send(method.clone(), url, accept, body)).await;
            match answer.map_err(|late| ApiError::unanswered(&late))? {
                // Keeping our turn while we wait slows all our requests, as the server asks.
                Err(error) if error.code == 429 && pause < Duration::from_secs(10) => tokio::time::sleep(pause).await,
                answer => return answer,
            }
            pause *= 2;
        }
    }

    async fn send(
        &self,
        method: Method,
        url: &str,
        accept: &str,
        body: Option<(&str, &Value)>,
    ) -> Result<(u16, Value), ApiError> {
        if method != Method::GET && !url.ends_with(DRY_RUN) && !self.fence.is_open() {
            return Err(ApiError::new(0, "this replica's lease has lapsed, so it writes nothing"));
        }
        let mut request = http::Request::builder().method(method).uri(url).header(header::ACCEPT, accept);
        if let Some((content_type, _)) = body {
            request = request.header(header::CONTENT_TYPE, content_type);
        }
        let bytes = body.map(|(_, body)| body.to_string().into_bytes()).unwrap_or_default();
        let request = request.body(bytes.into()).map_err(|error| ApiError::unanswered(&error))?;
        let response = self.client.send(self.as_user(request)?).await.map_err(|error| ApiError::unanswered(&error))?;
        let status = response.status();
        let bytes = response.into_body().collect_bytes().await.map_err(|error| ApiError::unanswered(&error))?;
        let answer = serde_json::from_slice::<Value>(&bytes);
        if status.is_success() {
            return Ok((status.as_u16(), answer.map_err(|error| ApiError::unanswered(&error))?));
        }
        let message = answer.ok().and_then(|answer| Some(answer["message"].as_str()?.to_owned()));
        Err(ApiError::new(status.as_u16(), message.unwrap_or_else(|| format!("the API server answered {status}"))))
    }
}
