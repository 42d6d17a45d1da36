//! A quick guess at whether a commit matters to a render. It only decides who goes first, so it may be wrong.

use std::{collections::HashSet, sync::Arc};

use holdfast_source::SharedTree;

use crate::{Reads, question::SourceQuestion};

/// The paths that a render read and the folders above them, as short hashes.
#[derive(Clone, Debug)]
pub struct Footprint(Arc<[u32]>);

/// The same for [`holdfast_source::changed_paths`].
pub struct Touched(HashSet<u32>);

impl Footprint {
    pub fn of(reads: &Reads, trees: &[SharedTree]) -> Self {
        let mut marks = Vec::new();
        for (source, question) in reads.about_files() {
            let (SourceQuestion::Read(path) | SourceQuestion::List(path) | SourceQuestion::Stat(path)) = question;
            let real = trees.get(source).and_then(|tree| tree.stat(path).ok()?).map(|found| found.real_path);
            for path in real.iter().filter(|real| *real != path).chain([path]) {
                let mut walked = String::new();
                // Another source's files are under its `ref`.
                for name in path.split('/').filter(|name| !matches!(*name, "" | ".") && !name.starts_with('$')) {
                    match name {
                        ".." => walked.truncate(walked.rfind('/').unwrap_or(0)),
                        name => walked.extend([if walked.is_empty() { "" } else { "/" }, name]),
                    }
                    marks.push(mark(&walked));
                }
                marks.extend(matches!(question, SourceQuestion::List(_)).then(|| mark(&(walked + "/"))));
            }
        }
        marks.sort_unstable();
        marks.dedup();
        Self(marks.into())
    }

    pub fn is_in(&self, touched: &Touched) -> bool {
        self.0.iter().any(|mark| touched.0.contains(mark))
    }
}

impl FromIterator<String> for Touched {
    fn from_iter<I: IntoIterator<Item = String>>(paths: I) -> Self {
        Self(paths.into_iter().map(|path| mark(&path)).collect())
    }
}

fn mark(path: &str) -> u32 {
    crc32fast::hash(path.as_bytes())
}
