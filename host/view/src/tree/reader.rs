//! Reads objects of any kind, and keeps of each only what the tree shows.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use holdfast_live::{HealthChecks, has_health, pod_selector};
use holdfast_objects::{HOOK_ANNOTATIONS, ObjectId};
use kube::{
    Api, Client, ResourceExt,
    api::{DynamicObject, ListParams, ObjectList, ObjectMeta},
};
use serde_json::Value;

use super::{Node, Presence};
use crate::{Error, ErrorKind, Kinds};

const MAX_IN_FLIGHT: usize = 12;
const PAGE: u32 = 500;

pub struct Reader {
    client: Client,
    kinds: Kinds,
    checks: HealthChecks,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub group: String,
    pub kind: String,
    /// Empty for all.
    namespace: String,
    labels: Option<String>,
}

pub struct Found {
    pub id: ObjectId,
    pub uid: String,
    pub owner: Option<String>,
    /// Of a workload's Pods.
    pub selector: Option<String>,
    /// A ReplicaSet that is only kept for its history.
    pub is_retired: bool,
    pub node: Node,
}

impl Query {
    pub fn new(group: &str, kind: &str, namespace: &str, labels: Option<String>) -> Self {
        Self { group: group.to_owned(), kind: kind.to_owned(), namespace: namespace.to_owned(), labels }
    }

    fn gap(&self, error: &Error) -> String {
        let Self { kind, namespace, .. } = self;
        let place = if namespace.is_empty() { "across the cluster".to_owned() } else { format!("in {namespace}") };
        match error.kind {
            ErrorKind::Forbidden => format!("You may not list kind {kind} {place}, so those objects are left out."),
            _ => format!("Kind {kind} cannot be listed {place}: {error}"),
        }
    }
}

impl Reader {
    pub fn new(client: &Client, kinds: Kinds, checks: HealthChecks) -> Self {
        Self { client: client.clone(), kinds, checks }
    }

    /// What was found, and the queries that failed. Each of those is also told in `gaps`.
    pub async fn list(
        &self,
        queries: BTreeSet<Query>,
        keep: impl Fn(&Found) -> bool + Sync,
        gaps: &mut BTreeSet<String>,
    ) -> (Vec<Found>, Vec<Query>) {
        let keep = &keep;
        let lists = queries.into_iter().map(|query| async move { (self.pages(&query, keep).await, query) });
        let mut answers = stream::iter(lists.collect::<Vec<_>>()).buffer_unordered(MAX_IN_FLIGHT);
        let (mut found, mut failed) = (Vec::new(), Vec::new());
        while let Some((answer, query)) = answers.next().await {
            match answer {
                Ok(objects) => found.extend(objects),
                Err(error) => {
                    gaps.insert(query.gap(&error));
                    failed.push(query);
                }
            }
        }
        (found, failed)
    }

    /// Those that exist, and those that are known not to.
    pub async fn get(&self, ids: Vec<ObjectId>) -> (Vec<Found>, Vec<ObjectId>) {
        let gets = ids.into_iter().map(|id| async move { (self.object(&id).await, id) });
        let mut answers = stream::iter(gets.collect::<Vec<_>>()).buffer_unordered(MAX_IN_FLIGHT);
        let (mut found, mut missing) = (Vec::new(), Vec::new());
        while let Some((answer, id)) = answers.next().await {
            match answer {
                Ok(object) => found.push(object),
                Err(Error { kind: ErrorKind::NotFound, .. }) => missing.push(id),
                Err(_) => {}
            }
        }
        (found, missing)
    }

    async fn pages(&self, query: &Query, keep: &(impl Fn(&Found) -> bool + Sync)) -> Result<Vec<Found>, Error> {
        let Query { group, kind, namespace, labels } = query;
        let (requests, mut found) = (self.requests(group, kind, namespace)?, Vec::new());
        let mut params = ListParams { label_selector: labels.clone(), limit: Some(PAGE), ..<_>::default() };
        loop {
            let request =
                if self.reads_whole(group, kind) { requests.list(&params) } else { requests.list_metadata(&params) };
            let page: ObjectList<DynamicObject> =
                self.client.request(request.map_err(kube::Error::BuildRequest)?).await?;
            found.extend(page.items.into_iter().map(|object| self.digest(group, kind, object)).filter(keep));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(found);
            }
        }
    }

    async fn object(&self, ObjectId { group, kind, namespace, name }: &ObjectId) -> Result<Found, Error> {
        let (requests, params) = (self.requests(group, kind, namespace)?, <_>::default());
        let request = if self.reads_whole(group, kind) {
            requests.get(name, &params)
        } else {
            requests.get_metadata(name, &params)
        };
        Ok(self.digest(group, kind, self.client.request(request.map_err(kube::Error::BuildRequest)?).await?))
    }

    fn requests(&self, group: &str, kind: &str, namespace: &str) -> Result<kube::core::Request, Error> {
        let not_served = || Error::new(ErrorKind::NotFound, "the cluster does not serve it.");
        let api: Api<_> =
            crate::kinds::api(&self.client, self.kinds.resource(group, kind).ok_or_else(not_served)?, namespace);
        Ok(kube::core::Request::new(api.resource_url()))
    }

    /// Never for a Secret, which has no health rule and can be given no check.
    fn reads_whole(&self, group: &str, kind: &str) -> bool {
        has_health(group, kind) || self.checks.covers(group, kind)
    }

    fn digest(&self, group: &str, kind: &str, mut object: DynamicObject) -> Found {
        object.metadata.managed_fields = None;
        let json: Value = serde_json::json!(object);
        let id = ObjectId::new(group, kind, &object.namespace().unwrap_or_default(), &object.name_any());
        let hook = object.annotations().keys().any(|key| HOOK_ANNOTATIONS.contains(&key.as_str()));
        let ObjectMeta { uid, owner_references, creation_timestamp, deletion_timestamp, .. } = object.metadata;
        let health = (self.reads_whole(group, kind) || deletion_timestamp.is_some())
            .then(|| self.checks.health(group, kind, &json));
        let node = Node {
            presence: Presence::Live,
            created: creation_timestamp,
            health: health.as_ref().map(|health| health.state),
            health_message: health.map(|health| health.message).unwrap_or_default(),
            hook,
            ..Node::unseen(&id)
        };
        let owner = owner_references.into_iter().flatten().min_by_key(|owner| owner.controller != Some(true));
        let is_empty = |part: &str| json[part]["replicas"].as_u64().unwrap_or(0) == 0;
        Found {
            id,
            uid: uid.unwrap_or_default(),
            owner: owner.map(|owner| owner.uid),
            selector: pod_selector(group, kind, &json),
            is_retired: kind == "ReplicaSet" && is_empty("spec") && is_empty("status"),
            node,
        }
    }
}
