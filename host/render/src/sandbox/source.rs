//! The `source` import.

use holdfast_objects::digest;
use holdfast_source::{FilePin, Kind, Tree};

use super::{Call, bindings::holdfast::plugin::source, convert, types};
use crate::{
    Remote,
    question::{InnerStage, Question, SourceQuestion},
    world::unanswered,
};

impl source::Host for Call {
    fn read(&mut self, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        self.ask(Question::Source(SourceQuestion::Read(path.clone())), |world| {
            let file = world.run.sources.tree.read(&path);
            file.map(|file| (digest(&file.as_ref().map(|file| file.id)), file.map(|file| file.bytes)))
                .map_err(unanswered)
        })
    }

    fn list(&mut self, path: String) -> wasmtime::Result<Option<Vec<source::Entry>>> {
        let entries = self.ask(Question::Source(SourceQuestion::List(path.clone())), |world| {
            world.run.sources.tree.list(&path).map(|entries| (digest(&entries), entries)).map_err(unanswered)
        })?;
        let entry = |entry: holdfast_source::Entry| source::Entry { name: entry.name, kind: kind(entry.kind) };
        Ok(entries.map(|entries| entries.into_iter().map(entry).collect()))
    }

    fn stat(&mut self, path: String) -> wasmtime::Result<Option<source::Metadata>> {
        let found = self.ask(Question::Source(SourceQuestion::Stat(path.clone())), |world| {
            world.run.sources.tree.stat(&path).map(|found| (digest(&found), found)).map_err(unanswered)
        })?;
        Ok(found.map(|found| source::Metadata { kind: kind(found.kind), real_path: found.real_path }))
    }

    fn fetch(&mut self, remote: source::Remote) -> wasmtime::Result<String> {
        let remote = match remote {
            source::Remote::Git(source::GitRemote { url, revision }) => Remote::Git { url, revision },
            source::Remote::Chart(source::ChartRemote { repository, name, version }) => {
                Remote::Chart { repository, name, version }
            }
            source::Remote::File(url) => Remote::File { url },
        };
        let is_tainted = self.exposure.is_tainted;
        self.ask(Question::Fetch(Box::new(remote.clone())), |world| {
            world.fetch(&remote, is_tainted).map(|pin| (pin, ()))
        })?;
        Ok(match remote {
            Remote::File { .. } => format!("{}/{}", remote.mount_point(), FilePin::PATH),
            _ => remote.mount_point(),
        })
    }

    fn render(&mut self, plugin: String, folder: String, params: String) -> wasmtime::Result<Vec<types::Object>> {
        let (inner, is_tainted) = (InnerStage { plugin, folder, params }, self.exposure.is_tainted);
        let staged = self.ask(Question::Inner(Box::new(inner.clone())), |world| {
            world.inner_stage(&inner, is_tainted).map(|staged| (staged.output.digest(), staged))
        })?;
        self.exposure.is_tainted |= staged.is_tainted;
        Ok(staged.output.objects.iter().map(|object| convert::to_guest(object)).collect())
    }
}

fn kind(kind: Kind) -> source::EntryKind {
    match kind {
        Kind::File => source::EntryKind::File,
        Kind::Directory => source::EntryKind::Directory,
        Kind::Symlink => source::EntryKind::Symlink,
    }
}
