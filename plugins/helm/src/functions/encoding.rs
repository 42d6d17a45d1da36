//! Base 64 and 32, digests, and values as JSON, YAML and TOML.

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, GeneralPurposeConfig},
};
use data_encoding::{BASE32, HEXLOWER};
use holdfast_gotemplate::{Map, Result, Value, bytes};
use sha2::Digest;

use super::{Function, ok};
use crate::{
    decode,
    encode::{json, toml, yaml},
};

pub const FUNCTIONS: &[Function] = &[
    ("b64enc", "s", |c| ok(to_base64(c.str(0)))),
    // Sprig gives the complaint as the result.
    ("b64dec", "s", |c| {
        ok(from_base64(c.str(0)).unwrap_or_else(|at| format!("illegal base64 data at input byte {at}")))
    }),
    ("b32enc", "s", |c| ok(BASE32.encode(&bytes::of(c.str(0))))),
    ("b32dec", "s", |c| match BASE32.decode(c.str(0).replace(['\r', '\n'], "").as_bytes()) {
        Ok(decoded) => ok(bytes::to_text(&decoded)),
        Err(fault) => ok(format!("illegal base32 data at input byte {}", fault.position)),
    }),
    ("sha1sum", "s", |c| digest::<sha1::Sha1>(c.str(0))),
    ("sha256sum", "s", |c| digest::<sha2::Sha256>(c.str(0))),
    ("sha512sum", "s", |c| digest::<sha2::Sha512>(c.str(0))),
    ("adler32sum", "s", |c| ok(adler2::adler32_slice(&bytes::of(c.str(0))).to_string())),
    ("toJson", "p", |c| ok(json::write(&c.args[0], json::Style::Compact).unwrap_or_default())),
    ("mustToJson", "p", |c| ok(json::write(&c.args[0], json::Style::Compact)?)),
    ("toPrettyJson", "p", |c| ok(json::write(&c.args[0], json::Style::Pretty).unwrap_or_default())),
    ("mustToPrettyJson", "p", |c| ok(json::write(&c.args[0], json::Style::Pretty)?)),
    ("toRawJson mustToRawJson", "p", |c| ok(json::write(&c.args[0], json::Style::Raw)?)),
    ("toYaml", "p", |c| ok(yaml::write(&c.args[0], yaml::Style::Kubernetes).unwrap_or_default())),
    ("mustToYaml", "p", |c| ok(yaml::write(&c.args[0], yaml::Style::Kubernetes)?)),
    ("toYamlPretty", "p", |c| ok(yaml::write(&c.args[0], yaml::Style::Pretty)?)),
    ("toToml", "p", |c| ok(toml::write(&c.args[0]).unwrap_or_else(str::to_owned))),
    ("mustToToml", "p", |c| ok(toml::write(&c.args[0])?)),
    ("fromJson", "s", |c| as_map(decode::json(c.str(0)), "")),
    ("fromJsonArray", "s", |c| as_list(decode::json(c.str(0)), "")),
    ("mustFromJson", "s", |c| ok(decode::json(c.str(0))?)),
    ("fromYaml", "s", |c| as_map(decode::yaml(c.str(0)), THROUGH_JSON)),
    ("fromYamlArray", "s", |c| as_list(decode::yaml(c.str(0)), THROUGH_JSON)),
    ("fromToml", "s", |c| as_map(decode::toml(c.str(0)), "")),
];

const THROUGH_JSON: &str = "error unmarshaling JSON: while decoding JSON: ";

pub const BASE64: GeneralPurpose =
    GeneralPurpose::new(&alphabet::STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

pub fn to_base64(text: &str) -> String {
    BASE64.encode(bytes::of(text))
}

/// The error is the position of the fault.
pub fn from_base64(text: &str) -> Result<String, usize> {
    let bare = text.replace(['\r', '\n'], "");
    let stray = || text.find(|c: char| !c.is_ascii_alphanumeric() && !"+/=\r\n".contains(c));
    match BASE64.decode(&bare) {
        Ok(decoded) => Ok(bytes::to_text(&decoded).into_owned()),
        Err(_) if let Some(at) = stray() => Err(at),
        Err(base64::DecodeError::InvalidByte(at, _)) => Err(at),
        Err(_) if bare.ends_with('=') => Err(bare.len()),
        Err(_) => Err(bare.len() / 4 * 4),
    }
}

fn digest<D: Digest>(text: &str) -> Result<Value> {
    ok(HEXLOWER.encode(&D::digest(bytes::of(text))))
}

/// Charts test for the key `Error`.
fn as_map(decoded: Result<Value, String>, context: &str) -> Result<Value> {
    let message = match decoded {
        Ok(Value::Nil) => return ok(Map::default()),
        Ok(map @ Value::Map(_)) => return ok(map),
        Ok(other) => mismatch(&other, "map[string]interface {}", context),
        Err(message) => message,
    };
    ok(Map::from_iter([("Error", message.into())]))
}

fn as_list(decoded: Result<Value, String>, context: &str) -> Result<Value> {
    let message = match decoded {
        Ok(Value::Nil) => return ok(Value::list([])),
        Ok(list @ Value::List(_)) => return ok(list),
        Ok(other) => mismatch(&other, "[]interface {}", context),
        Err(message) => message,
    };
    ok(Value::list([message.into()]))
}

fn mismatch(found: &Value, wanted: &str, context: &str) -> String {
    let found = match found {
        Value::Map(_) => "object",
        Value::List(_) => "array",
        Value::Float(_) => "number",
        other => other.kind(),
    };
    format!("{context}json: cannot unmarshal {found} into Go value of type {wanted}")
}
