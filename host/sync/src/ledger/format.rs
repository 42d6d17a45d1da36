//! An inventory's stored form: gzipped JSON in Secrets, because it holds hashes of other Secrets.
//!
//! The first Secret has the format number and the start of the bytes. If there are more, it names the Secrets with
//! the rest. gzip's checksum covers them all.

use std::{
    io::{Read, Write},
    sync::Arc,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use holdfast_plan::{INVENTORY_PREFIX, Inventory};
use serde_json::{Value, json};

use super::{LedgerError, Loaded};

const FORMAT: u32 = 1;

const PAYLOAD: &str = "inventory.json.gz";

/// About 3,000 ordinary objects, and a quarter of what a Secret can hold.
const PART_BYTES: usize = 256 << 10;

/// Far above a real inventory; it stops a damaged one from filling memory.
const MAX_PLAIN_BYTES: usize = 64 << 20;

pub fn first_name(app_uid: &str) -> String {
    format!("{INVENTORY_PREFIX}{app_uid}")
}

/// The bytes for each Secret. There is always a first.
pub fn pack(inventory: &Inventory) -> Result<Vec<Vec<u8>>, LedgerError> {
    let json = serde_json::to_vec(inventory).expect("an inventory's maps have string keys");
    if json.len() > MAX_PLAIN_BYTES {
        return Err(LedgerError::TooLarge);
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let packed = encoder.write_all(&json).and_then(|()| encoder.finish()).expect("writing to memory cannot fail");
    Ok(packed.chunks(PART_BYTES).map(<[u8]>::to_vec).collect())
}

/// The `data` of one Secret. Only the first names others.
pub fn data(part: &[u8], continued_in: &[String]) -> Value {
    let text = |text: String| BASE64_STANDARD.encode(text);
    let mut data = json!({"format": text(FORMAT.to_string()), PAYLOAD: BASE64_STANDARD.encode(part)});
    if !continued_in.is_empty() {
        data["continued-in"] = text(continued_in.join(",")).into();
    }
    data
}

/// The names of the Secrets that follow the first.
pub fn continued_in(first: &Value) -> Vec<String> {
    text(first, "continued-in").split_terminator(',').map(str::to_owned).collect()
}

/// Reads an Application's inventory out of Secrets, among which may be others. Of two with one name the later counts.
pub fn decode_inventory(app_uid: &str, secrets: &[Value]) -> Result<Loaded, LedgerError> {
    let named = |name: &str| secrets.iter().rfind(|secret| secret["metadata"]["name"] == name);
    let Some(first) = named(&first_name(app_uid)) else { return Ok(Loaded::default()) };
    let format = text(first, "format").parse().unwrap_or(0);
    if format > FORMAT {
        return Err(LedgerError::TooNew(format));
    }
    let continued_in = continued_in(first);
    let parts = [Some(first)].into_iter().chain(continued_in.iter().map(|name| named(name)));
    let parts: Option<Vec<_>> = parts.map(|secret| bytes(secret?, PAYLOAD)).collect();
    let inventory = parts.filter(|_| format == FORMAT).and_then(|parts| unpack(&parts.concat()));
    let metadata = |key: &str| first["metadata"][key].as_str().map(str::to_owned);
    Ok(Loaded {
        damaged: inventory.is_none(),
        inventory: Arc::new(inventory.unwrap_or_default()),
        resource_version: metadata("resourceVersion"),
        secret_uid: metadata("uid").unwrap_or_default(),
        continued_in,
    })
}

fn unpack(packed: &[u8]) -> Option<Inventory> {
    // Reading to the end is what checks gzip's checksum.
    let mut json = Vec::new();
    GzDecoder::new(packed).take(MAX_PLAIN_BYTES as u64 + 1).read_to_end(&mut json).ok()?;
    let mut inventory: Inventory = serde_json::from_slice(&json).ok()?;
    inventory.share_sources();
    Some(inventory)
}

fn bytes(secret: &Value, key: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(secret["data"][key].as_str()?).ok()
}

fn text(secret: &Value, key: &str) -> String {
    bytes(secret, key).and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default()
}
