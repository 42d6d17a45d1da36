//! Reads live objects, each once, and words what may have to be said after a Secret has been read.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use holdfast_sdk::Host;
use serde_json::Value as Json;

pub struct Cluster<'a> {
    host: &'a dyn Host,
    /// A chart may be rendered several times over, and each time must see the same.
    objects: RefCell<HashMap<[String; 4], Option<Rc<Json>>>>,
    phrases: RefCell<Vec<String>>,
    has_read_a_secret: Cell<bool>,
}

impl<'a> Cluster<'a> {
    pub fn new(host: &'a dyn Host) -> Self {
        Self { host, objects: RefCell::default(), phrases: RefCell::default(), has_read_a_secret: Cell::new(false) }
    }

    /// Notes phrases for the host, which gets them before anything secret is read. Says whether that is still ahead.
    pub fn prepare(&self, phrases: impl IntoIterator<Item = String>) -> bool {
        self.phrases.borrow_mut().extend(phrases);
        !self.has_read_a_secret.get()
    }

    pub fn seed(&self) -> [u8; 32] {
        self.hand_over_phrases();
        self.has_read_a_secret.set(true);
        self.host.seed()
    }

    pub fn object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<Rc<Json>> {
        let read = || {
            let found =
                self.reading(kind, || Vec::from_iter(self.host.live_object(api_version, kind, namespace, name)));
            found.into_iter().next().map(Rc::new)
        };
        self.objects
            .borrow_mut()
            .entry([api_version, kind, namespace, name].map(str::to_owned))
            .or_insert_with(read)
            .clone()
    }

    pub fn objects(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Json> {
        self.reading(kind, || self.host.live_objects(api_version, kind, namespace))
    }

    fn reading(&self, kind: &str, read: impl FnOnce() -> Vec<Json>) -> Vec<Json> {
        if kind != "Secret" {
            return read();
        }
        self.hand_over_phrases();
        let found = read();
        self.has_read_a_secret.set(self.has_read_a_secret.get() || !found.is_empty());
        found
    }

    fn hand_over_phrases(&self) {
        let phrases = self.phrases.take();
        if !phrases.is_empty() && !self.has_read_a_secret.get() {
            self.host.prepare(&phrases);
        }
    }
}
