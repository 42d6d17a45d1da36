//! Lists the fields that hold ciphertext and reads the files it came from, without using any key.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_sdk::{Host, Node, Text, Value};

use crate::{
    cipher::{MARK, has_mark},
    format::{ENV_PREFIX, Format},
    sealed::Sealed,
};

const OPT_OUT: &str = "holdfast.dev/sops";

#[derive(Default)]
pub struct Found {
    /// In the order of the objects.
    pub fields: Vec<Field>,
    /// Each file, or why it cannot be opened with any key.
    pub files: Vec<Result<Sealed, String>>,
}

pub struct Field {
    /// The positions that lead to it from the list of objects.
    pub route: Vec<usize>,
    /// Its file, line, object and keys, in words.
    pub place: String,
    /// A position in [`Found::files`], unless the field's origin is unknown.
    pub file: Option<usize>,
    pub holds: Holds,
    pub is_base64: bool,
}

pub enum Holds {
    /// One ciphertext.
    Value(String),
    /// A whole encrypted file, under this name.
    File(Text),
    /// The `sops` block, or a line of it from a generator's `envs`.
    Metadata,
}

pub fn objects(objects: &[Node], host: &dyn Host) -> Found {
    let (mut found, mut known) = (Found::default(), Known::default());
    for (at, object) in objects.iter().enumerate() {
        // A SopsSecret is decrypted in the cluster, by its own operator.
        if object.kind() != Some("SopsSecret") && object.annotation(OPT_OUT) != Some("ignore") {
            Scan { host, object, trail: vec![(at, None)], found: &mut found, known: &mut known }.node(object);
        }
    }
    found
}

/// By a file's path, so that it is not read again for each of its values.
#[derive(Default)]
struct Known<'a> {
    /// In [`Found::files`].
    places: BTreeMap<&'a str, Option<usize>>,
    is_dotenv: BTreeMap<&'a str, bool>,
}

struct Scan<'a, 'b> {
    host: &'a dyn Host,
    object: &'a Node,
    /// The object's position, then each step's, with its key if it is in a map.
    trail: Vec<(usize, Option<&'a str>)>,
    found: &'b mut Found,
    known: &'b mut Known<'a>,
}

impl<'a> Scan<'a, '_> {
    fn node(&mut self, node: &'a Node) {
        let is_env_metadata = self.is_env_metadata(node);
        match (&node.value, &self.trail[1..]) {
            (_, [(_, Some("sops"))]) if node.get("mac").or(node.get("lastmodified")).is_some() => {
                // A patch's block is merged into its target's, and each value keeps its own origin.
                let file = self.source(node.get("mac").unwrap_or(node));
                self.add(node, file, Holds::Metadata, false);
            }
            (Value::List(items), _) => items.iter().enumerate().for_each(|(at, item)| self.child(at, None, item)),
            (Value::Map(map), _) => map.iter().enumerate().for_each(|(at, (key, it))| self.child(at, Some(key), it)),
            (Value::Scalar(_), _) if is_env_metadata => {
                let file = self.source(node);
                self.add(node, file, Holds::Metadata, false);
            }
            (Value::Scalar(scalar), _) if scalar.text.contains(MARK) => {
                self.ciphertext(node, scalar.text.as_bytes(), false)
            }
            (Value::Scalar(scalar), [(_, Some(section)), _]) if self.is_base64(section) => {
                if let Some(decoded) = decode(&scalar.text).filter(|decoded| has_mark(decoded)) {
                    self.ciphertext(node, &decoded, true);
                }
            }
            (Value::Scalar(_), _) => {}
        }
    }

    fn child(&mut self, at: usize, key: Option<&'a str>, node: &'a Node) {
        self.trail.push((at, key));
        self.node(node);
        self.trail.pop();
    }

    fn is_base64(&self, section: &str) -> bool {
        matches!((self.object.kind(), section), (Some("Secret"), "data") | (Some("ConfigMap"), "binaryData"))
    }

    /// Whether the value came from the metadata of a dotenv file, and is not the user's own.
    fn is_env_metadata(&mut self, value: &'a Node) -> bool {
        let [_, (_, Some("data")), (_, Some(key))] = self.trail[..] else { return false };
        let Some(path) = value.origin.file.as_deref().filter(|_| key.starts_with(ENV_PREFIX)) else { return false };
        let is_dotenv = |bytes: Vec<u8>| Format::of(&String::from_utf8_lossy(&bytes)) == Format::Dotenv;
        *self.known.is_dotenv.entry(path).or_insert_with(|| self.host.read(path).is_some_and(is_dotenv))
    }

    fn ciphertext(&mut self, node: &'a Node, text: &[u8], is_base64: bool) {
        if text.trim_ascii().contains(&b'\n') || text.starts_with(b"{") {
            self.found.files.push(Sealed::read(format!("{}, line ", self.place(node)), text));
            let name = self.trail.last().and_then(|&(_, key)| key).unwrap_or_default();
            self.add(node, Some(self.found.files.len() - 1), Holds::File(name.into()), is_base64);
        } else {
            let file = self.source(node);
            self.add(node, file, Holds::Value(String::from_utf8_lossy(text).into_owned()), is_base64);
        }
    }

    /// The file that a node was written in, which is read only once.
    fn source(&mut self, node: &'a Node) -> Option<usize> {
        let path = node.origin.file.as_deref()?;
        *self.known.places.entry(path).or_insert_with(|| {
            self.found.files.push(Sealed::read(format!("{path}:"), &self.host.read(path)?));
            Some(self.found.files.len() - 1)
        })
    }

    fn add(&mut self, node: &Node, file: Option<usize>, holds: Holds, is_base64: bool) {
        let route = self.trail.iter().map(|&(at, _)| at).collect();
        self.found.fields.push(Field { route, place: self.place(node), file, holds, is_base64 });
    }

    fn place(&self, node: &Node) -> String {
        let words = [self.object.kind(), self.object.name()].into_iter().flatten().filter(|word| !word.contains(MARK));
        let object = Some(words.collect::<Vec<_>>().join(" ")).filter(|words| !words.is_empty());
        let step = |&(at, key): &(usize, Option<&str>)| key.map_or_else(|| format!("[{at}]"), |key| format!(".{key}"));
        let field: String = self.trail[1..].iter().map(step).collect();
        let field = field.strip_prefix('.').unwrap_or(&field);
        format!("{}: {}, {field}", node.origin, object.as_deref().unwrap_or("an object"))
    }
}

/// Kustomize breaks base64 into lines.
fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()
}
