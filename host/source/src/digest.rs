//! SHA-256, by which registries and chart repositories name content.

use std::fmt;

use sha2::{Digest as _, Sha256};

use crate::error::Cause;

/// Shown as `sha256:` and 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest([u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }

    /// With or without `sha256:`.
    pub fn parse(text: &str) -> Option<Self> {
        let hex = text.strip_prefix("sha256:").unwrap_or(text);
        blake3::Hash::from_hex(hex).ok().map(|bytes| Self(bytes.into()))
    }

    pub(crate) fn check(self, bytes: Vec<u8>) -> Result<Vec<u8>, Cause> {
        match Self::of(&bytes) {
            actual if actual == self => Ok(bytes),
            actual => Err(format!("the digest should be {self}, but what the server sent has {actual}").into()),
        }
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("sha256:")?;
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
