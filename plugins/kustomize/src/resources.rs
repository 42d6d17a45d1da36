//! The objects gathered so far, in order, and indexed so that finding one by name takes no scan.

use std::collections::HashMap;

use holdfast_sdk::{Diagnostic, Node, Text};

use crate::{Result, id::Id, resource::Resource, schema::Schema};

/// A resource's place in its [`Resources`]. Removing one moves no other.
pub type Slot = usize;

const SHORTLIST: usize = 10;

pub struct Resources<'a> {
    pub schema: &'a Schema,
    slots: Vec<Option<Resource>>,
    /// For each name, in order, the resources that have or had it.
    named: HashMap<Text, Vec<Slot>>,
}

impl<'a> Resources<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, slots: Vec::new(), named: HashMap::new() }
    }

    pub fn add_objects(&mut self, objects: Vec<Node>) -> Result<()> {
        self.slots.reserve(objects.len());
        objects.into_iter().try_for_each(|object| self.add(Resource::new(object, self.schema)))
    }

    pub fn add(&mut self, resource: Resource) -> Result<()> {
        let slot = self.slots.len();
        resource.aliases().for_each(|alias| index(&mut self.named, alias.name, slot));
        self.slots.push(Some(resource));
        self.check_unique(slot)
    }

    pub fn append(&mut self, other: Self) -> Result<()> {
        if self.slots.is_empty() {
            *self = other;
            return self.check_all_unique();
        }
        other.into_vec().into_iter().try_for_each(|resource| self.add(resource))
    }

    pub fn into_vec(self) -> Vec<Resource> {
        self.slots.into_iter().flatten().collect()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Resource)> {
        self.slots.iter().enumerate().filter_map(|(slot, resource)| Some((slot, resource.as_ref()?)))
    }

    pub fn all(&self) -> Vec<Slot> {
        self.iter().map(|(slot, _)| slot).collect()
    }

    /// Every resource that has or had a name, and perhaps some whose history of it was erased.
    pub fn named(&self, name: &str) -> impl Iterator<Item = (Slot, &Resource)> + use<'_> {
        let slots = self.named.get(name).into_iter().flatten();
        slots.filter_map(|&slot| Some((slot, self.slots[slot].as_ref()?)))
    }

    /// The resource that has or had an id.
    pub fn find(&self, id: &Id) -> Result<Option<Slot>> {
        let mut found = self.named(&id.name).filter(|(_, resource)| resource.is_or_was(id));
        match (found.next(), found.next()) {
            (Some((_, first)), Some((_, second))) => {
                Err(Diagnostic::new(format!("{id} is ambiguous: it may be {} or {}", first.id, second.id)))
            }
            (only, _) => Ok(only.map(|(slot, _)| slot)),
        }
    }

    /// The one way to change a resource, which keeps its id and the index true.
    pub fn edit<T>(&mut self, slot: Slot, change: impl FnOnce(&mut Resource) -> Result<T>) -> Result<T> {
        let resource = self.slots[slot].as_mut().expect("the slot is in use");
        let result = change(resource)?;
        resource.follow_links();
        if resource.id.update(&resource.node, self.schema) {
            index(&mut self.named, &resource.id.name, slot);
        }
        Ok(result)
    }

    pub fn edit_all(&mut self, mut change: impl FnMut(&mut Resource) -> Result<()>) -> Result<()> {
        self.all().into_iter().try_for_each(|slot| self.edit(slot, &mut change))
    }

    /// Changes an object in view of the whole set, in which it is null meanwhile.
    pub fn edit_among(&mut self, slot: Slot, change: impl FnOnce(&mut Node, &Self) -> Result<()>) -> Result<()> {
        let resource = self.slots[slot].as_mut().expect("the slot is in use");
        let mut object = std::mem::replace(&mut resource.node, Node::null());
        change(&mut object, self)?;
        self.edit(slot, |resource| {
            resource.node = object;
            Ok(())
        })
    }

    pub fn remove(&mut self, slot: Slot) {
        self.slots[slot] = None;
    }

    pub fn check_unique(&self, slot: Slot) -> Result<()> {
        let this = &self[slot];
        match self.named(&this.id.name).find(|&(other_slot, other)| other_slot != slot && other.id == this.id) {
            Some((_, other)) if other.node.origin == this.node.origin => {
                Err(this.node.error(format!("{} is included twice", this.id)))
            }
            Some((_, other)) => Err(this.node.error(format!("{} is also defined at {}", this.id, other.node.origin))),
            None => Ok(()),
        }
    }

    pub fn check_all_unique(&self) -> Result<()> {
        self.iter().try_for_each(|(slot, _)| self.check_unique(slot))
    }

    /// The end of a message about a target that was not found.
    pub fn nearest(&self, kind: &str, name: &str) -> String {
        // An overlay may have hundreds of these, so a cheap measure draws up the shortlist.
        let likeness = |other: &str| {
            let same = |(a, b): &(u8, u8)| a == b;
            name.bytes().zip(other.bytes()).take_while(same).count()
                + name.bytes().rev().zip(other.bytes().rev()).take_while(same).count()
        };
        let mut ranked: Vec<_> = (self.iter())
            .map(|(slot, resource)| {
                let by_name = resource.aliases().map(|alias| likeness(alias.name)).max().unwrap_or_default();
                (usize::MAX - by_name - 2 * usize::from(resource.id.gvk.kind == kind), slot)
            })
            .collect();
        ranked.sort_unstable();
        ranked.truncate(SHORTLIST);

        let distance = |resource: &Resource| {
            let by_name = resource.aliases().map(|alias| strsim::osa_distance(alias.name, name)).min();
            by_name.unwrap_or_default() + strsim::osa_distance(&resource.id.gvk.kind, kind).min(3)
        };
        ranked.iter_mut().for_each(|(rank, slot)| *rank = distance(&self[*slot]));
        ranked.sort_unstable();
        let nearest: Vec<_> = ranked.iter().take(3).map(|&(_, slot)| self[slot].id.to_string()).collect();
        if nearest.is_empty() { "there are no objects".to_owned() } else { format!("nearest: {}", nearest.join(", ")) }
    }
}

impl std::ops::Index<Slot> for Resources<'_> {
    type Output = Resource;

    fn index(&self, slot: Slot) -> &Resource {
        self.slots[slot].as_ref().expect("the slot is in use")
    }
}

fn index(named: &mut HashMap<Text, Vec<Slot>>, name: &str, slot: Slot) {
    let slots = named.entry(name.into()).or_default();
    if let Err(at) = slots.binary_search(&slot) {
        slots.insert(at, slot);
    }
}
