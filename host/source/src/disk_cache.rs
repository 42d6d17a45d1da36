//! Downloads, kept for the next process. Losing or damaging them costs a download and nothing else.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::time::SystemTime;

const MAX_BYTES: u64 = 512 << 20;

/// What a file is reckoned to take at least, which also bounds their number.
const MIN_FILE_BYTES: u64 = 64 << 10;

pub(crate) struct DiskCache {
    dir: PathBuf,
}

impl DiskCache {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir }
    }

    pub fn get(&self, key: blake3::Hash) -> Option<Vec<u8>> {
        let mut file = File::open(self.path(key)).ok()?;
        let (mut sum, mut bytes) = ([0; blake3::OUT_LEN], Vec::new());
        file.read_exact(&mut sum).and_then(|()| file.read_to_end(&mut bytes)).ok()?;
        // On a read-only disk nothing is evicted either.
        let _ = file.set_modified(SystemTime::now());
        (checksum(key, &bytes) == sum).then_some(bytes)
    }

    pub fn put(&self, key: blake3::Hash, bytes: &[u8]) {
        if let Err(error) = self.write(key, bytes).and_then(|()| self.evict_least_used()) {
            tracing::warn!(path = %self.dir.display(), %error, "cannot keep a download");
        }
    }

    fn write(&self, key: blake3::Hash, bytes: &[u8]) -> io::Result<()> {
        self.dir.parent().map_or(Ok(()), fs::create_dir_all)?;
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.dir)?;
        file.write_all(checksum(key, bytes).as_bytes())?;
        file.write_all(bytes)?;
        file.persist(self.path(key))?;
        Ok(())
    }

    fn evict_least_used(&self) -> io::Result<()> {
        let described = fs::read_dir(&self.dir)?.flatten().filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().max(MIN_FILE_BYTES), entry.path()))
        });
        let mut files: Vec<_> = described.collect();
        files.sort_unstable();
        let mut total = 0;
        for (_, size, path) in files.iter().rev() {
            total += size;
            if total > MAX_BYTES {
                // Another process may have been quicker.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn path(&self, key: blake3::Hash) -> PathBuf {
        self.dir.join(key.to_string())
    }
}

/// Covers the key, so that one file cannot pass for another.
fn checksum(key: blake3::Hash, bytes: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.as_bytes(), bytes)
}
