//! A narrow watch on objects that are not ours, for as long as an Application waits on them.

use std::{collections::BTreeMap, time::Duration};

use futures::{StreamExt, TryStreamExt};
use kube::{
    api::{WatchEvent, WatchParams},
    core::Request,
};
use serde_json::Value;

/// Events that come this close together are reported as one.
const SETTLE: Duration = Duration::from_millis(300);

/// Calls `report` with the matching objects once they are known, and again after each change. Never returns.
///
/// It makes no list request: a watch from revision 0 begins with what exists.
pub async fn follow(
    client: kube::Client,
    collection: String,
    selection: WatchParams,
    mut report: impl FnMut(Vec<Value>),
) {
    // With bookmarks this would be a streaming list, which the API server refuses if its etcd is old.
    let selection = selection.disable_bookmarks();
    loop {
        let attempt = async {
            let request = Request::new(&collection).watch(&selection, "0").map_err(kube::Error::BuildRequest)?;
            let mut events = client.request_events::<Value>(request).await?.boxed();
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
                match event? {
                    Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                        objects.insert(uid(&object), object)
                    }
                    Some(WatchEvent::Deleted(object)) => objects.remove(&uid(&object)),
                    Some(WatchEvent::Bookmark(_)) => continue,
                    Some(WatchEvent::Error(_)) | None => return Ok::<_, kube::Error>(()),
                };
                due.get_or_insert_with(|| tokio::time::Instant::now() + SETTLE);
            }
        };
        if let Err(error) = attempt.await {
            tracing::debug!(collection, %error, "watch failed");
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}
