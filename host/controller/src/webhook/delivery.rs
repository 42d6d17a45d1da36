//! Reads a request's body and checks that its sender knows the secret.

use axum::{body::Body, http::HeaderMap};
use futures::StreamExt;
use hyper::body::{Body as _, Incoming};
use ring::hmac::{self, HMAC_SHA256, Key};

use super::Answer;

/// The most that GitHub sends.
const MAX_BYTES: u64 = 25 << 20;

/// A signature is known to be wrong only at the end, so any stranger can have this much kept for each connection.
const MAX_KEPT_BYTES: u64 = 128 << 10;

/// Headers with the body's HMAC-SHA256 in hex, each with what comes before that.
const SIGNATURES: [(&str, &str); 2] = [("x-hub-signature-256", "sha256="), ("x-gitea-signature", "")];

/// Headers with the secret itself.
const TOKENS: [(&str, &str); 2] = [("x-gitlab-token", ""), ("authorization", "Bearer ")];

/// `None` for a body that is signed, but too long to keep.
pub async fn read_signed(
    headers: &HeaderMap,
    body: Incoming,
    secret: Option<&[u8]>,
) -> Result<Option<Vec<u8>>, Answer> {
    if body.size_hint().lower() > MAX_BYTES {
        return Err(Answer::TooLarge);
    }
    // The same work is done without a secret, so that time does not tell which namespaces have one.
    let key = Key::new(HMAC_SHA256, secret.unwrap_or_default());
    let (mut signature, mut kept, mut length) = (hmac::Context::with_key(&key), Some(Vec::new()), 0);
    let mut chunks = Body::new(body).into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|_| Answer::Malformed)?;
        length += chunk.len() as u64;
        if length > MAX_BYTES {
            return Err(Answer::TooLarge);
        }
        signature.update(&chunk);
        kept.take_if(|_| length > MAX_KEPT_BYTES);
        kept.iter_mut().for_each(|kept| kept.extend_from_slice(&chunk));
    }
    let signature: String = signature.sign().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    let is_proven = has(headers, SIGNATURES, signature.as_bytes()) | has(headers, TOKENS, secret.unwrap_or_default());
    if is_proven & secret.is_some() { Ok(kept) } else { Err(Answer::Unauthorized) }
}

fn has(headers: &HeaderMap, places: [(&str, &str); 2], expected: &[u8]) -> bool {
    let mut given =
        places.iter().filter_map(|(name, prefix)| headers.get(*name)?.as_bytes().strip_prefix(prefix.as_bytes()));
    // These hashes compare in constant time, and hide the secret's length.
    given.any(|given| blake3::hash(given) == blake3::hash(expected))
}
