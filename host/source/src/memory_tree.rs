//! Files held in memory as a [`Tree`].

use std::collections::BTreeMap;

use crate::error::Cause;
use crate::walk::{self, Node, Nodes};
use crate::{ContentId, Entry, File, Kind, Stat, Tree, TreeError};

pub(crate) struct MemoryTree {
    /// The root comes first. A folder holds its children's places in this list.
    items: Vec<Item>,
    bytes: usize,
}

enum Item {
    File(File),
    Directory(BTreeMap<String, usize>),
}

impl MemoryTree {
    pub fn new() -> Self {
        Self { items: vec![Item::Directory(BTreeMap::new())], bytes: 0 }
    }

    /// Makes the folders on the way, and replaces an earlier file. No name may be empty, `.` or `..`.
    pub fn insert(&mut self, names: &[&str], bytes: Vec<u8>) -> Result<(), Cause> {
        let conflict = || format!("{:?} needs a file and a folder with one name", names.join("/"));
        let (mut place, before) = (0, self.items.len());
        for name in names {
            let next = self.items.len();
            let Item::Directory(children) = &mut self.items[place] else { return Err(conflict().into()) };
            place = *children.entry((*name).to_owned()).or_insert(next);
            if place == next {
                self.items.push(Item::Directory(BTreeMap::new()));
                self.bytes += size_of::<Item>() + name.len();
            }
        }
        if place < before && self.kind(place) == Kind::Directory {
            return Err(conflict().into());
        }
        self.bytes += bytes.len();
        self.items[place] = Item::File(File { id: blake3::hash(&bytes), bytes });
        Ok(())
    }

    /// Files and folders.
    pub fn entries(&self) -> usize {
        self.items.len() - 1
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    fn kind(&self, place: usize) -> Kind {
        match self.items[place] {
            Item::File(_) => Kind::File,
            Item::Directory(_) => Kind::Directory,
        }
    }

    fn item(&self, path: &str) -> Result<Option<&Item>, TreeError> {
        Ok(walk::find(self, path)?.map(|found| &self.items[found.id]))
    }
}

impl Nodes for MemoryTree {
    type Id = usize;

    fn root(&self) -> usize {
        0
    }

    fn child(&self, parent: usize, path: &str) -> Result<Option<Node<usize>>, TreeError> {
        let Item::Directory(children) = &self.items[parent] else { return Ok(None) };
        let node = |&place| if self.kind(place) == Kind::File { Node::File(place) } else { Node::Directory(place) };
        Ok(children.get(walk::split(path).1).map(node))
    }
}

impl Tree for MemoryTree {
    fn read(&self, path: &str) -> Result<Option<File>, TreeError> {
        let Some(Item::File(file)) = self.item(path)? else { return Ok(None) };
        Ok(Some(File { bytes: file.bytes.clone(), id: file.id }))
    }

    fn content_id(&self, path: &str) -> Result<Option<ContentId>, TreeError> {
        let Some(Item::File(file)) = self.item(path)? else { return Ok(None) };
        Ok(Some(file.id))
    }

    fn list(&self, path: &str) -> Result<Option<Vec<Entry>>, TreeError> {
        let Some(Item::Directory(children)) = self.item(path)? else { return Ok(None) };
        let visible = children.iter().filter(|(name, _)| !walk::is_hidden(name.as_bytes()));
        Ok(Some(visible.map(|(name, &place)| Entry { name: name.clone(), kind: self.kind(place) }).collect()))
    }

    fn stat(&self, path: &str) -> Result<Option<Stat>, TreeError> {
        Ok(walk::find(self, path)?.map(Stat::from))
    }
}
