use hmac::{Hmac, Mac};
use sha2::Sha256;

/// The random bytes of one place: HMAC-SHA256 under the seed, of the place and a counter.
///
/// Users' passwords and keys come from this and from the way each function reads it, so neither may change.
pub struct Stream {
    place: Hmac<Sha256>,
    blocks: u32,
    unread: Vec<u8>,
}

impl Stream {
    pub fn new(seed: &[u8; 32], place: &str) -> Self {
        let keyed = Hmac::<Sha256>::new_from_slice(seed).expect("HMAC takes a key of any length");
        Self { place: keyed.chain_update(place), blocks: 0, unread: Vec::new() }
    }

    pub fn bytes(&mut self, count: usize) -> Vec<u8> {
        while self.unread.len() < count {
            self.unread.extend(self.place.clone().chain_update(self.blocks.to_be_bytes()).finalize().into_bytes());
            self.blocks += 1;
        }
        self.unread.drain(..count).collect()
    }

    pub fn array<const N: usize>(&mut self) -> [u8; N] {
        let bytes = self.bytes(N);
        std::array::from_fn(|at| bytes[at])
    }

    /// From twice the bits that the limit can have, so that no number is noticeably likelier.
    pub fn below(&mut self, limit: u64) -> u64 {
        (u128::from_be_bytes(self.array()) % u128::from(limit)) as u64
    }
}
