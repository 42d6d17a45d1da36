//! Unpacks a packaged chart, in memory.

use std::{
    io::{self, Read},
    rc::Rc,
};

use flate2::read::GzDecoder;
use holdfast_sdk::{Origin, path};

use super::File;
use crate::Result;

/// For all of a chart's archives together. Helm allows as much for each.
const MAX_UNPACKED: u64 = 100 << 20;

pub fn files(origin: &str, packed: &[u8], unpacked: &mut u64) -> Result<Vec<File>> {
    // Headers count too, so that the limit also ends a flood of empty files.
    let mut archive = tar::Archive::new(GzDecoder::new(packed).take(MAX_UNPACKED - *unpacked));
    let files = entries(origin, &mut archive);
    *unpacked = MAX_UNPACKED - archive.into_inner().limit();
    if *unpacked == MAX_UNPACKED {
        return Err(
            Origin::file(origin).error(format!("the chart's archives unpack to more than {} MiB", MAX_UNPACKED >> 20))
        );
    }
    files.map_err(|why| Origin::file(origin).error(format!("the archive cannot be unpacked: {why}")))
}

fn entries(origin: &str, archive: &mut tar::Archive<impl Read>) -> io::Result<Vec<File>> {
    let mut files = Vec::new();
    for entry in archive.entries()? {
        let mut entry = entry?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        // The first folder is the chart's, whatever its name.
        let full = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let name = full.split_once('/').and_then(|(_, name)| path::join("", name)).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| io::Error::other(format!("{full} is outside the chart's folder")))?;
        let mut content = Vec::new();
        entry.read_to_end(&mut content)?;
        let content: Rc<[u8]> = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&content).into();
        files.push(File { origin: path::child(origin, &name), name, content: content.into() });
    }
    Ok(files)
}
