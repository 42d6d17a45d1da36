//! Finds a plugin's bytes by name. Only their default grants tell the bundled plugins from a user's.

use std::{
    borrow::Cow,
    collections::{BTreeMap, HashMap},
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use blake3::Hash;
use holdfast_api::Grant;
use holdfast_objects::{Reason, Refusal};
use parking_lot::Mutex;

use crate::{
    Grants, Lifetime, Limits, Options,
    sandbox::{Loaded, Sandbox},
};

pub const MAX_PLUGIN_BYTES: u64 = 128 << 20;

/// The plugins inside the binary: name, blake3 hash, component.
pub type Bundle = &'static [(&'static str, [u8; 32], &'static [u8])];

/// Changes whenever a file's content does: inode, size, and the time of the last change.
type Stamp = (u64, u64, i64, i64);

/// A component, with what it may do.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) code: Arc<Code>,
    pub grants: Grants,
    pub limits: Limits,
}

pub(crate) struct Code {
    pub digest: Hash,
    wasm: Cow<'static, [u8]>,
    /// Filled on the first cache miss. Other renders of this plugin wait for it; no other plugin's do.
    loaded: Mutex<Option<Arc<Loaded>>>,
}

pub(crate) struct Plugins {
    bundled: BTreeMap<&'static str, Arc<Code>>,
    dir: Option<PathBuf>,
    /// Whether a name that ends in `.wasm` is a path. An Application in a cluster may not name files.
    paths_allowed: bool,
    files: Mutex<HashMap<PathBuf, (Stamp, Arc<Code>)>>,
    grants: Vec<(String, Grant)>,
    limits: Limits,
}

impl Plugin {
    pub fn new(wasm: Vec<u8>, grants: Grants, limits: Limits) -> Self {
        Self { code: Code::new(blake3::hash(&wasm), wasm.into()), grants, limits }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.code.wasm
    }
}

impl Code {
    fn new(digest: Hash, wasm: Cow<'static, [u8]>) -> Arc<Self> {
        Arc::new(Self { digest, wasm, loaded: Mutex::new(None) })
    }

    pub fn load(&self, sandbox: &Sandbox) -> Result<Arc<Loaded>, Refusal> {
        let mut slot = self.loaded.lock();
        match &*slot {
            Some(loaded) => Ok(loaded.clone()),
            None => Ok(slot.insert(Arc::new(sandbox.load(&self.digest, &self.wasm)?)).clone()),
        }
    }
}

impl Plugins {
    pub fn new(options: &Options) -> Self {
        Self {
            bundled: options
                .bundle
                .iter()
                .map(|&(name, digest, wasm)| (name, Code::new(digest.into(), wasm.into())))
                .collect(),
            dir: options.plugin_dir.clone(),
            paths_allowed: options.lifetime == Lifetime::Command,
            files: Mutex::default(),
            grants: options.grants.clone(),
            limits: options.limits,
        }
    }

    /// `NAME.wasm` in the plugin folder comes before a bundled plugin of that name.
    pub fn find(&self, name: &str) -> Result<Plugin, Refusal> {
        if self.paths_allowed && name.ends_with(".wasm") {
            let code =
                self.file(Path::new(name))?.ok_or_else(|| Reason::PluginNotFound.because("there is no such file"))?;
            let stem = Path::new(name).file_stem().unwrap_or_default().to_string_lossy();
            return Ok(self.granted(&stem, code, Grants::default()));
        }
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        if let Some(dir) = self.dir.as_ref().filter(|_| is_plain)
            && let Some(code) = self.file(&dir.join(format!("{name}.wasm")))?
        {
            return Ok(self.granted(name, code, Grants::default()));
        }
        let code = self.bundled.get(name).ok_or_else(|| {
            let bundled = self.bundled.keys().copied().collect::<Vec<_>>().join(", ");
            let message = format!("there is no such plugin. Bundled: {bundled}. Others come from a Plugin resource, or NAME.wasm in --plugin-dir");
            Reason::PluginNotFound.because(message)
        })?;
        Ok(self.granted(name, code.clone(), Grants::of_bundled(name)))
    }

    fn granted(&self, name: &str, code: Arc<Code>, mut grants: Grants) -> Plugin {
        grants.extend(self.grants.iter().filter(|(to, _)| to == name || to == "*").map(|(_, grant)| *grant));
        Plugin { code, grants, limits: self.limits }
    }

    fn file(&self, path: &Path) -> Result<Option<Arc<Code>>, Refusal> {
        let unreadable = |why: &dyn std::fmt::Display| {
            Reason::PluginInvalid.because(format!("cannot read {}: {why}", path.display()))
        };
        let metadata = match fs::metadata(path) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => {
                self.files.lock().remove(path);
                return Ok(None);
            }
            other => other.map_err(|why| unreadable(&why))?,
        };
        if !metadata.is_file() || metadata.len() > MAX_PLUGIN_BYTES {
            return Err(unreadable(&format!("it is not a file of at most {} MiB", MAX_PLUGIN_BYTES >> 20)));
        }
        let mut files = self.files.lock();
        if let Some((_, plugin)) = files.get(path).filter(|(known, _)| *known == stamp(&metadata)) {
            return Ok(Some(plugin.clone()));
        }
        let wasm = fs::read(path).map_err(|why| unreadable(&why))?;
        let plugin = Code::new(blake3::hash(&wasm), wasm.into());
        files.insert(path.to_owned(), (stamp(&metadata), plugin.clone()));
        Ok(Some(plugin))
    }
}

fn stamp(metadata: &fs::Metadata) -> Stamp {
    (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec())
}

/// A value that changes when a plugin in the folder is added, replaced or removed.
pub fn folder_state(dir: &Path) -> impl PartialEq + Send + use<> {
    let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| Some((stamp(&fs::metadata(&path).ok()?), path))).collect::<std::collections::BTreeSet<_>>()
}
