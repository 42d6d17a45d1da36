//! A narrow watch on objects that are not ours, for as long as an Application waits on them.

use std::{collections::BTreeMap, time::Duration};

use futures::{StreamExt, TryStreamExt};
use kube::{
    api::{WatchEvent, WatchParams},
    core::Request,
};
use serde_json::Value;

use super::{ApiError, Cluster};

/// Events that come this close together are reported as one.
const SETTLE: Duration = Duration::from_millis(300);

/// A user who may not watch will not be allowed to a moment later either.
const PAUSE_WHEN_FORBIDDEN: Duration = Duration::from_secs(60);

impl Cluster {
    /// Calls `report` with the matching objects once they are known, and again after each change. Never returns.
    ///
    /// It makes no list request: a watch from revision 0 begins with what exists.
    pub async fn follow(self, collection: String, selection: WatchParams, mut report: impl FnMut(Vec<Value>)) {
        // With bookmarks this would be a streaming list, which the API server refuses if its etcd is old.
        let selection = selection.disable_bookmarks();
        loop {
            let ended = self.follow_once(&collection, &selection, &mut report).await;
            if let Err(error) = &ended {
                tracing::debug!(collection, %error, "watch failed");
            }
            let is_forbidden = ended.is_err_and(|error| error.code == 403);
            tokio::time::sleep(if is_forbidden { PAUSE_WHEN_FORBIDDEN } else { Duration::from_secs(2) }).await;
        }
    }

    async fn follow_once(
        &self,
        collection: &str,
        selection: &WatchParams,
        report: &mut impl FnMut(Vec<Value>),
    ) -> Result<(), ApiError> {
        let failed = |error: kube::Error| match error {
            kube::Error::Api(status) => ApiError::new(status.code, status.message),
            other => ApiError::unanswered(&other),
        };
        let request = Request::new(collection).watch(selection, "0").map_err(|error| ApiError::unanswered(&error))?;
        let mut events = self.client.request_events::<Value>(self.as_user(request)?).await.map_err(failed)?.boxed();
        let (mut objects, mut due) = (BTreeMap::new(), Some(tokio::time::Instant::now() + SETTLE));
        loop {
            let next = match due {
                Some(due) => tokio::time::timeout_at(due, events.try_next()).await,
                None => Ok(events.try_next().await),
            };
            let Ok(event) = next else {
                report(objects.values().cloned().collect());
                due = None;
                continue;
            };
            let uid = |object: &Value| object["metadata"]["uid"].to_string();
            match event.map_err(failed)? {
                Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => objects.insert(uid(&object), object),
                Some(WatchEvent::Deleted(object)) => objects.remove(&uid(&object)),
                Some(WatchEvent::Bookmark(_)) => continue,
                Some(WatchEvent::Error(_)) | None => return Ok(()),
            };
            due.get_or_insert_with(|| tokio::time::Instant::now() + SETTLE);
        }
    }
}
