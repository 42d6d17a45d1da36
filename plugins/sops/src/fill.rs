//! Opens the files that the scan found, and puts their values in the place of the ciphertext.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_sdk::{Diagnostic, Host, Node, Scalar, Value};

use crate::{
    cause::Cause,
    cipher::{Kind, Plain, has_mark},
    format::Format,
    print,
    scan::{Field, Found, Holds},
    sealed::{Opened, Sealed},
};

enum Edit {
    Set(Scalar),
    /// Bytes that are not text.
    SetBinary(Vec<u8>),
    Remove,
}

/// Every verified ciphertext, with its value and the format of its file.
type Verified<'a> = BTreeMap<&'a str, (&'a Plain, Format)>;

pub fn objects(objects: &mut [Node], found: Found, store: &str, host: &dyn Host) -> Result<(), Vec<Diagnostic>> {
    let Found { fields, files } = found;
    if fields.is_empty() {
        return Ok(());
    }
    let mut faults: Vec<_> = files.iter().filter_map(|file| file.as_ref().err().cloned()).collect();
    let places = files.iter().flatten().flat_map(Sealed::places).chain(fields.iter().map(|field| field.place.clone()));
    let causes = Cause::ALL.map(|cause| cause.text().to_owned());
    host.prepare(&places.chain(causes).chain(faults.iter().cloned()).collect::<Vec<_>>());

    let opened: Vec<_> =
        files.iter().map(|file| file.as_ref().ok()?.open(store, host).map_err(|why| faults.extend(why)).ok()).collect();
    let mut verified = Verified::new();
    for Opened { file, values, .. } in opened.iter().flatten() {
        verified.extend(values.iter().map(|(&ciphertext, plain)| (ciphertext, (plain, file.format))));
    }
    let known = faults.len();
    // From the end, so that a removal leaves the routes still to be followed true.
    for field in fields.iter().rev() {
        let file = match field.file.map(|at| &opened[at]) {
            Some(None) => continue,
            file => file.and_then(Option::as_ref),
        };
        if let Err(cause) = edit(field, file, &verified).and_then(|edit| apply(edit, &field.route, objects)) {
            faults.push(format!("{}: {}", field.place, cause.text()));
        }
    }
    faults[known..].reverse();
    if faults.is_empty() { Ok(()) } else { Err(faults.into_iter().map(Diagnostic::new).collect()) }
}

fn edit(field: &Field, file: Option<&Opened>, verified: &Verified) -> Result<Edit, Cause> {
    let bytes = match &field.holds {
        Holds::Metadata => return file.map(|_| Edit::Remove).ok_or(Cause::Unverified),
        Holds::File(name) => print::file(file.ok_or(Cause::Unverified)?, name)?,
        Holds::Value(ciphertext) => {
            let &(plain, format) = verified.get(ciphertext.as_str()).ok_or(Cause::Unverified)?;
            match (plain.kind, plain.scalar()) {
                (Kind::Comment, _) => return Ok(Edit::Remove),
                // Kustomize would have dropped the carriage return of a file that was saved on Windows.
                (_, Some(Scalar { text, .. })) if format == Format::Dotenv => {
                    print::env_value(text.strip_suffix('\r').unwrap_or(&text)).into_bytes()
                }
                (_, Some(scalar)) if !scalar.quoted && !field.is_base64 => return Ok(Edit::Set(scalar)),
                (_, Some(scalar)) => scalar.text.as_bytes().to_vec(),
                (_, None) => plain.bytes.clone(),
            }
        }
    };
    if has_mark(&bytes) {
        return Err(Cause::StillEncrypted);
    }
    Ok(match String::from_utf8(if field.is_base64 { BASE64_STANDARD.encode(bytes).into() } else { bytes }) {
        Ok(text) => Edit::Set(Scalar::string(text)),
        Err(not_text) => Edit::SetBinary(not_text.into_bytes()),
    })
}

fn apply(edit: Edit, route: &[usize], objects: &mut [Node]) -> Result<(), Cause> {
    let object = &mut objects[route[0]];
    match (edit, &route[1..]) {
        (Edit::Set(scalar), steps) => object.follow(steps).value = Value::Scalar(scalar),
        (Edit::Remove, [steps @ .., last]) => match &mut object.follow(steps).value {
            Value::List(items) => drop(items.remove(*last)),
            Value::Map(map) => drop(map.entries.remove(*last)),
            Value::Scalar(_) => unreachable!("a scalar has nothing in it"),
        },
        // Where kustomize would have put it, had it seen the decrypted file.
        (Edit::SetBinary(bytes), &[section, at]) if is_config_data(object, section) => {
            let entry = object.follow(&[section]).as_map_mut().ok_or(Cause::NotText)?.entries.remove(at);
            let value = Node::from(BASE64_STANDARD.encode(bytes)).with_origin(entry.value.origin);
            object.map_at(&["binaryData"]).map_err(|_| Cause::NotText)?.insert(&entry.key, value);
        }
        (Edit::SetBinary(_), _) => return Err(Cause::NotText),
        (Edit::Remove, []) => return Err(Cause::Unverified),
    }
    Ok(())
}

fn is_config_data(object: &Node, section: usize) -> bool {
    object.kind() == Some("ConfigMap") && object.as_map().is_some_and(|map| map.entries[section].key == "data")
}
