//! A folder on disk as a [`Tree`]. Files are read as they are at each call, but which paths are folders is
//! remembered, so open it anew for each render.

use std::collections::HashSet;
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::OnceLock;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use parking_lot::Mutex;
use rustix::fs::{AtFlags, FileType, OFlags};
use rustix::io::Errno;

use crate::error::{check_not_lfs_pointer, check_size, shown};
use crate::git::gitmodules;
use crate::walk::{self, Node, Nodes};
use crate::{ContentId, Entry, File, Kind, MAX_FILE_BYTES, Stat, Tree, TreeError};

#[derive(Debug)]
pub struct Folder {
    root: Dir,
    submodule_paths: OnceLock<HashSet<String>>,
    /// Every path is walked from the root, so most of what is looked at is one of these.
    folders: Mutex<HashSet<String>>,
    left_out: HashSet<String>,
}

impl Folder {
    pub fn open(root: &Path) -> Result<Self, TreeError> {
        let root = Dir::open_ambient_dir(root, cap_std::ambient_authority())
            .map_err(|cause| TreeError::io(&root.to_string_lossy(), cause))?;
        Ok(Self { root, submodule_paths: OnceLock::new(), folders: Mutex::default(), left_out: HashSet::new() })
    }

    /// As if these files and folders were not there.
    pub fn without(self, paths: HashSet<String>) -> Self {
        Self { left_out: paths, ..self }
    }

    /// The walk has vetted the path, but the folder may have changed since, so nothing is taken on trust.
    fn load(&self, path: &str) -> Result<Vec<u8>, TreeError> {
        let io = |cause| TreeError::io(path, cause);
        // Opening a pipe would otherwise wait for a writer.
        let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
        let file = self.root.open_with(path, OpenOptions::new().read(true).custom_flags(flags)).map_err(io)?;
        let metadata = file.metadata().map_err(io)?;
        if !metadata.is_file() {
            return Err(TreeError::SpecialFile { path: shown(path) });
        }
        check_size(path, metadata.len())?;
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(io)?;
        check_size(path, bytes.len() as u64)?;
        Ok(bytes)
    }

    fn entries(&self, path: &str) -> Result<Vec<Entry>, TreeError> {
        let io = |cause| TreeError::io(path, cause);
        let mut entries = Vec::new();
        for entry in self.root.read_dir(shown(path)).map_err(io)? {
            let entry = entry.map_err(io)?;
            let name = entry.file_name().into_vec();
            if walk::is_hidden(&name) {
                continue;
            }
            let name = String::from_utf8(name).map_err(|error| TreeError::non_utf8(path, error.as_bytes()))?;
            if self.left_out.contains(format!("{path}/{name}").trim_start_matches('/')) {
                continue;
            }
            let mut file_type = entry.file_type().map_err(io)?;
            // Some file systems leave the type out of a listing.
            if file_type == cap_std::fs::FileType::unknown() {
                file_type = entry.metadata().map_err(io)?.file_type();
            }
            let kind = match file_type {
                file_type if file_type.is_dir() => Kind::Directory,
                file_type if file_type.is_symlink() => Kind::Symlink,
                _ => Kind::File,
            };
            entries.push(Entry { name, kind });
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// Git leaves an empty folder for a submodule that is not checked out.
    fn check_not_absent_submodule(&self, path: &str) -> Result<(), TreeError> {
        let submodule_paths = self.submodule_paths.get_or_init(|| {
            let config = self.load(".gitmodules").unwrap_or_default();
            gitmodules::parse(&config).into_iter().map(|submodule| submodule.path).collect()
        });
        if submodule_paths.contains(path) && self.entries(path)?.is_empty() {
            return Err(TreeError::Submodule { path: shown(path) });
        }
        Ok(())
    }
}

impl Nodes for Folder {
    type Id = ();

    fn root(&self) {}

    fn child(&self, (): (), path: &str) -> Result<Option<Node<()>>, TreeError> {
        if self.folders.lock().contains(path) {
            return Ok(Some(Node::Directory(())));
        }
        if self.left_out.contains(path) {
            return Ok(None);
        }
        let (parent, name) = walk::split(path);
        // One system call where cap-std makes three. Only the type is taken from it: names, link targets
        // and bytes all come through cap-std.
        let mode = match rustix::fs::statat(&self.root, path, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat.st_mode,
            Err(Errno::NOENT) => return self.check_not_absent_submodule(parent).map(|()| None),
            Err(Errno::NAMETOOLONG) if name.len() > 255 => return Ok(None),
            Err(cause) => return Err(TreeError::io(path, cause)),
        };
        Ok(Some(match FileType::from_raw_mode(mode) {
            FileType::RegularFile => Node::File(()),
            FileType::Directory => {
                self.folders.lock().insert(path.to_owned());
                Node::Directory(())
            }
            FileType::Symlink => {
                let target = self.root.read_link_contents(path).map_err(|cause| TreeError::io(path, cause))?;
                Node::Link(target.into_os_string().into_vec())
            }
            _ => return Err(TreeError::SpecialFile { path: shown(path) }),
        }))
    }
}

impl Tree for Folder {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        let Some(found) = walk::find_kind(self, path, Kind::File)? else { return Ok(None) };
        let bytes = self.load(&found.real_path)?;
        check_not_lfs_pointer(&found.real_path, &bytes)?;
        Ok(Some(File { id: blake3::hash(&bytes), bytes }))
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        Ok(self.read(path)?.map(|file| file.id))
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        let Some(found) = walk::find_kind(self, path, Kind::Directory)? else { return Ok(None) };
        let entries = self.entries(&found.real_path)?;
        if entries.is_empty() {
            self.check_not_absent_submodule(&found.real_path)?;
        }
        Ok(Some(entries))
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError> {
        Ok(walk::find(self, path)?.map(Stat::from))
    }
}
