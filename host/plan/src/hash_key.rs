/// Keys the hashes of secret content, so that a stored hash cannot confirm a guess at it.
#[derive(Clone, Default)]
pub struct HashKey([u8; 32]);

impl HashKey {
    pub fn derive(material: &str) -> Self {
        Self(*holdfast_objects::digest(&("hashes of secret content", material)).as_bytes())
    }

    /// blake3 does not suffer from length extension, so a key in front serves as well as its keyed mode.
    pub(crate) fn digest(&self, text: &str) -> u64 {
        crate::short_digest(&(self.0, text))
    }
}
