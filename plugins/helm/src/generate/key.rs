//! Private keys, in the forms that Sprig writes and reads.

use ed25519_dalek::Signer;
use num_bigint::BigUint;
use p256::ecdsa;
use sha2::{Digest, Sha256};

use super::{
    Stream,
    der::{self, Element, INTEGER, OCTETS, OID, SEQUENCE, bits, integers, sequence, tagged},
    prime,
};

/// The fewest bits of an RSA key that can sign a SHA-256 digest.
pub const SMALLEST: u64 = 512;

const NULL: &[u8] = b"\x05\x00";
const RSA: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x01";
const RSA_WITH_SHA256: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x01\x0b";
const SHA256: &[u8] = b"\x06\x09\x60\x86\x48\x01\x65\x03\x04\x02\x01";
const ELLIPTIC: &[u8] = b"\x06\x07\x2a\x86\x48\xce\x3d\x02\x01";
const P256: &[u8] = b"\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
const ECDSA_WITH_SHA256: &[u8] = b"\x06\x08\x2a\x86\x48\xce\x3d\x04\x03\x02";
const ED25519: &[u8] = b"\x06\x03\x2b\x65\x70";

pub enum Key {
    Rsa { modulus: BigUint, public: BigUint, private: BigUint },
    Ecdsa(ecdsa::SigningKey),
    Ed25519(Box<ed25519_dalek::SigningKey>),
}

/// `size` is in bits, for RSA and DSA.
pub fn generate(algorithm: &str, size: u64, stream: &mut Stream) -> Option<String> {
    Some(match algorithm {
        "" | "rsa" => der::to_pem("RSA PRIVATE KEY", &std::iter::repeat_with(|| rsa(size, stream)).flatten().next()?),
        "dsa" => der::to_pem("DSA PRIVATE KEY", &dsa(size.min(2048), stream)),
        "ecdsa" => {
            let key = std::iter::repeat_with(|| ecdsa::SigningKey::from_slice(&stream.bytes(32))).flatten().next()?;
            let secret = tagged(OCTETS, &key.to_bytes());
            let public = tagged(0xa1, &bits(&Key::Ecdsa(key).public_bytes()));
            der::to_pem("EC PRIVATE KEY", &sequence(&[&tagged(INTEGER, &[1]), &secret, &tagged(0xa0, P256), &public]))
        }
        "ed25519" => {
            let secret = tagged(OCTETS, &tagged(OCTETS, &stream.bytes(32)));
            der::to_pem("PRIVATE KEY", &sequence(&[&tagged(INTEGER, &[0]), &sequence(&[ED25519]), &secret]))
        }
        _ => return None,
    })
}

fn random_prime(size: u64, stream: &mut Stream) -> BigUint {
    prime::next(prime::random_number(size, stream) | BigUint::from(1u32), &BigUint::from(2u32))
}

/// `None` for the rare primes that do not suit the exponent.
fn rsa(size: u64, stream: &mut Stream) -> Option<Vec<u8>> {
    let (p, q, public) = (random_prime(size / 2, stream), random_prime(size / 2, stream), BigUint::from(65537u32));
    let (below_p, below_q) = (&p - 1u32, &q - 1u32);
    let private = public.modinv(&(&below_p * &below_q))?;
    let helpers = [&private % below_p, &private % below_q, q.modinv(&p)?];
    Some(integers(&[&BigUint::ZERO, &(&p * &q), &public, &private, &p, &q, &helpers[0], &helpers[1], &helpers[2]]))
}

fn dsa(size: u64, stream: &mut Stream) -> Vec<u8> {
    let q = random_prime(256, stream);
    let step = &q * 2u32;
    let p = prime::next(prime::random_number(size, stream) / &step * &step + 1u32, &step);
    let generator = BigUint::from(2u32).modpow(&((&p - 1u32) / &q), &p);
    let private = prime::random_number(512, stream) % (&q - 1u32) + 1u32;
    integers(&[&BigUint::ZERO, &p, &q, &generator, &generator.modpow(&private, &p), &private])
}

impl Key {
    pub fn parse(pem: &str) -> Result<Self, &'static str> {
        der::from_pem(pem)
            .and_then(|der| Self::from_der(&der))
            .ok_or("the private key is not RSA, P-256 or Ed25519 in PEM")
    }

    /// PKCS 1, SEC 1 and PKCS 8 differ in their second member.
    fn from_der(der: &[u8]) -> Option<Self> {
        let number = |element: &Element<'_>| {
            Some(BigUint::from_bytes_be(element.content)).filter(|number| (2..=8192).contains(&number.bits()))
        };
        match &Element::read(der)?.members()[..] {
            [_, modulus @ Element { tag: INTEGER, .. }, public, private, _, _, _, _, _] => {
                let modulus = number(modulus).filter(|modulus| modulus.bits() >= SMALLEST)?;
                Some(Self::Rsa { modulus, public: number(public)?, private: number(private)? })
            }
            [_, secret @ Element { tag: OCTETS, .. }, ..] => {
                ecdsa::SigningKey::from_slice(secret.content).ok().map(Self::Ecdsa)
            }
            [_, algorithm @ Element { tag: SEQUENCE, .. }, inner, ..] => {
                match Element::read(algorithm.content).filter(|name| name.tag == OID)?.whole {
                    ED25519 => {
                        let secret = Element::read(inner.content)?.content.try_into().ok()?;
                        Some(Self::Ed25519(Box::new(ed25519_dalek::SigningKey::from_bytes(secret))))
                    }
                    RSA | ELLIPTIC if Element::read(inner.content)?.members().get(1)?.tag != SEQUENCE => {
                        Self::from_der(inner.content)
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub(super) fn public_bytes(&self) -> Vec<u8> {
        match self {
            Self::Rsa { modulus, public, .. } => integers(&[modulus, public]),
            Self::Ecdsa(key) => key.verifying_key().to_sec1_point(false).as_bytes().to_vec(),
            Self::Ed25519(key) => key.verifying_key().to_bytes().to_vec(),
        }
    }

    /// A certificate's `SubjectPublicKeyInfo`.
    pub(super) fn public_info(&self) -> Vec<u8> {
        let algorithm = match self {
            Self::Rsa { .. } => sequence(&[RSA, NULL]),
            Self::Ecdsa(_) => sequence(&[ELLIPTIC, P256]),
            Self::Ed25519(_) => sequence(&[ED25519]),
        };
        sequence(&[&algorithm, &bits(&self.public_bytes())])
    }

    pub(super) fn signature_algorithm(&self) -> Vec<u8> {
        match self {
            Self::Rsa { .. } => sequence(&[RSA_WITH_SHA256, NULL]),
            Self::Ecdsa(_) => sequence(&[ECDSA_WITH_SHA256]),
            Self::Ed25519(_) => sequence(&[ED25519]),
        }
    }

    /// All three need no randomness.
    pub(super) fn sign(&self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Rsa { modulus, private, .. } => {
                let size = modulus.bits().div_ceil(8) as usize;
                let digest = sequence(&[&sequence(&[SHA256, NULL]), &tagged(OCTETS, &Sha256::digest(message))]);
                let padded = [&[1][..], &vec![0xff; size - digest.len() - 3], &[0], &digest].concat();
                let signature = BigUint::from_bytes_be(&padded).modpow(private, modulus).to_bytes_be();
                [vec![0; size - signature.len()], signature].concat()
            }
            Self::Ecdsa(key) => {
                let signature: ecdsa::Signature = key.sign(message);
                let (r, s) = signature.split_bytes();
                integers(&[&BigUint::from_bytes_be(&r), &BigUint::from_bytes_be(&s)])
            }
            Self::Ed25519(key) => key.sign(message).to_bytes().to_vec(),
        }
    }
}
