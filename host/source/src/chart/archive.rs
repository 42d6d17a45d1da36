//! Unpacks a chart into memory, so that nothing in it can touch a real file.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use tar::EntryType;

use crate::error::Cause;
use crate::memory_tree::MemoryTree;
use crate::{MAX_FILE_BYTES, Tree};

pub(super) const MAX_PACKED_BYTES: u64 = 32 << 20;
const MAX_UNPACKED_BYTES: u64 = 100 << 20;
const MAX_ENTRIES: usize = 20_000;
const MAX_PATH_BYTES: usize = 1024;

/// As in Helm, the archive's top folder becomes the root, whatever its name.
pub(super) fn unpack(packed: &[u8]) -> Result<MemoryTree, Cause> {
    // Headers count too, since a long name is read into memory like a file.
    let mut archive = tar::Archive::new(MultiGzDecoder::new(packed).take(MAX_UNPACKED_BYTES));
    let tree = read_entries(&mut archive);
    if archive.into_inner().limit() == 0 {
        return Err(format!("the archive unpacks to over {} MiB", MAX_UNPACKED_BYTES >> 20).into());
    }
    let tree = tree.map_err(|cause| format!("the archive is refused: {cause}"))?;
    tree.content_id("Chart.yaml")?.ok_or("the archive has no Chart.yaml in its top folder")?;
    Ok(tree)
}

fn read_entries(archive: &mut tar::Archive<impl Read>) -> Result<MemoryTree, Cause> {
    let mut tree = MemoryTree::new();
    for (count, entry) in archive.entries()?.enumerate() {
        let mut entry = entry?;
        if count.max(tree.entries()) >= MAX_ENTRIES {
            return Err(format!("it has over {MAX_ENTRIES} files and folders").into());
        }
        let path = path_of(&entry.path_bytes())?;
        match entry.header().entry_type() {
            EntryType::Directory | EntryType::XGlobalHeader => continue,
            EntryType::Regular if path.ends_with('/') => continue,
            EntryType::Regular if entry.size() <= MAX_FILE_BYTES => {}
            EntryType::Regular => return Err(format!("{path:?} is over {} MiB", MAX_FILE_BYTES >> 20).into()),
            _ => return Err(format!("{path:?} is a link or a special file").into()),
        }
        let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        if path.starts_with('/') || names.contains(&"..") || names.len() < 2 {
            return Err(format!("{path:?} is outside the chart's folder").into());
        }
        let mut bytes = Vec::with_capacity(entry.size() as usize);
        if entry.read_to_end(&mut bytes)? as u64 != entry.size() {
            return Err(format!("{path:?} is cut short").into());
        }
        tree.insert(&names[1..], bytes)?;
    }
    Ok(tree)
}

/// Charts packed on Windows have backslashes.
fn path_of(bytes: &[u8]) -> Result<String, Cause> {
    let path = str::from_utf8(bytes).ok().filter(|path| path.len() <= MAX_PATH_BYTES);
    Ok(path.ok_or("a path in it is too long, or not UTF-8")?.replace('\\', "/"))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};
    use holdfast_test_inputs::damaged;

    use super::*;

    /// The names are damaged before the headers get their checksums, and every other archive after that as well.
    #[test]
    fn a_damaged_archive_is_refused_or_has_only_plain_names() {
        let (names, mut accepted) = (b"web/Chart.yaml web/templates/a.yaml web/templates/b/c web/", 0);
        for (names, at) in damaged(names, "/¦//¦..¦../¦./¦\\¦ ¦é¦\0¦.git/", 1500).zip(0_usize..) {
            let mut builder = tar::Builder::new(Vec::new());
            for name in names.split(|&byte| byte == b' ') {
                let mut header = tar::Header::new_gnu();
                header.as_old_mut().name.iter_mut().zip(name).for_each(|(slot, byte)| *slot = *byte);
                header.set_size(2);
                header.set_cksum();
                builder.append(&header, &b"ab"[..]).unwrap();
            }
            let mut tar = builder.into_inner().unwrap();
            if at % 2 == 1 {
                let place = at * 37 % tar.len();
                tar[place] ^= at as u8;
            }
            let mut gzip = GzEncoder::new(Vec::new(), Compression::none());
            gzip.write_all(&tar).unwrap();
            let Ok(tree) = unpack(&gzip.finish().unwrap()) else { continue };
            accepted += 1;
            let mut folders = vec![".".to_owned()];
            while let Some(folder) = folders.pop() {
                for entry in tree.list(&folder).unwrap().into_iter().flatten() {
                    assert!(!matches!(&*entry.name, "" | "." | "..") && !entry.name.contains(['/', '\\']));
                    folders.push(format!("{folder}/{}", entry.name));
                }
            }
        }
        assert!(accepted > 100);
    }
}
