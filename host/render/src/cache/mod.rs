//! Stage outputs, keyed by what the stage read.
//!
//! A lookup has two steps. The stage's key (plugin, parameters, input) gives the lists of questions that it has asked
//! before. Today's answers to one of those lists then give the key of an output. So any number of Applications and
//! commits can share a stage's key, and a hit needs no comparison: a different answer is a different key.

pub(crate) mod disk;

use std::{
    collections::{BTreeMap, HashMap},
    env,
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use blake3::Hash;
use holdfast_manifest::packed::{Packed, PackedNode};
use holdfast_objects::{Refusal, Rendered, digest};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{Message, explain::Ingredients, question::Question, world::World};

const MAX_MEMORY_BYTES: u64 = 64 << 20;

/// With a disk behind it, memory need only hold what is shared or recent. Applications keep their own renders.
const MAX_MEMORY_BYTES_WITH_DISK: u64 = 8 << 20;

/// Lists of questions kept for one stage: enough for a few branches and a revert.
const MAX_LISTS: usize = 6;

/// `HOLDFAST_CACHE_DIR`, or the user's cache folder.
pub fn default_cache_dir() -> Option<PathBuf> {
    let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let users = || set("XDG_CACHE_HOME").or_else(|| Some(set("HOME")?.join(".cache")));
    set("HOLDFAST_CACHE_DIR").or_else(|| Some(users()?.join("holdfast")))
}

pub(crate) type Questions = Arc<[Question]>;

/// What a stage returned, once it has passed validation.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Output {
    pub objects: Vec<Arc<Packed>>,
    pub messages: Vec<Message>,
    pub expires: Option<u64>,
    #[serde(skip)]
    digest: OnceLock<Hash>,
    #[serde(skip)]
    rendered: OnceLock<Rendered>,
}

impl Output {
    pub fn new(objects: Vec<Arc<Packed>>, messages: Vec<Message>, expires: Option<u64>) -> Self {
        Self { objects, messages, expires, ..Self::default() }
    }

    pub fn digest(&self) -> Hash {
        *self.digest.get_or_init(|| digest(&self.objects))
    }

    pub fn rendered(&self, allow_empty: bool) -> Result<Rendered, Refusal> {
        match self.rendered.get() {
            Some(rendered) => Ok(rendered.clone()),
            None => {
                Rendered::validate(&self.objects, allow_empty).map(|valid| self.rendered.get_or_init(|| valid).clone())
            }
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
enum Entry {
    Lists(Arc<Vec<Questions>>),
    Output(Arc<Output>),
}

#[derive(Clone)]
struct Bytes;

impl quick_cache::Weighter<Hash, Entry> for Bytes {
    fn weight(&self, _: &Hash, entry: &Entry) -> u64 {
        // With a guess at what is not worth counting: short strings, headers, validated ids.
        let object = |object: &Arc<Packed>| object.text.len() + object.nodes.len() * size_of::<PackedNode>() + 400;
        (200 + match entry {
            Entry::Lists(lists) => lists.iter().map(|list| list.len() * 100).sum::<usize>(),
            Entry::Output(output) => output.objects.iter().map(object).sum(),
        }) as u64
    }
}

pub(crate) struct Cache {
    memory: quick_cache::sync::Cache<Hash, Entry, Bytes>,
    disk: Option<disk::Entries>,
    in_flight: Mutex<HashMap<Hash, Arc<Mutex<()>>>>,
}

impl Cache {
    pub fn new(dir: Option<PathBuf>, max_disk_bytes: u64) -> Self {
        // One shard, or an output larger than a shard's share would never be kept.
        let mut options = quick_cache::OptionsBuilder::new();
        let bytes = if dir.is_some() { MAX_MEMORY_BYTES_WITH_DISK } else { MAX_MEMORY_BYTES };
        options.shards(1).estimated_items_capacity(256).weight_capacity(bytes);
        let options = options.build().expect("the options are complete");
        Self {
            memory: quick_cache::sync::Cache::with_options(options, Bytes, <_>::default(), <_>::default()),
            disk: dir.map(|dir| disk::Entries { dir, max_bytes: max_disk_bytes }),
            in_flight: Mutex::default(),
        }
    }

    pub fn find(&self, stage: &Hash, world: &World) -> Option<(Questions, Arc<Output>)> {
        self.lists(stage).iter().find_map(|questions| {
            let answers: Option<Vec<_>> = questions.iter().map(|question| world.fingerprint(question)).collect();
            let Entry::Output(output) = self.get(&digest(&(stage, questions, answers?)))? else { return None };
            Some((questions.clone(), output))
        })
    }

    pub fn store(&self, stage: &Hash, questions: &Questions, answers: &BTreeMap<Question, Hash>, output: &Arc<Output>) {
        self.put(digest(&(stage, questions, answers.values().collect::<Vec<_>>())), Entry::Output(output.clone()));
        let known = self.lists(stage);
        // Written even if unchanged. The oldest files are trimmed first, and no output is found without its list.
        let older = known.iter().filter(|list| *list != questions).take(MAX_LISTS - 1);
        self.put(*stage, Entry::Lists(Arc::new([questions].into_iter().chain(older).cloned().collect())));
    }

    pub fn last_run(&self, place: &Hash) -> Option<Ingredients> {
        self.disk.as_ref()?.get(place)
    }

    pub fn remember_run(&self, place: &Hash, run: &Ingredients) {
        self.disk.iter().for_each(|disk| disk.put(place, run));
    }

    /// Runs `work` while no other thread does for this key.
    pub fn alone<T>(&self, key: Hash, work: impl FnOnce() -> T) -> T {
        let turn = self.in_flight.lock().entry(key).or_default().clone();
        let result = {
            let _mine = turn.lock();
            work()
        };
        let mut in_flight = self.in_flight.lock();
        drop(turn);
        in_flight.retain(|_, turn| Arc::strong_count(turn) > 1);
        result
    }

    fn lists(&self, stage: &Hash) -> Arc<Vec<Questions>> {
        if let Some(Entry::Lists(lists)) = self.get(stage) { lists } else { Arc::default() }
    }

    fn get(&self, key: &Hash) -> Option<Entry> {
        self.memory.get(key).or_else(|| {
            let entry: Entry = self.disk.as_ref()?.get(key)?;
            self.memory.insert(*key, entry.clone());
            Some(entry)
        })
    }

    fn put(&self, key: Hash, entry: Entry) {
        if let Some(disk) = &self.disk {
            disk.put(&key, &entry);
        }
        self.memory.insert(key, entry);
    }
}
