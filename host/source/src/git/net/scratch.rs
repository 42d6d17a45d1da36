//! A private folder for the length of one call. One that a killed process left is removed by a later call.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;

use tempfile::TempDir;

use crate::error::Cause;

const PREFIX: &str = "holdfast-scratch-";

pub(super) struct Scratch {
    folder: TempDir,
    /// Says that the folder's owner is alive. The kernel lets go of it however the process ends.
    _lock: File,
}

impl Scratch {
    pub fn new(parent: &Path) -> Result<Self, Cause> {
        Self::create(parent).map_err(|error| format!("cannot write in {}: {error}", parent.display()).into())
    }

    fn create(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        // Keeps others from taking the new folder for abandoned before it is locked.
        let turn = File::open(parent)?;
        turn.lock()?;
        remove_abandoned(parent)?;
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn write_private(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        OpenOptions::new().write(true).create_new(true).mode(0o600).open(self.path().join(name))?.write_all(bytes)
    }
}

fn remove_abandoned(parent: &Path) -> io::Result<()> {
    for entry in fs::read_dir(parent)?.flatten() {
        let is_scratch = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.file_type().is_ok_and(|file_type| file_type.is_dir());
        if is_scratch
            && File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok())
            && let Err(error) = fs::remove_dir_all(entry.path())
            && error.kind() != io::ErrorKind::NotFound
        {
            tracing::warn!(path = %entry.path().display(), %error, "cannot remove an abandoned folder");
        }
    }
    Ok(())
}
