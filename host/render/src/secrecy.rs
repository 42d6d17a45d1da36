//! Secrets within one render: each is fetched once, and all that may derive from one is known afterwards.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

use holdfast_manifest::{Phrases, packed::Packed, yaml};
use holdfast_objects::{Reason, Redactor, Refusal, Rendered};
use holdfast_source::Tree;
use parking_lot::Mutex;
use serde_json::Value;

use crate::{Secrets, run::Trace};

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

    /// A secret that the host got some other way.
    pub fn remember(&self, store: &str, value: &Value) {
        let mut state = self.0.lock();
        state.stores.insert(store.to_owned());
        leaves(value, &mut state.values);
    }

    pub fn take(&self) -> Self {
        Self(Mutex::new(std::mem::take(&mut self.0.lock())))
    }
}

/// A run that is over.
pub(crate) struct Finished {
    pub result: Result<Rendered, Refusal>,
    pub trace: Trace,
    pub fetched: Fetched,
}

impl Finished {
    pub fn withholds(&self) -> bool {
        self.trace.messages.iter().any(|message| message.text == Phrases::WITHHELD)
    }

    /// Masks the stores' values, and any text of the last output that the pipeline does not have without secrets.
    /// That covers a secret however a plugin has transformed it.
    fn redactor(&self, rehearsal: Option<&Self>, tree: &dyn Tree) -> Option<Redactor> {
        let outputs = &self.trace.outputs;
        let last = &outputs.last().filter(|last| last.is_tainted)?.output.objects;
        let rehearsed = rehearsal.into_iter().flat_map(|rehearsal| &rehearsal.trace.outputs);
        let mut public: Vec<_> = outputs
            .iter()
            .chain(rehearsed)
            .filter(|it| !it.is_tainted)
            .flat_map(|it| it.output.objects.clone())
            .collect();
        if public.is_empty() {
            public = sources_of(&outputs[0].output.objects, tree);
        }
        // The names of valid objects are needed to tell them apart, so only a value itself is masked in those.
        let ids = self.result.iter().flat_map(|rendered| rendered.objects()).map(|object| &object.id);
        let names = ids.flat_map(|id| [&*id.kind, &id.namespace, &id.name]);
        let public: HashSet<_> = public.iter().flat_map(|object| object.texts()).chain(names).collect();
        let derived = last.iter().flat_map(|object| object.texts()).filter(|text| !public.contains(text));
        Some(Redactor::new(derived.map(str::to_owned).chain(self.fetched.0.lock().values.iter().cloned())))
    }
}

/// Marks a tainted render's objects, masks its refusal, and lets the rehearsal say what the real run may not.
pub(crate) fn conceal(mut real: Finished, rehearsal: Option<Finished>, tree: &dyn Tree) -> Finished {
    let redactor = real.redactor(rehearsal.as_ref(), tree);
    let (rehearsed, messages) = rehearsal.map(|it| (it.result.err(), it.trace.messages)).unwrap_or_default();
    let is_unclear = |refusal: &Refusal| {
        real.trace.quotes_output || real.trace.lacks_remote || refusal.message.contains(Phrases::WITHHELD)
    };
    real.result = match (real.result, rehearsed.filter(|it| it.reason != Reason::SecretUnavailable), redactor) {
        (Ok(rendered), _, Some(redactor)) => Ok(rendered.tainted(&Arc::new(redactor))),
        (Err(refusal), Some(rehearsed), _) if is_unclear(&refusal) => {
            Err(rehearsed.reason.because(format!("{rehearsed}\n(as rendered with stand-ins for its secrets)")))
        }
        (Err(refusal), _, Some(redactor)) if real.trace.quotes_output => {
            Err(refusal.reason.because(redactor.mask(&refusal.message)))
        }
        (result, ..) => result,
    };
    if !messages.is_empty() {
        real.trace.messages.retain(|message| message.text != Phrases::WITHHELD && !messages.contains(message));
        real.trace.messages.extend(messages);
    }
    real
}

/// For a first stage, which has no input: the files that its objects came from, as they are in the repository.
fn sources_of(output: &[Arc<Packed>], tree: &dyn Tree) -> Vec<Arc<Packed>> {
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
