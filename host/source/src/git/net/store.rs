//! A bare, shallow store: the packs of some fetches, each of which builds on those before it.
//!
//! A pack is checked, indexed, mapped and then unlinked. So nothing can truncate it under a reader, a kill
//! leaves no half-written store, and its space comes back with its last snapshot. The price is one
//! shallow fetch after a restart.

use std::io::BufRead;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use gix::ObjectId;
use gix::objs::{Data, Find, Kind};
use gix::odb::pack::data::decode::header::ResolvedBase;
use gix::odb::pack::{Bundle, bundle, cache};

use super::scratch::Scratch;
use crate::error::Cause;
use crate::git::objects::{HASH, MAX_OBJECT_BYTES, Objects};

#[derive(Clone, Default)]
pub(super) struct Store {
    packs: Vec<Arc<Bundle>>,
    /// One per fetch. All their files are here, and none of their history.
    pub commits: Vec<ObjectId>,
}

impl Store {
    /// A store with one more pack, whose deltas may refer to objects of this one.
    pub fn with_pack(&self, pack: &mut dyn BufRead, scratch: &Scratch) -> Result<Self, Cause> {
        let options = bundle::write::Options {
            // Repositories are fetched side by side already.
            thread_limit: Some(2),
            alloc_limit_bytes: Some(MAX_OBJECT_BYTES),
            ..Default::default()
        };
        let (folder, never) = (Some(scratch.path()), AtomicBool::new(false));
        let progress = &mut gix::progress::Discard;
        let written = Bundle::write_to_directory(pack, folder, progress, &never, Some(self), HASH, options)?;
        let mut store = self.clone();
        store.packs.extend(written.to_bundle().transpose()?.map(Arc::new));
        Ok(store)
    }

    fn locate(&self, id: &gix::oid) -> Option<(&Bundle, u32)> {
        self.packs.iter().rev().find_map(|bundle| Some((&**bundle, bundle.index.lookup(id)?)))
    }
}

impl Find for Store {
    fn try_find<'a>(&self, id: &gix::oid, buffer: &'a mut Vec<u8>) -> gix::Result<Option<Data<'a>>> {
        let Some((bundle, index)) = self.locate(id) else { return Ok(None) };
        let (data, _) = bundle.get_object_by_index(index, buffer, &mut Default::default(), &mut cache::Never)?;
        Ok(Some(data))
    }
}

impl Objects for Store {
    fn size(&self, id: &gix::oid) -> gix::Result<Option<u64>> {
        let Some((bundle, index)) = self.locate(id) else { return Ok(None) };
        let entry = |index| bundle.pack.entry(bundle.index.pack_offset_at_index(index));
        let base =
            |id: &gix::oid| bundle.index.lookup(id).map(|base| entry(base).map(ResolvedBase::InPack)).transpose();
        Ok(Some(bundle.pack.decode_header(entry(index)?, &mut Default::default(), &base)?.object_size))
    }

    fn load(&self, id: &gix::oid, buffer: &mut Vec<u8>) -> gix::Result<Option<Kind>> {
        Ok(self.try_find(id, buffer)?.map(|data| data.kind))
    }
}
