//! Walking and editing a tree in place.

use crate::{Diagnostic, Node, Origin, Value};

impl Node {
    /// The node at the end of a path of keys. Unlike [`map_at`](Self::map_at), it adds nothing.
    pub fn at_mut(&mut self, path: &[&str]) -> Option<&mut Node> {
        path.iter().try_fold(self, |node, key| node.get_mut(key))
    }

    /// The list under a key of this map. A missing or null one becomes empty; anything else is a fault.
    pub fn list_at(&mut self, key: &str) -> Result<&mut Vec<Node>, Diagnostic> {
        let node = self.map_at(&[])?.slot(key);
        if node.is_null() {
            node.value = Value::List(Vec::new());
        }
        let found = node.type_name();
        match &mut node.value {
            Value::List(items) => Ok(items),
            _ => Err(node.origin.error(format!("expected a list, found {found}"))),
        }
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.at(&["metadata", "labels", key])?.as_str()
    }

    /// For an object or a pod template.
    pub fn set_label(&mut self, key: &str, value: &str) -> Result<(), Diagnostic> {
        self.map_at(&["metadata", "labels"]).map(|labels| labels.insert(key, value))
    }

    /// For an object or a pod template.
    pub fn set_annotation(&mut self, key: &str, value: &str) -> Result<(), Diagnostic> {
        self.map_at(&["metadata", "annotations"]).map(|annotations| annotations.insert(key, value))
    }

    /// Visits this node and then every value within it, in the order they were written.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        visit(self);
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.walk_mut(visit)),
            Value::Map(map) => map.entries.iter_mut().for_each(|entry| entry.value.walk_mut(visit)),
            Value::Scalar(_) => {}
        }
    }

    /// Gives this node, and all within it, one file and line. Later faults in a generated value then point there.
    pub fn place_at(&mut self, origin: &Origin) {
        self.walk_mut(&mut |node| {
            node.origin = origin.clone();
            node.as_map_mut().into_iter().flat_map(|map| &mut map.entries).for_each(|entry| entry.line = origin.line);
        });
    }

    /// The node that a route of positions leads to, each among a list's items or a map's entries.
    /// A plugin can note routes while it reads a tree, and come back to edit it.
    ///
    /// # Panics
    /// If the route is not in this tree.
    pub fn follow(&mut self, route: &[usize]) -> &mut Node {
        route.iter().fold(self, |node, &at| match &mut node.value {
            Value::List(items) => &mut items[at],
            Value::Map(map) => &mut map.entries[at].value,
            Value::Scalar(_) => panic!("the route goes on past a scalar"),
        })
    }
}
