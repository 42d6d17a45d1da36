//! The reads that plugins make of live objects.

use holdfast_objects::ObjectId;
use serde_json::Value;

use super::{ApiError, Cluster, Detail, Discovered};

/// A plugin gets a list whole, so it is in memory whole.
const MAX_LIST_BYTES: usize = 64 << 20;

impl Discovered {
    /// `None` if the cluster is known not to serve the kind in that version.
    pub fn is_namespaced(&self, (group, version): (&str, &str), kind: &str) -> Result<Option<bool>, String> {
        if self.apis.failed.contains(group) {
            return Err(format!("cannot look up a {kind}: discovery failed for {group}"));
        }
        let served = self.apis.kind((group, kind)).filter(|it| it.versions.iter().any(|served| served == version));
        Ok(served.map(|it| it.namespaced))
    }

    /// `Err` says why the list would be incomplete.
    pub fn all_api_versions(&self) -> Result<std::sync::Arc<[String]>, String> {
        let failed = holdfast_plan::some_of(&self.apis.failed, 3);
        let all = failed.is_empty().then(|| self.api_versions.clone());
        all.ok_or_else(|| format!("the cluster's APIs are not known: discovery failed for {failed}"))
    }
}

impl Cluster {
    /// One object, or with an empty name all of a collection, sorted by namespace and name.
    pub async fn look_up(&self, api_version: &str, id: &ObjectId) -> Result<Vec<Value>, String> {
        let mut objects = self.read(api_version, id).await.map_err(|why| format!("cannot look up {id}: {why}"))?;
        for object in &mut objects {
            // A list's items lack these two.
            (object["apiVersion"], object["kind"]) = (api_version.into(), id.kind.as_str().into());
        }
        objects.sort_by_cached_key(|object| {
            ["namespace", "name"].map(|key| object["metadata"][key].as_str().map(str::to_owned))
        });
        Ok(objects)
    }

    async fn read(&self, api_version: &str, id: &ObjectId) -> Result<Vec<Value>, ApiError> {
        let path = self.path_in(api_version, id)?;
        if !id.name.is_empty() {
            return Ok(Vec::from_iter(self.get(&path).await?));
        }
        let (mut objects, mut bytes) = (Vec::new(), 0);
        let keep = |object: Value| {
            bytes += object.to_string().len();
            objects.extend((bytes <= MAX_LIST_BYTES).then_some(object));
        };
        self.list(&path, Detail::Whole, keep).await?;
        if bytes > MAX_LIST_BYTES {
            return Err(ApiError::new(0, format!("the list is over {} MiB", MAX_LIST_BYTES >> 20)));
        }
        Ok(objects)
    }
}
