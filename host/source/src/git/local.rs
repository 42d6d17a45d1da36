//! A repository on this machine, read in place.

use std::path::PathBuf;
use std::sync::Arc;

use gix::objs::{Find, FindHeader, Kind};
use parking_lot::Mutex;

use super::objects::{self, Commit, MAX_OBJECT_BYTES, Objects};
use super::origin::Origin;
use super::refs::{Refs, Target};
use crate::error::Cause;
use crate::net::Network;

pub(super) struct Local {
    path: PathBuf,
    /// Whose policy must allow the path, unless that is trusted.
    guard: Option<Arc<Network>>,
    opened: Mutex<Option<Arc<Opened>>>,
}

struct Opened {
    repository: gix::ThreadSafeRepository,
    /// Handles between reads. Each remembers the packs it has seen, and serves one thread at a time.
    idle: Mutex<Vec<gix::odb::Handle>>,
}

impl Local {
    pub fn new(path: PathBuf, guard: Option<Arc<Network>>) -> Self {
        Self { path, guard, opened: Mutex::default() }
    }

    /// Keeps the repository open between calls, but tries a fresh one before failing: it may have been replaced.
    fn with_open<T>(&self, work: impl Fn(&Arc<Opened>) -> Result<T, Cause>) -> Result<T, Cause> {
        let known = self.opened.lock().clone();
        if let Some(Ok(done)) = known.as_ref().map(&work) {
            return Ok(done);
        }
        self.start_afresh();
        let path = match &self.guard {
            Some(network) => network.policy.real_path(&self.path)?,
            None => self.path.clone(),
        };
        let limit = format!("gitoxide.objects.allocLimit={MAX_OBJECT_BYTES}");
        let options = gix::open::Options::isolated().config_overrides([limit]);
        let repository = gix::ThreadSafeRepository::open_opts(path, options)
            .map_err(|error| format!("no git repository can be opened there: {error}"))?;
        let opened = Arc::new(Opened { repository, idle: Mutex::default() });
        *self.opened.lock() = Some(opened.clone());
        work(&opened)
    }
}

impl Origin for Local {
    fn poll(&self, _prefixes: &[String]) -> Result<Refs, Cause> {
        self.with_open(|opened| {
            let store = &opened.repository.refs;
            let mut refs = Refs::new();
            let mut symbolic = Vec::new();
            let head = store.find("HEAD")?;
            // Git also passes over a ref that is broken, rather than let it hide all the others.
            for reference in store.iter()?.all()?.flatten().chain([head]) {
                let name = reference.name.as_bstr().to_string();
                match reference.target {
                    gix::refs::Target::Object(id) => drop(refs.insert(name, id.into())),
                    gix::refs::Target::Symbolic(target) => symbolic.push((name, target.as_bstr().to_string())),
                }
            }
            for (name, target) in symbolic {
                refs.extend(refs.get(&target).copied().map(|target| (name, target)));
            }
            Ok(refs)
        })
    }

    fn fetch(&self, target: Target) -> Result<(Commit, Arc<dyn Objects>), Cause> {
        self.with_open(|opened| Ok((objects::peel(&**opened, target.peeled)?, opened.clone() as Arc<dyn Objects>)))
    }

    fn start_afresh(&self) {
        *self.opened.lock() = None;
    }
}

impl Opened {
    fn with_handle<T>(&self, work: impl FnOnce(&gix::odb::Handle) -> T) -> T {
        let idle = self.idle.lock().pop();
        let handle = idle.unwrap_or_else(|| {
            let mut handle = self.repository.objects.to_cache();
            // A replaced object would not match its id, and a fetch would not see it either.
            handle.ignore_replacements = true;
            handle
        });
        let done = work(&handle);
        self.idle.lock().push(handle);
        done
    }
}

impl Objects for Opened {
    fn size(&self, id: &gix::oid) -> gix::Result<Option<u64>> {
        self.with_handle(|handle| Ok(handle.try_header(id)?.map(|header| header.size)))
    }

    fn load(&self, id: &gix::oid, buffer: &mut Vec<u8>) -> gix::Result<Option<Kind>> {
        self.with_handle(|handle| Ok(handle.try_find(id, buffer)?.map(|data| data.kind)))
    }
}
