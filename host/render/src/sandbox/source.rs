//! The `source` import.

use holdfast_objects::{Reason, digest};
use holdfast_source::Kind;

use super::{Call, bindings::holdfast::plugin::source};
use crate::question::{Question, SourceQuestion};

impl source::Host for Call {
    fn read(&mut self, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        self.ask(Question::Source(SourceQuestion::Read(path.clone())), |world| {
            let file = world.tree.read(&path);
            file.map(|file| (digest(&file.as_ref().map(|file| file.id)), file.map(|file| file.bytes)))
        })
    }

    fn list(&mut self, path: String) -> wasmtime::Result<Option<Vec<source::Entry>>> {
        let entries = self.ask(Question::Source(SourceQuestion::List(path.clone())), |world| {
            world.tree.list(&path).map(|entries| (digest(&entries), entries))
        })?;
        let entry = |entry: holdfast_source::Entry| source::Entry { name: entry.name, kind: kind(entry.kind) };
        Ok(entries.map(|entries| entries.into_iter().map(entry).collect()))
    }

    fn stat(&mut self, path: String) -> wasmtime::Result<Option<source::Metadata>> {
        let found = self.ask(Question::Source(SourceQuestion::Stat(path.clone())), |world| {
            world.tree.stat(&path).map(|found| (digest(&found), found))
        })?;
        Ok(found.map(|found| source::Metadata { kind: kind(found.kind), real_path: found.real_path }))
    }

    fn fetch(&mut self, _: source::Remote) -> wasmtime::Result<String> {
        Err(Reason::CapabilityDenied.because("remote bases and charts are not supported").into())
    }
}

fn kind(kind: Kind) -> source::EntryKind {
    match kind {
        Kind::File => source::EntryKind::File,
        Kind::Directory => source::EntryKind::Directory,
        Kind::Symlink => source::EntryKind::Symlink,
    }
}
