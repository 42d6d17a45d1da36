//! WASM components in the CNCF's Wasm OCI artifact layout.

use super::manifest::{self, Manifest};
use super::{Registry, is_tag};
use crate::Digest;
use crate::error::Cause;

const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";

#[derive(Clone, Copy)]
pub struct Component<'a> {
    pub bytes: &'a [u8],
    pub imports: &'a [String],
    pub exports: &'a [String],
}

#[derive(Debug)]
pub struct PulledComponent {
    pub bytes: Vec<u8>,
    /// The manifest's, which is what follows `@` in a reference.
    pub digest: Digest,
}

impl Registry {
    /// Equal components get equal digests, so the time of creation is a fixed one.
    pub fn push_component(&self, tag: &str, component: Component<'_>) -> Result<Digest, Cause> {
        if !is_tag(tag) {
            return Err(format!("{tag:?} is not a tag").into());
        }
        let layer = self.push_blob(LAYER, component.bytes)?;
        let config = serde_json::json!({
            "created": "1970-01-01T00:00:00Z",
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer.digest],
            "component": {"imports": component.imports, "exports": component.exports},
        });
        let config = self.push_blob(CONFIG, config.to_string().as_bytes())?;
        let media_type = manifest::MEDIA_TYPE.to_owned();
        self.push_manifest(tag, &Manifest { schema_version: 2, media_type, config, layers: vec![layer] })
    }

    pub fn pull_component(&self, reference: &str, max_bytes: u64) -> Result<PulledComponent, Cause> {
        let layer = self.layer(reference, &[LAYER])?.ok_or("the registry has no such tag or digest")?;
        Ok(PulledComponent { bytes: self.blob(layer.digest, max_bytes)?, digest: layer.manifest })
    }
}
