//! A few facts about each of our own objects, kept current by one watch for each kind.

use std::{
    collections::{HashMap, HashSet},
    fmt::Debug,
    sync::Arc,
    time::Duration,
};

use futures::StreamExt;
use holdfast_api::HealthState;
use holdfast_live::Health;
use holdfast_objects::ObjectId;
use holdfast_plan::{APPLICATION_LABEL, Apis, NONCE_LABEL, short_digest};
use kube::{
    Api, Resource,
    core::{ApiResource, DynamicObject, PartialObjectMeta},
    runtime::{WatchStreamExt, watcher},
};
use parking_lot::Mutex;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use tokio::{sync::watch, task::AbortHandle};

use super::{ApiError, Cluster, Detail, discovery::api_version};

/// How long the first list of a kind may take.
const FIRST_LIST: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// Something that a sync looks at.
    Relevant,
    /// Only its status, and not its health.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Seen {
    pub uid: String,
    pub revision: u64,
    pub nonce: Option<String>,
    /// Of the fields that we hold, and those that people's edits hold.
    pub fields: u64,
    /// Changes when anything but the status may have.
    pub content: u64,
    pub has_other_writer: bool,
    /// We hold a field that [`holdfast_live::field_to_release`] could name.
    pub holds_releasable: bool,
    pub terminating: bool,
    pub health: Health,
}

impl Seen {
    pub fn of(id: &ObjectId, object: &Value) -> Self {
        let (metadata, ours) = (&object["metadata"], holdfast_live::our_fields(object));
        let edited: Vec<_> = holdfast_live::edited_fields(object).collect();
        let changes = metadata.get("generation").unwrap_or(&metadata["resourceVersion"]);
        let terminating = !metadata["deletionTimestamp"].is_null();
        Self {
            uid: metadata["uid"].as_str().unwrap_or_default().to_owned(),
            revision: metadata["resourceVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or(0),
            nonce: metadata["labels"][NONCE_LABEL].as_str().map(str::to_owned),
            fields: short_digest(&(ours, &edited)),
            content: short_digest(&(changes, &metadata["labels"], &metadata["annotations"])),
            has_other_writer: !edited.is_empty() || holdfast_live::has_other_deployer(object),
            holds_releasable: ours
                .is_some_and(|ours| !ours["f:spec"]["f:replicas"].is_null() || !ours["f:rules"].is_null()),
            terminating,
            health: if terminating || Detail::for_health(id.group_kind()) == Detail::Whole {
                holdfast_live::health(&id.group, &id.kind, object)
            } else {
                Health { state: HealthState::Healthy, message: String::new() }
            },
        }
    }
}

type OnChange = Box<dyn Fn(&ObjectId, Change) + Send + Sync>;

/// `None` until the first list has been tried.
type Listed = Option<Result<(), String>>;

pub(super) struct Watches {
    /// By group, then kind.
    kinds: Mutex<HashMap<String, HashMap<String, Kind>>>,
    on_change: OnChange,
}

struct Kind {
    version: String,
    objects: HashMap<ObjectId, Arc<Seen>>,
    /// The newest revision that the watch has delivered.
    watched_to: u64,
    listed: watch::Receiver<Listed>,
    task: AbortHandle,
}

impl Drop for Kind {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Cluster {
    /// Makes sure that a kind is watched and listed. One that is not served has no objects.
    pub(crate) async fn watch(&self, (group, kind): (&str, &str)) -> Result<(), ApiError> {
        let discovered = self.discovered();
        let Some(served) = discovered.apis.kind((group, kind)) else { return Ok(()) };
        let start = || {
            let (version, (sender, listed)) = (served.versions[0].clone(), watch::channel(None));
            let (api_version, plural) = (api_version(group, &version), served.plural.clone());
            let resource =
                ApiResource { group: group.into(), version: version.clone(), api_version, kind: kind.into(), plural };
            let (watches, client) = (self.watches.clone(), self.client());
            let task = match Detail::for_health((group, kind)) {
                Detail::Whole => tokio::spawn(watches.run::<DynamicObject>(client, resource, sender)),
                Detail::Metadata => {
                    tokio::spawn(watches.run::<PartialObjectMeta<DynamicObject>>(client, resource, sender))
                }
            };
            Kind { version, objects: HashMap::new(), watched_to: 0, listed, task: task.abort_handle() }
        };
        let mut listed = self
            .watches
            .kinds
            .lock()
            .entry(group.into())
            .or_default()
            .entry(kind.into())
            .or_insert_with(start)
            .listed
            .clone();
        let result = match tokio::time::timeout(FIRST_LIST, listed.wait_for(Option::is_some)).await {
            Ok(Ok(result)) => result.clone().unwrap_or(Ok(())),
            Ok(Err(_)) => Err("it is no longer served".to_owned()),
            Err(_) => Err("the list timed out".to_owned()),
        };
        result.map_err(|why| ApiError::new(0, format!("cannot watch {kind}: {why}")))
    }

    /// `None` may also mean that the object has lost our label, so it is never proof that it is gone.
    pub(crate) fn seen(&self, id: &ObjectId) -> Option<Arc<Seen>> {
        self.watches.with_kind(id.group_kind(), |kind| kind.objects.get(id).cloned())?
    }

    /// Takes in the answer to one of our own requests, so that a sync need not wait for the watch.
    pub(crate) fn saw(&self, id: &ObjectId, seen: Seen) {
        self.watches.with_kind(id.group_kind(), |kind| {
            // If the watch is past it, the watch knows better, also of a deletion.
            let is_news = seen.revision > kind.watched_to
                && kind.objects.get(id).is_none_or(|known| known.revision < seen.revision);
            if is_news || seen.revision == 0 {
                kind.objects.insert(id.clone(), Arc::new(seen));
            }
        });
    }
}

impl Watches {
    pub fn new(on_change: OnChange) -> Self {
        Self { kinds: Mutex::default(), on_change }
    }

    /// Stops the watches on what the cluster no longer serves.
    pub fn keep_served(&self, apis: &Apis) {
        for (group, kinds) in &mut *self.kinds.lock() {
            kinds.retain(|name, kind| {
                apis.kind((group, name)).is_some_and(|served| served.versions.contains(&kind.version))
            });
        }
    }

    fn with_kind<T>(&self, (group, kind): (&str, &str), work: impl FnOnce(&mut Kind) -> T) -> Option<T> {
        self.kinds.lock().get_mut(group)?.get_mut(kind).map(work)
    }

    async fn run<K>(self: Arc<Self>, client: kube::Client, resource: ApiResource, listed: watch::Sender<Listed>)
    where
        K: Resource<DynamicType = ApiResource> + Clone + Debug + Serialize + DeserializeOwned + Send + 'static,
    {
        let api = Api::<K>::all_with(client, &resource);
        let mut events = watcher(api, watcher::Config::default().labels(APPLICATION_LABEL)).default_backoff().boxed();
        let read = |object: K| {
            let (namespace, name) = (object.meta().namespace.as_deref(), object.meta().name.as_deref());
            let id =
                ObjectId::new(&resource.group, &resource.kind, namespace.unwrap_or_default(), name.unwrap_or_default());
            let seen = Seen::of(&id, &json!(object));
            (id, seen)
        };
        let mut list = HashMap::new();
        while let Some(event) = events.next().await {
            match event {
                Ok(watcher::Event::Init) => list.clear(),
                Ok(watcher::Event::InitApply(object)) => {
                    list.extend([read(object)].map(|(id, seen)| (id, Arc::new(seen))))
                }
                Ok(watcher::Event::InitDone) => {
                    self.replace((&resource.group, &resource.kind), std::mem::take(&mut list));
                    listed.send_replace(Some(Ok(())));
                }
                Ok(watcher::Event::Apply(object)) => self.update(read(object), true),
                Ok(watcher::Event::Delete(object)) => self.update(read(object), false),
                Err(error) => {
                    tracing::debug!(kind = resource.kind, %error, "watch failed");
                    listed.send_if_modified(|listed| {
                        *listed != Some(Ok(())) && listed.replace(Err(error.to_string())).is_none()
                    });
                }
            }
        }
    }

    fn replace(&self, group_kind: (&str, &str), list: HashMap<ObjectId, Arc<Seen>>) {
        let changed = self.with_kind(group_kind, |kind| {
            let ids = kind.objects.keys().chain(list.keys());
            let changed: HashSet<_> = ids.filter(|id| kind.objects.get(id) != list.get(id)).cloned().collect();
            kind.watched_to = list.values().map(|seen| seen.revision).max().unwrap_or(0);
            kind.objects = list;
            changed
        });
        changed.iter().flatten().for_each(|id| (self.on_change)(id, Change::Relevant));
    }

    fn update(&self, (id, seen): (ObjectId, Seen), exists: bool) {
        let change = self.with_kind(id.group_kind(), |kind| {
            kind.watched_to = kind.watched_to.max(seen.revision);
            let known = kind.objects.get(&id);
            if known.is_some_and(|known| known.revision > seen.revision || (exists && **known == seen)) {
                return None;
            }
            let same =
                exists && known.is_some_and(|known| Seen { revision: known.revision, ..seen.clone() } == **known);
            if exists {
                kind.objects.insert(id.clone(), Arc::new(seen))
            } else {
                kind.objects.remove(&id)
            };
            Some(if same { Change::Other } else { Change::Relevant })
        });
        change.flatten().into_iter().for_each(|change| (self.on_change)(&id, change));
    }
}
