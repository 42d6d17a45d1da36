//! What can go wrong once keys are in use. The wording is fixed, so that it can be prepared and holds no value.

#[derive(Clone, Copy, Debug)]
pub enum Cause {
    NoKey,
    TooFewGroups,
    BadValue,
    BadMac,
    WrongMac,
    Unverified,
    StillEncrypted,
    NotText,
}

impl Cause {
    pub const ALL: [Self; 8] = [
        Self::NoKey,
        Self::TooFewGroups,
        Self::BadValue,
        Self::BadMac,
        Self::WrongMac,
        Self::Unverified,
        Self::StillEncrypted,
        Self::NotText,
    ];

    pub fn text(self) -> &'static str {
        match self {
            Self::NoKey => "none of the store's age keys fits; add its recipient with `sops updatekeys`",
            Self::TooFewGroups => "the store's age keys open fewer key groups than `shamir_threshold` asks for",
            Self::BadValue => "the value does not decrypt: it was changed, cut short or moved from another key or file",
            Self::BadMac => "the MAC does not decrypt: it or `lastmodified` was changed",
            Self::WrongMac => "the MAC does not match: a value was changed, added, removed or reordered without sops",
            Self::Unverified => "the ciphertext is not a whole value of a sops file; did an earlier stage change it?",
            Self::StillEncrypted => "there is still ciphertext after decrypting; was it encrypted twice?",
            Self::NotText => "the decrypted value is not UTF-8 text, so it fits only in a Secret's or ConfigMap's data",
        }
    }
}
