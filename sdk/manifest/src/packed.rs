//! A tree as three flat buffers: the form in which objects cross the sandbox and rest in the cache.
//! It is `object` in the WIT contract.

use std::{slice, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{Diagnostic, Entry, MAX_DEPTH, Map, Node, Origin, Scalar, Text, Value};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packed {
    pub nodes: Vec<PackedNode>,
    pub text: String,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackedNode {
    pub kind: Kind,
    pub size: u32,
    pub file: u32,
    pub line: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Plain,
    Quoted,
    List,
    Map,
}

impl Packed {
    pub fn new(node: &Node) -> Self {
        let mut packer = Packer::default();
        packer.node(node);
        packer.packed
    }

    /// Where the root was written.
    pub fn origin(&self) -> Origin {
        let Some(root) = self.nodes.first() else { return Origin::default() };
        let file = (root.file as usize).checked_sub(1).and_then(|at| self.files.get(at));
        Origin { file: file.cloned().map(Arc::new), line: root.line }
    }

    /// Every key, scalar and file name. It ends early if the buffers do not fit together.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let scalars = self.nodes.iter().filter(|node| matches!(node.kind, Kind::Plain | Kind::Quoted));
        let scalars = scalars.scan(self.text.as_str(), |rest, node| {
            let text;
            (text, *rest) = rest.split_at_checked(node.size as usize)?;
            Some(text)
        });
        scalars.chain(self.files.iter().map(String::as_str))
    }

    /// Rebuilds the tree. The buffers may come from any plugin, so nothing in them is trusted.
    pub fn unpack(&self) -> Result<Node, Diagnostic> {
        let files = self.files.iter().cloned().map(Arc::new).collect();
        let mut unpacker = Unpacker { nodes: self.nodes.iter(), unclaimed: self.nodes.len(), text: &self.text, files };
        let root = unpacker.node(0)?;
        if unpacker.nodes.len() > 0 || !unpacker.text.is_empty() {
            return Err(inconsistent());
        }
        Ok(root)
    }
}

#[derive(Default)]
struct Packer<'a> {
    packed: Packed,
    /// Neighbours nearly always share a file, so one comparison of pointers finds it.
    last_file: Option<(&'a Arc<String>, u32)>,
}

impl<'a> Packer<'a> {
    fn node(&mut self, node: &'a Node) {
        let (file, line) = (node.origin.file.as_ref().map_or(0, |file| self.file(file)), node.origin.line);
        match &node.value {
            Value::Scalar(scalar) => {
                self.text(if scalar.quoted { Kind::Quoted } else { Kind::Plain }, &scalar.text, file, line);
            }
            Value::List(items) => {
                self.packed.nodes.push(PackedNode { kind: Kind::List, size: items.len() as u32, file, line });
                items.iter().for_each(|item| self.node(item));
            }
            Value::Map(map) => {
                self.packed.nodes.push(PackedNode { kind: Kind::Map, size: map.len() as u32, file, line });
                for entry in &map.entries {
                    self.text(Kind::Quoted, &entry.key, 0, entry.line);
                    self.node(&entry.value);
                }
            }
        }
    }

    fn text(&mut self, kind: Kind, text: &str, file: u32, line: u32) {
        self.packed.nodes.push(PackedNode { kind, size: text.len() as u32, file, line });
        self.packed.text.push_str(text);
    }

    fn file(&mut self, file: &'a Arc<String>) -> u32 {
        if let Some((last, number)) = self.last_file
            && Arc::ptr_eq(last, file)
        {
            return number;
        }
        let files = &mut self.packed.files;
        let at = files.iter().position(|known| *known == **file).unwrap_or_else(|| {
            files.push(file.to_string());
            files.len() - 1
        });
        self.last_file = Some((file, at as u32 + 1));
        at as u32 + 1
    }
}

struct Unpacker<'a> {
    nodes: slice::Iter<'a, PackedNode>,
    /// Nodes that no parent has counted yet. It bounds what false sizes could make us allocate.
    unclaimed: usize,
    text: &'a str,
    files: Vec<Arc<String>>,
}

impl Unpacker<'_> {
    fn node(&mut self, depth: usize) -> Result<Node, Diagnostic> {
        let node = self.nodes.next().ok_or_else(inconsistent)?;
        let file = match node.file {
            0 => None,
            number => Some(self.files.get(number as usize - 1).ok_or_else(inconsistent)?.clone()),
        };
        let origin = Origin { file, line: node.line };
        if depth > MAX_DEPTH {
            return Err(origin.error(format!("nested more than {MAX_DEPTH} deep")));
        }
        let value = match node.kind {
            Kind::Plain | Kind::Quoted => {
                Value::Scalar(Scalar { text: self.text(node)?, quoted: node.kind == Kind::Quoted })
            }
            Kind::List => {
                let mut items = self.room_for(node)?;
                for _ in 0..node.size {
                    items.push(self.node(depth + 1)?);
                }
                Value::List(items)
            }
            Kind::Map => {
                let mut entries = self.room_for(node)?;
                for _ in 0..node.size {
                    let key = self.nodes.next().filter(|key| matches!(key.kind, Kind::Quoted | Kind::Plain));
                    let key = key.ok_or_else(inconsistent)?;
                    entries.push(Entry { key: self.text(key)?, line: key.line, value: self.node(depth + 1)? });
                }
                Value::Map(Map { entries })
            }
        };
        Ok(Node { value, origin })
    }

    fn room_for<T>(&mut self, parent: &PackedNode) -> Result<Vec<T>, Diagnostic> {
        self.unclaimed = self.unclaimed.checked_sub(parent.size as usize).ok_or_else(inconsistent)?;
        Ok(Vec::with_capacity(parent.size as usize))
    }

    fn text(&mut self, node: &PackedNode) -> Result<Text, Diagnostic> {
        let (text, rest) = self.text.split_at_checked(node.size as usize).ok_or_else(inconsistent)?;
        self.text = rest;
        Ok(text.into())
    }
}

fn inconsistent() -> Diagnostic {
    Diagnostic::new("an object's nodes, text and files do not fit together")
}
