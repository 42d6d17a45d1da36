//! One Application, as the watch last showed it.

use std::{
    collections::HashSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Instant,
};

use holdfast_api::{ApplicationSpec, ApplicationStatus, REQUEST_ANNOTATION, Request, is_cascade_finalizer};
use holdfast_objects::{ObjectId, Reason, Redactor, Refusal};
use kube::{ResourceExt, core::DynamicObject};
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::{sync::Notify, task::AbortHandle};

use crate::{destination::Route, outlook::Outlook, tenant::Tenant};

/// For each source.
const MAX_REDACTORS: usize = 4;

pub struct App {
    /// Empty for a child that does not exist yet.
    pub uid: Arc<str>,
    pub name: String,
    pub tenant: Arc<Tenant>,
    /// The cluster that its inventory's objects are in.
    server: Mutex<Arc<str>>,
    /// Where its spec last led. Holding it keeps the connection.
    pub route: Mutex<Option<Route>>,
    /// For one of another shard: when it was last seen to act, which it did on a commit that we may not have seen.
    pub acted: Mutex<Option<Instant>>,
    definition: Mutex<Arc<Definition>>,
    /// Its latest render. Whoever needs it first, its own task or a sibling's guard, makes it.
    pub outlook: tokio::sync::Mutex<Option<Arc<Outlook>>>,
    /// The revision of the latest change to its inventory that the watch has shown.
    pub inventory_revision: AtomicU64,
    /// Why its unhealthy workload's pods are not ready.
    pub pod_trouble: Mutex<Option<String>>,
    /// For the secrets of its latest renders. Live objects still hold the earlier ones for a while.
    redactors: Mutex<Vec<Arc<Redactor>>>,
    pub looked_up: Arc<LookedUp>,
    pub woken: Notify,
    pub task: Mutex<Option<AbortHandle>>,
}

/// The live objects that an Application's plugins read.
#[derive(Default)]
pub struct LookedUp {
    /// Each is entered before it is read, so that no change is missed.
    pub ids: Mutex<HashSet<ObjectId>>,
    pub changes: AtomicU64,
}

impl LookedUp {
    /// Returns whether it is one of them.
    pub fn note_change(&self, id: &ObjectId) -> bool {
        let is_one = self.ids.lock().contains(id);
        self.changes.fetch_add(is_one.into(), Relaxed);
        is_one
    }
}

pub struct Definition {
    pub generation: i64,
    pub resource_version: String,
    /// The same `Arc` until it changes.
    pub spec: Arc<ApplicationSpec>,
    /// When this spec was first seen.
    pub spec_seen: Instant,
    pub invalid: Option<Refusal>,
    pub finalizers: Vec<String>,
    pub is_deleting: bool,
    pub request: Option<Result<Request, String>>,
    pub status: ApplicationStatus,
}

impl Definition {
    /// One bad Application must not stop the watch on all of them, so each is parsed by itself.
    pub fn of(object: &DynamicObject, earlier: Option<&Self>) -> Self {
        let parsed =
            ApplicationSpec::deserialize(&object.data["spec"]).map_err(|why| format!("the spec cannot be read: {why}"));
        let mut definition = Self::of_spec(parsed);
        if let Some(earlier) = earlier.filter(|earlier| earlier.spec == definition.spec) {
            (definition.spec, definition.spec_seen) = (earlier.spec.clone(), earlier.spec_seen);
        }
        let request = object.annotations().get(REQUEST_ANNOTATION);
        Self {
            generation: object.metadata.generation.unwrap_or_default(),
            resource_version: object.resource_version().unwrap_or_default(),
            finalizers: object.finalizers().to_vec(),
            is_deleting: object.metadata.deletion_timestamp.is_some(),
            request: request.map(|json| {
                serde_json::from_str(json)
                    .map_err(|why| format!("the annotation {REQUEST_ANNOTATION} is ignored: {why}"))
            }),
            status: ApplicationStatus::deserialize(&object.data["status"]).unwrap_or_default(),
            ..definition
        }
    }

    pub fn of_spec(spec: Result<ApplicationSpec, String>) -> Self {
        let invalid = match &spec {
            Ok(spec) => spec.check_supported().err(),
            Err(why) => Some(why.clone()),
        };
        Self {
            generation: 0,
            resource_version: String::new(),
            spec: Arc::new(spec.unwrap_or_default()),
            spec_seen: Instant::now(),
            invalid: invalid.map(|why| Reason::InvalidSpec.because(why)),
            finalizers: Vec::new(),
            is_deleting: false,
            request: None,
            status: ApplicationStatus::default(),
        }
    }

    pub fn cascades(&self) -> bool {
        self.finalizers.iter().any(|finalizer| is_cascade_finalizer(finalizer))
    }

    /// Whether a pass would do anything differently. Our own status writes do not count.
    pub fn asks_other_than(&self, earlier: &Self) -> bool {
        let asks = |it: &Self| (it.generation, it.is_deleting, it.request.clone(), it.finalizers.clone());
        asks(self) != asks(earlier)
    }
}

impl App {
    pub fn new(uid: &str, name: &str, tenant: Arc<Tenant>, definition: Definition) -> Arc<Self> {
        Arc::new(Self {
            uid: uid.into(),
            name: name.to_owned(),
            tenant,
            server: <_>::default(),
            route: <_>::default(),
            acted: <_>::default(),
            definition: Mutex::new(Arc::new(definition)),
            outlook: <_>::default(),
            inventory_revision: <_>::default(),
            pod_trouble: <_>::default(),
            redactors: <_>::default(),
            looked_up: <_>::default(),
            woken: Notify::new(),
            task: <_>::default(),
        })
    }

    pub fn definition(&self) -> Arc<Definition> {
        self.definition.lock().clone()
    }

    pub fn redefine(&self, definition: Definition) {
        *self.definition.lock() = Arc::new(definition);
    }

    pub fn server(&self) -> Arc<str> {
        self.server.lock().clone()
    }

    pub fn move_to(&self, server: &str) {
        *self.server.lock() = server.into();
    }

    /// A namespace has no dots, so no two Applications have the same.
    pub fn qualified_name(&self) -> String {
        format!("{}.{}", self.tenant.name, self.name)
    }

    pub fn command_name(&self) -> String {
        holdfast_api::command_name(&self.tenant.name, &self.name)
    }

    pub fn wake(&self) {
        self.woken.notify_one();
    }

    pub fn inventory_changed(&self, revision: u64) {
        self.inventory_revision.store(revision, Relaxed);
        self.wake();
    }

    pub fn remember_secrets(&self, redactor: &Arc<Redactor>) {
        let mut redactors = self.redactors.lock();
        redactors.retain(|known| known != redactor);
        redactors.insert(0, redactor.clone());
        redactors.truncate(MAX_REDACTORS * self.definition().spec.all_sources().len().max(1));
    }

    /// Whatever is said about the Application, in its status, an event or the log, passes through here.
    /// Secrets are masked first, since one that was cut in two could not be found.
    pub fn shown(&self, text: &str, max_bytes: usize) -> String {
        let text = self.redactors.lock().iter().fold(text.to_owned(), |text, redactor| redactor.mask(&text));
        if text.len() <= max_bytes { text } else { format!("{}…", &text[..text.floor_char_boundary(max_bytes)]) }
    }

    pub fn path(&self) -> String {
        format!("/apis/holdfast.dev/v1alpha1/namespaces/{}/applications/{}", self.tenant.name, self.name)
    }
}
