use std::io::Read;

use age::{DecryptError, Decryptor, Identity, armor::ArmoredReader, x25519};

/// A data key is 32 bytes. This is for plugins that keep whole files in age's format.
const MAX_PLAIN_BYTES: u64 = 16 << 20;

pub struct AgeKeys(Vec<x25519::Identity>);

impl AgeKeys {
    /// Reads what `age-keygen` writes: a key on each line, and comments.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..);
        let keys = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let keys = keys.map(|(line, number)| {
            line.parse().map_err(|_| format!("line {number} of the age keys is not an AGE-SECRET-KEY-1… key"))
        });
        keys.collect::<Result<_, _>>().map(Self)
    }

    /// `None` if no key fits.
    pub fn decrypt(&self, ciphertext: &[u8]) -> Result<Option<Vec<u8>>, String> {
        const DAMAGED: &str = "the age ciphertext is damaged";
        let decryptor = Decryptor::new_buffered(ArmoredReader::new(ciphertext)).map_err(|_| DAMAGED)?;
        let reader = match decryptor.decrypt(self.0.iter().map(|key| key as &dyn Identity)) {
            Err(DecryptError::NoMatchingKeys) => return Ok(None),
            reader => reader.map_err(|_| DAMAGED)?,
        };
        let mut plain = Vec::new();
        if reader.take(MAX_PLAIN_BYTES + 1).read_to_end(&mut plain).map_err(|_| DAMAGED)? as u64 > MAX_PLAIN_BYTES {
            return Err(format!("the age ciphertext holds more than {} MiB", MAX_PLAIN_BYTES >> 20));
        }
        Ok(Some(plain))
    }
}
