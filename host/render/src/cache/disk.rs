//! Cache files. Any failure here costs speed and nothing else, so none is returned.

use std::{
    fs::{self, DirBuilder},
    io::{self, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use blake3::Hash;
use serde::{Serialize, de::DeserializeOwned};

/// The folder is measured about once for each of these that is written.
const TRIM_EVERY_BYTES: u64 = 32 << 20;

/// What a file takes on disk at least.
const BLOCK_BYTES: u64 = 4096;

/// Values by key, each in a file that starts with a checksum of both.
pub struct Entries {
    pub dir: PathBuf,
    pub max_bytes: u64,
}

impl Entries {
    pub fn get<T: DeserializeOwned>(&self, key: &Hash) -> Option<T> {
        let bytes = fs::read(self.path(key)).ok()?;
        let (checksum, value) = bytes.split_first_chunk()?;
        (blake3::keyed_hash(key.as_bytes(), value) == *checksum).then(|| postcard::from_bytes(value).ok())?
    }

    pub fn put(&self, key: &Hash, value: &impl Serialize) {
        let Ok(value) = postcard::to_stdvec(value) else { return };
        // It would push out everything else.
        if value.len() as u64 > self.max_bytes / 2 {
            return;
        }
        let checksum = blake3::keyed_hash(key.as_bytes(), &value);
        write(&self.path(key), &[checksum.as_bytes(), &value]);
        // The checksum serves as dice, so that short-lived processes need no shared counter.
        let dice = u64::from_le_bytes(*checksum.as_bytes().first_chunk().expect("a hash has 32 bytes"));
        if dice % TRIM_EVERY_BYTES.min(self.max_bytes / 8 + 1) < value.len() as u64 + BLOCK_BYTES {
            trim(&self.dir, self.max_bytes);
        }
    }

    fn path(&self, key: &Hash) -> PathBuf {
        self.dir.join(key.to_hex().as_str())
    }
}

/// Writes a file whole or not at all, readable by its owner alone.
pub fn write(path: &Path, parts: &[&[u8]]) {
    let attempt = || -> io::Result<()> {
        let dir = path.parent().ok_or(io::ErrorKind::NotFound)?;
        DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
        let mut file = tempfile::NamedTempFile::new_in(dir)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.persist(path).map(drop).map_err(|fault| fault.error)
    };
    if let Err(error) = attempt() {
        tracing::debug!(path = %path.display(), %error, "cannot write to the cache");
    }
}

/// Removes the oldest files until the rest fit.
pub fn trim(dir: &Path, max_bytes: u64) {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK_BYTES), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(dir).into_iter().flatten().flatten().filter_map(describe).collect();
    files.sort_unstable();
    let mut total = 0;
    for (_, bytes, path) in files.iter().rev() {
        total += bytes;
        if total > max_bytes {
            // Another process may have been quicker.
            let _ = fs::remove_file(path);
        }
    }
}
