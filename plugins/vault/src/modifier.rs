//! What may follow a `|` in a placeholder.

use std::borrow::Cow;

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::PAD},
};
use holdfast_sdk::yaml;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::{cause::Cause, json_path::Template};

/// As lenient as Kubernetes about a last digit's spare bits.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

const NAMES: &str = "base64encode, base64decode, jsonPath {…}, jsonParse, yamlParse, indent N and sha256sum";

/// A value on its way through the modifiers.
pub enum Secret<'a> {
    /// Not always UTF-8: `base64decode` may give anything.
    String(Cow<'a, [u8]>),
    Other(Cow<'a, Json>),
}

impl<'a> From<&'a Json> for Secret<'a> {
    fn from(json: &'a Json) -> Self {
        json.as_str().map_or(Self::Other(Cow::Borrowed(json)), |text| Self::String(text.as_bytes().into()))
    }
}

impl From<Json> for Secret<'_> {
    fn from(json: Json) -> Self {
        if let Json::String(text) = json { text.into() } else { Self::Other(Cow::Owned(json)) }
    }
}

impl From<String> for Secret<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into_bytes().into())
    }
}

pub enum Modifier {
    Base64Encode,
    Base64Decode,
    JsonPath(Template),
    JsonParse,
    YamlParse,
    Indent(u8),
    Sha256Sum,
}

impl Modifier {
    pub fn parse(written: &str) -> Result<Self, String> {
        match written.split_whitespace().collect::<Vec<_>>()[..] {
            ["base64encode"] => Ok(Self::Base64Encode),
            ["base64decode"] => Ok(Self::Base64Decode),
            ["jsonParse"] => Ok(Self::JsonParse),
            ["yamlParse"] => Ok(Self::YamlParse),
            ["sha256sum"] => Ok(Self::Sha256Sum),
            ["indent", width] => {
                width.parse().map(Self::Indent).map_err(|_| "`indent` takes a number from 0 to 255".to_owned())
            }
            ["jsonPath", ref words @ ..] if !words.is_empty() => {
                Template::parse(&words.join(" ")).map(Self::JsonPath).map_err(|why| format!("`jsonPath`: {why}"))
            }
            _ => Err(format!("`{}` is not a modifier; there are {NAMES}", written.trim())),
        }
    }

    pub fn apply<'a>(&self, secret: Secret<'a>) -> Result<Secret<'a>, Cause> {
        let bytes = match (&secret, self) {
            (Secret::String(bytes), _) => &**bytes,
            (Secret::Other(json), Self::JsonPath(template)) => return template.print(json).map(Secret::from),
            (Secret::Other(_), _) => return Err(Cause::NotString),
        };
        let text = || str::from_utf8(bytes).map_err(|_| Cause::NotText);
        let json = || serde_json::from_slice::<Json>(bytes).map_err(|_| Cause::NotJson);
        Ok(match self {
            Self::Base64Encode => BASE64.encode(bytes).into(),
            Self::Base64Decode => Secret::String(decode_base64(bytes).ok_or(Cause::NotBase64)?.into()),
            Self::JsonPath(template) => template.print(&json()?)?.into(),
            Self::JsonParse => json()?.into(),
            Self::YamlParse => parse_yaml(text()?).ok_or(Cause::NotYaml)?.into(),
            Self::Indent(width) => indent(text()?, usize::from(*width)).into(),
            Self::Sha256Sum => format!("{:x}", Sha256::digest(bytes)).into(),
        })
    }
}

/// Line breaks do not count: kustomize and `base64` both wrap their output.
pub fn decode_base64(text: &[u8]) -> Option<Vec<u8>> {
    if memchr::memchr2(b'\n', b'\r', text).is_none() {
        return BASE64.decode(text).ok();
    }
    BASE64.decode(text.iter().copied().filter(|byte| !b"\r\n".contains(byte)).collect::<Vec<_>>()).ok()
}

fn parse_yaml(text: &str) -> Option<Json> {
    serde_json::to_value(yaml::parse("", text).ok()?.first()).ok()
}

/// As in argocd-vault-plugin, lines lose their own indentation, and empty ones after the first are dropped.
fn indent(text: &str, width: usize) -> String {
    let mut out = String::with_capacity(text.len());
    for (at, line) in text.split_inclusive('\n').enumerate().filter(|&(at, line)| at == 0 || line != "\n") {
        out.extend(std::iter::repeat_n(' ', if at == 0 { 0 } else { width }));
        out.push_str(line.trim());
        out.extend(line.ends_with('\n').then_some('\n'));
    }
    out
}
