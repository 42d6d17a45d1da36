//! An object, with what the build remembers about it.

use holdfast_sdk::{Map, Node, Origin, Text, Value};

use crate::{
    Result,
    field_spec::{self, Create},
    id::{Alias, Id},
    scalars::{self, text_at},
    schema::Schema,
};

const NEEDS_HASH: &str = "internal.config.kubernetes.io/needsHashSuffix";

#[derive(Clone)]
pub struct Resource {
    pub node: Node,
    pub id: Id,
    pub history: History,
    /// The variables whose values come from this object.
    pub vars: Vec<Text>,
    pub linked: Vec<Linked>,
}

/// Kustomize keeps this in annotations, so a patch that replaces the annotations erases it.
#[derive(Clone, Default)]
pub struct History {
    /// Kind, name and scope, oldest first.
    former: Vec<[Text; 3]>,
    pub prefixes: Vec<Text>,
    pub suffixes: Vec<Text>,
    pub generated: bool,
    pub needs_hash: bool,
}

/// A label or annotation that one transformer added to several maps of an object. In kustomize those maps share one
/// value, so a later change to any of them changes all. Selectors are immutable, so we must do the same.
#[derive(Clone)]
pub struct Linked {
    pub key: Text,
    pub value: Node,
    /// Each map's path and origin, sorted by path. A map that a patch has replaced has another origin.
    pub maps: Vec<(Text, Origin)>,
}

impl Resource {
    pub fn new(node: Node, schema: &Schema) -> Self {
        let needs_hash = text_at(&node, &["metadata", "annotations", NEEDS_HASH]) == "enabled";
        let history = History { needs_hash, ..History::default() };
        Self { id: Id::of(&node, schema), node, history, vars: Vec::new(), linked: Vec::new() }
    }

    pub fn former(&self) -> impl Iterator<Item = Alias<'_>> {
        self.history.former.iter().map(|[kind, name, scope]| Alias { kind, name, scope })
    }

    pub fn aliases(&self) -> impl Iterator<Item = Alias<'_>> {
        self.former().chain([self.id.alias()])
    }

    pub fn original(&self) -> Alias<'_> {
        self.former().next().unwrap_or_else(|| self.id.alias())
    }

    pub fn is_or_was(&self, id: &Id) -> bool {
        self.id.gvk.same_api(&id.gvk) && self.aliases().any(|alias| alias == id.alias())
    }

    pub fn has_history(&self) -> bool {
        self.history.generated || !self.history.former.is_empty()
    }

    /// Call this before a change that may rename the object.
    pub fn remember_id(&mut self) -> Result<()> {
        if self.former().last() != Some(self.id.alias()) {
            self.history.former.push([self.id.gvk.kind.clone(), self.id.name.clone(), self.id.scope().into()]);
        }
        // Patches rely on the map that kustomize makes for its own notes. An empty one is removed at the end.
        self.annotations().map(drop)
    }

    pub fn annotations(&mut self) -> Result<&mut Map> {
        let metadata = self.node.map_at(&["metadata"])?;
        let annotations = metadata.slot("annotations");
        if annotations.as_list().is_some_and(<[_]>::is_empty) || annotations.as_scalar().is_some() {
            annotations.value = Value::Map(Map::default());
        }
        annotations.map_at(&[])
    }

    /// Makes each annotation a string of its own, as kustomize does whenever it sets one.
    pub fn rewrite_annotations(&mut self) -> Result<&mut Map> {
        self.linked.iter_mut().for_each(|linked| linked.maps.retain(|(path, _)| path != "metadata/annotations"));
        let annotations = self.annotations()?;
        scalars::stringify(annotations);
        Ok(annotations)
    }

    /// Spreads a change in one copy of a linked value to the others. Of several changes the last wins.
    pub fn follow_links(&mut self) {
        for Linked { key, value, maps } in &mut self.linked {
            let mut changed = None;
            maps.retain(|map| {
                let mut present = false;
                each_copy(&mut self.node, map, key, |copy| {
                    present = true;
                    if scalars::raw(copy) != scalars::raw(value) || copy.origin != value.origin {
                        changed = Some(copy.clone());
                    }
                });
                present
            });
            if let Some(changed) = changed {
                maps.iter().for_each(|map| each_copy(&mut self.node, map, key, |copy| *copy = changed.clone()));
                *value = changed;
            }
        }
    }
}

fn each_copy(object: &mut Node, (path, origin): &(Text, Origin), key: &str, mut visit: impl FnMut(&mut Node)) {
    // A path that a patch has turned into something else holds no copy.
    let _ = field_spec::visit(object, path, Create::Nothing, &mut |map| {
        if map.origin == *origin {
            map.get_mut(key).map(&mut visit);
        }
        Ok(())
    });
}
