//! As much of DER and PEM as keys and certificates need.

use base64::{Engine, prelude::BASE64_STANDARD};
use num_bigint::BigUint;

pub const INTEGER: u8 = 2;
pub const OCTETS: u8 = 4;
pub const OID: u8 = 6;
pub const SEQUENCE: u8 = 0x30;

pub fn tagged(tag: u8, content: &[u8]) -> Vec<u8> {
    let size = BigUint::from(content.len()).to_bytes_be();
    let count = (content.len() > 127).then_some(0x80 | size.len() as u8);
    [&[tag], count.as_slice(), &size, content].concat()
}

pub fn sequence(members: &[&[u8]]) -> Vec<u8> {
    tagged(SEQUENCE, &members.concat())
}

pub fn integer(number: &BigUint) -> Vec<u8> {
    let sign = number.bits() % 8 == 0 && number.bits() > 0;
    tagged(INTEGER, &[sign.then_some(0).as_slice(), &number.to_bytes_be()].concat())
}

pub fn integers(numbers: &[&BigUint]) -> Vec<u8> {
    tagged(SEQUENCE, &numbers.iter().flat_map(|number| integer(number)).collect::<Vec<_>>())
}

pub fn bits(bytes: &[u8]) -> Vec<u8> {
    tagged(3, &[&[0], bytes].concat())
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub tag: u8,
    pub content: &'a [u8],
    /// With its tag and length.
    pub whole: &'a [u8],
}

impl<'a> Element<'a> {
    /// The element that the bytes start with.
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let (start, size) = match *bytes.get(1)? {
            short @ ..=0x7f => (2, short.into()),
            long @ 0x81..=0x83 => {
                let start = 2 + usize::from(long & 3);
                (start, bytes.get(2..start)?.iter().fold(0, |size, &byte| size << 8 | usize::from(byte)))
            }
            _ => return None,
        };
        Some(Self { tag: bytes[0], content: bytes.get(start..start + size)?, whole: &bytes[..start + size] })
    }

    pub fn members(self) -> Vec<Self> {
        let mut rest = self.content;
        std::iter::from_fn(|| Self::read(rest).inspect(|member| rest = &rest[member.whole.len()..])).collect()
    }
}

pub fn to_pem(label: &str, der: &[u8]) -> String {
    let lines: String = der.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN {label}-----\n{lines}-----END {label}-----\n")
}

/// The first block.
pub fn from_pem(text: &str) -> Option<Vec<u8>> {
    let body = text.split_once("-----BEGIN ")?.1.split("-----").nth(1)?;
    BASE64_STANDARD.decode(body.split_whitespace().collect::<String>()).ok()
}
