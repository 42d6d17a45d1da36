//! An encrypted file, and the only way to its values: decrypting all of them and checking the MAC.

use std::{borrow::Cow, collections::BTreeMap};

use holdfast_sdk::{Host, Node, Resolved, Scalar, Value, yaml};
use sha2::{Digest, Sha256, Sha512};

use crate::{
    cause::Cause,
    cipher::{DataKey, Kind, MARK, Plain},
    format::Format,
    metadata::Metadata,
};

const BOM: &str = "\u{feff}";

pub struct Sealed {
    /// Words that a line number can follow.
    place: String,
    pub format: Format,
    /// With plain line ends and no byte-order mark.
    pub text: String,
    has_bom: bool,
    /// Without their metadata.
    pub documents: Vec<Node>,
    metadata: Metadata,
    /// In the order of the file, which the MAC depends on.
    leaves: Vec<Leaf>,
}

struct Leaf {
    scalar: Scalar,
    line: u32,
    /// The keys above it, each followed by a colon.
    context: String,
}

/// A file whose MAC is right.
pub struct Opened<'a> {
    pub file: &'a Sealed,
    /// By ciphertext.
    pub values: BTreeMap<&'a str, Plain>,
    key: DataKey,
}

impl Sealed {
    pub fn read(place: String, bytes: &[u8]) -> Result<Self, String> {
        let fault = |line: u32, why: &str| format!("{place}{}: {why}", line.max(1));
        let text = yaml::decode("", bytes).map_err(|why| fault(why.origin.line, &why.message))?.replace("\r\n", "\n");
        let format = Format::of(&text);
        let first_mark = text.lines().position(|line| line.contains(MARK)).map_or(1, |at| at as u32 + 1);
        let (documents, block) = format.parse(&text).map_err(|why| {
            fault(why.origin.line, &format!("there is ciphertext, but this is not a sops file: {}", why.message))
        })?;
        let block = block.ok_or_else(|| fault(first_mark, "there is ciphertext, but no sops metadata to open it"))?;
        let metadata = Metadata::read(&block).map_err(|why| fault(block.origin.line, &why))?;
        let mut leaves = Vec::new();
        documents.iter().for_each(|document| gather(document, "", &mut leaves));
        Ok(Self { place, format, text, has_bom: bytes.starts_with(BOM.as_bytes()), documents, metadata, leaves })
    }

    /// Every place that [`Self::open`] may name.
    pub fn places(&self) -> impl Iterator<Item = String> {
        let encrypted = self.leaves.iter().filter(|leaf| leaf.scalar.text.starts_with(MARK));
        encrypted.map(|leaf| leaf.line).chain([self.metadata.mac_line]).map(|line| format!("{}{line}", self.place))
    }

    pub fn open(&self, store: &str, host: &dyn Host) -> Result<Opened<'_>, Vec<String>> {
        let Metadata { mac, mac_line, last_modified, mac_only_encrypted, .. } = &self.metadata;
        let fault = |line: u32, cause: Cause| format!("{}{line}: {}", self.place, cause.text());
        let key = self.metadata.data_key(store, host).map_err(|cause| vec![fault(*mac_line, cause)])?;

        let (mut values, mut faults, mut hash) = (BTreeMap::new(), Vec::new(), Sha512::new());
        if *mac_only_encrypted {
            hash.update(Sha256::digest("sops"));
        }
        for leaf in &self.leaves {
            if !leaf.scalar.text.starts_with(MARK) {
                hash.update(if *mac_only_encrypted { "".into() } else { as_hashed(&leaf.scalar) }.as_bytes());
            } else if let Some(plain) = self.decrypt(leaf, &key) {
                hash.update(if plain.kind == Kind::Comment { &[][..] } else { &plain.bytes });
                values.insert(leaf.scalar.text.as_str(), plain);
            } else {
                faults.push(fault(leaf.line, Cause::BadValue));
            }
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        match key.decrypt(mac, last_modified) {
            Some(mac) if mac.bytes == format!("{:X}", hash.finalize()).as_bytes() => {
                Ok(Opened { file: self, values, key })
            }
            Some(_) => Err(vec![fault(*mac_line, Cause::WrongMac)]),
            None => Err(vec![fault(*mac_line, Cause::BadMac)]),
        }
    }

    fn decrypt(&self, leaf: &Leaf, key: &DataKey) -> Option<Plain> {
        // To sops, a dotenv file's byte-order mark is part of the first name.
        let with_bom = || key.decrypt(&leaf.scalar.text, &format!("{BOM}{}", leaf.context));
        let mut plain = key
            .decrypt(&leaf.scalar.text, &leaf.context)
            .or_else(|| (self.has_bom && leaf.line == 1).then(with_bom)?)?;
        // Sops reads JSON's integers as floats, and prints them as integers again.
        if let (Format::Json, Kind::Float(number)) = (self.format, plain.kind) {
            plain.kind = number.to_string().parse().map_or(plain.kind, Kind::Int);
        }
        Some(plain)
    }
}

impl Opened<'_> {
    /// A comment is bound to the map that it is in, which encloses a value next to it. The MAC does not cover it.
    pub fn comment(&self, ciphertext: &str, line: u32) -> Option<String> {
        let next = self.file.leaves.partition_point(|leaf| leaf.line <= line);
        let neighbours = self.file.leaves.iter().skip(next.saturating_sub(1)).take(2);
        let above = neighbours.flat_map(|leaf| leaf.context.match_indices(':').map(|(at, _)| &leaf.context[..=at]));
        let plain = above.chain([":"]).find_map(|context| self.key.decrypt(ciphertext, context))?;
        String::from_utf8(plain.bytes).ok().filter(|_| plain.kind == Kind::Comment)
    }
}

fn gather(node: &Node, context: &str, leaves: &mut Vec<Leaf>) {
    match &node.value {
        Value::List(items) => items.iter().for_each(|item| gather(item, context, leaves)),
        Value::Map(map) => map.iter().for_each(|(key, value)| gather(value, &format!("{context}{key}:"), leaves)),
        Value::Scalar(scalar) => {
            leaves.push(Leaf { scalar: scalar.clone(), line: node.origin.line, context: context.to_owned() });
        }
    }
}

/// A value that is not encrypted, typed as sops' YAML reader does it: `yes` and `on` are strings.
fn as_hashed(scalar: &Scalar) -> Cow<'_, str> {
    let text = scalar.text.as_str();
    match scalar.resolve() {
        Resolved::Null => "".into(),
        Resolved::Bool(_) if text.eq_ignore_ascii_case("true") => "True".into(),
        Resolved::Bool(_) if text.eq_ignore_ascii_case("false") => "False".into(),
        Resolved::Bool(_) | Resolved::Str(_) => text.into(),
        // A large whole float has fewer digits than the integer that equals it.
        Resolved::Int(number) if text.contains('.') => (number as f64).to_string().into(),
        Resolved::Int(number) => number.to_string().into(),
        Resolved::Float(number) if number.is_infinite() => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
        Resolved::Float(number) => number.to_string().into(),
    }
}
