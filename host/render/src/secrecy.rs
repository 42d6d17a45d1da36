//! Secrets within one render: each is fetched once, and all that may derive from one is known afterwards.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use holdfast_manifest::{packed::Packed, yaml};
use holdfast_objects::{Redactor, Rendered};
use holdfast_source::Tree;
use parking_lot::Mutex;
use serde_json::{Map, Value};

/// The SecretStores that an Application may use. An error must not quote the path, a value or a credential.
pub trait Secrets: Send + Sync {
    fn read(&self, store: &str, path: &str, version: Option<&str>) -> Result<Option<Map<String, Value>>, String>;

    /// `None` if no key fits.
    fn decrypt(&self, store: &str, ciphertext: &[u8]) -> Result<Option<Vec<u8>>, String>;
}

type Location = (String, String, Option<String>);

#[derive(Default)]
pub(crate) struct Fetched(Mutex<State>);

#[derive(Default)]
struct State {
    /// As JSON.
    read: HashMap<Location, Option<String>>,
    stores: BTreeSet<String>,
    values: Vec<String>,
}

impl Fetched {
    pub fn read(&self, secrets: &dyn Secrets, location: Location) -> Result<Option<String>, String> {
        let mut state = self.0.lock();
        if let Some(known) = state.read.get(&location) {
            return Ok(known.clone());
        }
        state.stores.insert(location.0.clone());
        let data = secrets.read(&location.0, &location.1, location.2.as_deref())?.map(Value::Object);
        data.iter().for_each(|data| leaves(data, &mut state.values));
        Ok(state.read.entry(location).or_insert(data.map(|data| data.to_string())).clone())
    }

    pub fn decrypt(&self, secrets: &dyn Secrets, store: &str, ciphertext: &[u8]) -> Result<Option<Vec<u8>>, String> {
        let mut state = self.0.lock();
        state.stores.insert(store.to_owned());
        let plain = secrets.decrypt(store, ciphertext)?;
        state.values.extend(plain.clone().and_then(|plain| String::from_utf8(plain).ok()));
        Ok(plain)
    }

    /// The names of the stores that were asked, whether or not they answered.
    pub fn stores(&self) -> BTreeSet<String> {
        self.0.lock().stores.clone()
    }

    /// Masks the stores' values, and any text of `output` that the pipeline did not have before it met them.
    /// That covers a secret however a plugin has transformed it.
    ///
    /// The names of `valid` objects are needed to tell them apart, so only a value itself is masked in those.
    pub fn redactor(&self, output: &[Arc<Packed>], public: &[Arc<Packed>], valid: Option<&Rendered>) -> Redactor {
        let ids = valid.iter().flat_map(|rendered| rendered.objects()).map(|object| &object.id);
        let names = ids.flat_map(|id| [&*id.kind, &id.namespace, &id.name]);
        let public: HashSet<_> = public.iter().flat_map(|object| object.texts()).chain(names).collect();
        let derived = output.iter().flat_map(|object| object.texts()).filter(|text| !public.contains(text));
        Redactor::new(derived.map(str::to_owned).chain(self.0.lock().values.iter().cloned()))
    }
}

/// For a first stage, which has no input: the files that its objects came from, as they are in the repository.
pub(crate) fn sources_of(output: &[Arc<Packed>], tree: &dyn Tree) -> Vec<Arc<Packed>> {
    let paths: BTreeSet<_> = output.iter().flat_map(|object| &object.files).collect();
    let documents = |path: &String| yaml::parse(path, yaml::decode(path, &tree.read(path).ok()??.bytes).ok()?).ok();
    paths.into_iter().filter_map(documents).flatten().map(|document| Arc::new(Packed::new(&document))).collect()
}

fn leaves(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Object(map) => map.values().for_each(|value| leaves(value, found)),
        Value::Array(items) => items.iter().for_each(|value| leaves(value, found)),
        Value::String(text) => found.push(text.clone()),
        Value::Number(number) => found.push(number.to_string()),
        Value::Null | Value::Bool(_) => {}
    }
}
