//! Single files from the web.

use std::fmt;
use std::sync::Arc;

use crate::error::Cause;
use crate::memory_tree::MemoryTree;
use crate::net::Document;
use crate::{Digest, SharedTree, Tree};

/// What a URL held when it was last polled. It always floats.
#[derive(Clone)]
pub struct FilePin {
    pub digest: Digest,
    /// Holds the one file, at [`FilePin::PATH`].
    pub tree: SharedTree,
}

impl FilePin {
    pub const PATH: &str = "file";

    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Cause> {
        Ok(Tree::read(&*self.tree, Self::PATH)?.ok_or("the download is gone")?.bytes)
    }
}

impl Document for FilePin {
    const KIND: &str = "file";
    const MAX_BYTES: u64 = 32 << 20;

    fn parse(body: Vec<u8>) -> Result<Self, Cause> {
        let (digest, mut tree) = (Digest::of(&body), MemoryTree::new());
        tree.insert(&[Self::PATH], body)?;
        Ok(Self { digest, tree: Arc::new(tree) })
    }

    fn save(&self, to: &mut Vec<u8>) -> Result<(), Cause> {
        to.extend(self.bytes()?);
        Ok(())
    }
}

impl fmt::Debug for FilePin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FilePin").field("digest", &self.digest).finish_non_exhaustive()
    }
}
