//! An artifact's table of contents.

use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::error::Cause;

pub(super) const MEDIA_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Manifest {
    pub schema_version: u32,
    pub media_type: String,
    pub config: Descriptor,
    pub layers: Vec<Descriptor>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Descriptor {
    pub media_type: String,
    pub digest: String,
    pub size: u64,
}

impl Manifest {
    /// The digest of the one layer with any of these types. The first is the usual one.
    pub fn only_layer(&self, media_types: &[&str]) -> Result<Digest, Cause> {
        let layers: Vec<_> = self.layers.iter().filter(|layer| media_types.contains(&&*layer.media_type)).collect();
        let [layer] = layers[..] else {
            return Err(format!("it has {} layers of type {}, and needs one", layers.len(), media_types[0]).into());
        };
        Ok(Digest::parse(&layer.digest).ok_or("its layer's digest is not SHA-256")?)
    }
}
