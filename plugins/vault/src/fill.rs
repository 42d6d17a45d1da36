//! Reads each secret once and writes the values into the fields that the scan found.

use base64::Engine;
use holdfast_sdk::{Diagnostic, Host, Node, SecretData};
use serde_json::Value as Json;

use crate::{
    cause::Cause,
    modifier::{BASE64, Secret},
    scan::{Accepts, Field, Found, Slot},
};

/// Each a position in [`Found::places`], and what is wrong there.
type Faults = Vec<(usize, Cause)>;

pub fn objects(objects: &mut [Node], found: Found, store: &str, host: &dyn Host) -> Result<(), Vec<Diagnostic>> {
    let Found { fields, reads, places: mut phrases, mut faults } = found;
    let mut secrets = vec![None; reads.len()];
    if !reads.is_empty() {
        phrases.extend(faults.iter().cloned());
        phrases.extend(Cause::ALL.map(|cause| cause.text().to_owned()));
        phrases.extend(reads.keys().map(|(path, _)| path.to_string()));
        host.prepare(&phrases);
    }
    for ((path, version), at) in reads {
        secrets[at] = host.secret(store, &path, version.as_deref());
    }

    let mut removed = Vec::new();
    for field in &fields {
        match value(field, &secrets) {
            Ok(mut value) => {
                let node = objects[field.route[0]].follow(&field.route[1..]);
                value.place_at(&node.origin);
                *node = value;
            }
            Err(mut causes) => {
                causes.retain(|&(_, cause)| !(field.removes_missing && cause == Cause::NoKey));
                faults.extend(causes.iter().map(|(place, cause)| format!("{}: {}", phrases[*place], cause.text())));
                removed.push(&field.route);
            }
        }
    }
    if !faults.is_empty() {
        return Err(faults.into_iter().map(Diagnostic::new).collect());
    }
    // From the end, so that the routes still to be followed stay true.
    for (at, parent) in removed.iter().rev().filter_map(|route| route.split_last()) {
        if let Some(map) = objects[parent[0]].follow(&parent[1..]).as_map_mut() {
            map.entries.remove(*at);
        }
    }
    Ok(())
}

fn value(field: &Field, secrets: &[Option<SecretData>]) -> Result<Node, Faults> {
    let (mut text, mut faults, mut copied) = (Vec::new(), Faults::new(), 0);
    for slot in &field.slots {
        text.extend_from_slice(&field.template[copied..slot.span.start]);
        copied = slot.span.end;
        match secret(slot, secrets) {
            Ok(Secret::String(bytes)) => text.extend_from_slice(&bytes),
            Ok(Secret::Other(json)) if takes_whole(field, slot, &json) => return Ok(json.into_owned().into()),
            Ok(Secret::Other(json)) if is_collection(&json) => faults.push((slot.place, Cause::NotScalar)),
            Ok(Secret::Other(json)) => text.extend_from_slice(json.to_string().as_bytes()),
            Err(cause) => faults.push((slot.place, cause)),
        }
    }
    text.extend_from_slice(&field.template[copied..]);
    if !faults.is_empty() {
        Err(faults)
    } else if field.is_base64 {
        Ok(BASE64.encode(text).into())
    } else {
        String::from_utf8(text).map(Node::from).map_err(|_| vec![(field.slots[0].place, Cause::NotText)])
    }
}

fn secret<'a>(slot: &Slot, secrets: &'a [Option<SecretData>]) -> Result<Secret<'a>, Cause> {
    let data = secrets[slot.read].as_ref().ok_or(Cause::NoPath)?;
    let stored = data.get(slot.key.as_str()).filter(|json| !json.is_null()).ok_or(Cause::NoKey)?;
    slot.modifiers.iter().try_fold(Secret::from(stored), |secret, modifier| modifier.apply(secret))
}

fn is_collection(json: &Json) -> bool {
    json.is_array() || json.is_object()
}

/// Whether a value that is no string becomes the field. Text around its placeholder would be lost.
fn takes_whole(field: &Field, slot: &Slot, json: &Json) -> bool {
    let fits = field.accepts == Accepts::Anything || field.accepts == Accepts::TextOrCollection && is_collection(json);
    fits && field.template.trim_ascii().len() == slot.span.len()
}
