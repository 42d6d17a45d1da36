//! What the cluster serves. A group that fails to answer is marked as failed, never taken for absent.

use std::sync::Arc;

use holdfast_objects::ObjectId;
use holdfast_plan::{Apis, KindInfo};
use http::Method;
use kube::core::discovery::v2::APIGroupDiscoveryList;
use tokio::{
    sync::{Mutex, watch},
    time::Instant,
};

use super::{ApiError, Cluster, path};

/// Without a fall-back to the older format, which would read as a cluster with no kinds.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

#[derive(Debug, Default, PartialEq)]
pub struct Discovered {
    pub apis: Apis,
    /// Such as `1.34.3`.
    pub version: String,
    /// Each `group/version` and `group/version/Kind`.
    pub api_versions: Arc<[String]>,
}

#[derive(Default)]
pub(super) struct Discovery {
    current: watch::Sender<Arc<Discovered>>,
    /// When the latest refresh began.
    refreshed: Mutex<Option<Instant>>,
}

impl Cluster {
    /// The same `Arc` until something changes.
    pub fn discovered(&self) -> Arc<Discovered> {
        self.discovery.current.borrow().clone()
    }

    pub fn discovery_changes(&self) -> watch::Receiver<Arc<Discovered>> {
        self.discovery.current.subscribe()
    }

    /// Asks again. Callers that arrive together share one answer.
    pub async fn rediscover(&self) -> Result<Arc<Discovered>, ApiError> {
        let asked = Instant::now();
        let mut refreshed = self.discovery.refreshed.lock().await;
        if refreshed.is_none_or(|began| began < asked) {
            let began = Instant::now();
            let discovered = self.discover().await?;
            *refreshed = Some(began);
            if discovered != *self.discovered() {
                self.watches.keep_served(&discovered.apis);
                self.discovery.current.send_replace(Arc::new(discovered));
            }
        }
        Ok(self.discovered())
    }

    async fn discover(&self) -> Result<Discovered, ApiError> {
        let get = |url, accept| self.call(Method::GET, url, accept, None);
        let (core, groups, version) =
            futures::try_join!(get("/api", AGGREGATED), get("/apis", AGGREGATED), get("/version", super::JSON))?;
        let (mut apis, mut api_versions) = (Apis::default(), Vec::new());
        for (_, list) in [core, groups] {
            if list["kind"] != "APIGroupDiscoveryList" {
                return Err(ApiError::new(
                    0,
                    "the API server lacks aggregated discovery; Holdfast needs Kubernetes 1.30 or later",
                ));
            }
            let list = serde_json::from_value(list).map_err(|error| ApiError::unanswered(&error))?;
            read_groups(list, &mut apis, &mut api_versions);
        }
        api_versions.sort_unstable();
        let version = version.1["gitVersion"].as_str().unwrap_or_default().trim_start_matches('v');
        let version = version.split(['-', '+']).next().unwrap_or_default().to_owned();
        Ok(Discovered { apis, version, api_versions: api_versions.into() })
    }

    /// An object's path, in the version that the cluster prefers. With an empty name, its collection's.
    pub fn path_of(&self, id: &ObjectId) -> Result<String, ApiError> {
        let discovered = self.discovered();
        let kind = discovered.apis.kind(id.group_kind()).ok_or_else(|| not_served(&id.kind, &id.group))?;
        Ok(path(&api_version(&id.group, &kind.versions[0]), &kind.plural, &id.namespace, &id.name))
    }

    /// An object's path, in the version that its manifest is written in.
    pub fn path_in(&self, api_version: &str, id: &ObjectId) -> Result<String, ApiError> {
        let discovered = self.discovered();
        let version = api_version.rsplit('/').next().unwrap_or_default();
        let kind =
            discovered.apis.kind(id.group_kind()).filter(|kind| kind.versions.iter().any(|served| served == version));
        Ok(path(api_version, &kind.ok_or_else(|| not_served(&id.kind, api_version))?.plural, &id.namespace, &id.name))
    }
}

fn not_served(kind: &str, api: &str) -> ApiError {
    ApiError::new(404, format!("the cluster does not serve {kind} in {api}; is its CRD installed?"))
}

pub(crate) fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

fn read_groups(list: APIGroupDiscoveryList, apis: &mut Apis, api_versions: &mut Vec<String>) {
    for group in list.items {
        let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
        for served in group.versions {
            if served.freshness.as_deref() == Some("Stale") {
                apis.failed.insert(name.clone());
                continue;
            }
            let version = served.version.unwrap_or_default();
            api_versions.push(api_version(&name, &version));
            for resource in served.resources.into_iter().filter(|resource| !resource.verbs.is_empty()) {
                let (Some(plural), Some(kind)) = (resource.resource, resource.response_kind.and_then(|it| it.kind))
                else {
                    continue;
                };
                api_versions.push(format!("{}/{kind}", api_version(&name, &version)));
                let namespaced = resource.scope.as_deref() == Some("Namespaced");
                let known = apis.groups.entry(name.clone()).or_default().entry(kind);
                known.or_insert(KindInfo { plural, namespaced, versions: Vec::new() }).versions.push(version.clone());
            }
        }
    }
}
