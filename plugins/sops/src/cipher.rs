//! One `ENC[AES256_GCM,data:…,iv:…,tag:…,type:…]` value.

use aes_gcm::{AeadInPlace, AesGcm, KeyInit, aead::consts::U32, aes::Aes256};
use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_sdk::{Scalar, go};

/// How every ciphertext starts.
pub const MARK: &str = "ENC[AES256_GCM,";

pub fn has_mark(text: &[u8]) -> bool {
    memchr::memmem::find(text, MARK.as_bytes()).is_some()
}

#[derive(Clone)]
pub struct Plain {
    pub kind: Kind,
    /// As they were encrypted, which is also how the MAC counts them.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    String,
    Int(i64),
    Float(f64),
    Bool(bool),
    Time,
    Comment,
}

impl Plain {
    /// `None` if it is not UTF-8.
    pub fn scalar(&self) -> Option<Scalar> {
        Some(match self.kind {
            Kind::Int(number) => Scalar::plain(number.to_string()),
            Kind::Float(number) => Scalar::plain(go::yaml::float(number)),
            Kind::Bool(flag) => Scalar::plain(flag.to_string()),
            Kind::String | Kind::Time | Kind::Comment => Scalar::string(str::from_utf8(&self.bytes).ok()?),
        })
    }
}

/// A file's data key. Sops uses nonces of 32 bytes, not the usual 12.
pub struct DataKey(AesGcm<Aes256, U32>);

impl DataKey {
    pub fn new(key: &[u8]) -> Option<Self> {
        AesGcm::new_from_slice(key).ok().map(Self)
    }

    /// `context` is what the value is bound to: the keys above it, each followed by a colon.
    pub fn decrypt(&self, ciphertext: &str, context: &str) -> Option<Plain> {
        let (data, rest) = ciphertext.strip_prefix(MARK)?.strip_prefix("data:")?.split_once(",iv:")?;
        let (nonce, rest) = rest.split_once(",tag:")?;
        let (tag, kind) = rest.strip_suffix(']')?.split_once(",type:")?;
        let decode = |text| BASE64_STANDARD.decode(text).ok();
        let (nonce, tag): ([u8; 32], [u8; 16]) = (decode(nonce)?.try_into().ok()?, decode(tag)?.try_into().ok()?);
        let mut bytes = decode(data)?;
        self.0.decrypt_in_place_detached(&nonce.into(), context.as_bytes(), &mut bytes, &tag.into()).ok()?;
        let kind = match (kind, str::from_utf8(&bytes)) {
            ("str" | "bytes", _) => Kind::String,
            ("comment", _) => Kind::Comment,
            ("int", Ok(text)) => Kind::Int(text.parse().ok()?),
            ("float", Ok(text)) => Kind::Float(text.parse().ok()?),
            ("bool", Ok(text)) => Kind::Bool(text.to_ascii_lowercase().parse().ok()?),
            ("time", Ok(text)) if go::Time::parse(text).is_some() => Kind::Time,
            _ => return None,
        };
        Some(Plain { kind, bytes })
    }
}
