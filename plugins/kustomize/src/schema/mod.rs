//! Which lists a patch merges, by which keys, and which kinds have no namespace.
//!
//! The built-in answers are those of Kubernetes 1.21, because kustomize's are. `openapi` brings a user's own.

mod table;

use std::{
    cell::{Cell, OnceCell},
    collections::BTreeMap,
};

use holdfast_sdk::{Map, Node, split_api_version};

use crate::{
    Result,
    fields::{Pairs, wrong_type},
    folder::Folder,
    id::Gvk,
    scalars::{raw, text_at},
};

const VERSION: &str = "v1.21.2";
const GVK: &str = "x-kubernetes-group-version-kind";
/// A `$ref` may lead to another, and a user's may go round in a circle.
const MAX_REFERENCES: usize = 16;

/// Kind, group, version, whether it is cluster-scoped, and its type.
struct Kind(&'static str, &'static str, &'static str, bool, &'static str);

/// Name, the type of the field or its items, and for a merged list its keys.
pub struct Field(&'static str, &'static str, Option<&'static [&'static str]>);

#[derive(Default)]
pub struct Schema {
    /// The first `openapi` of the build holds for the rest of it. `None` inside is the built-in one.
    chosen: OnceCell<Option<Custom>>,
    /// A user's schema replaces the built-in one, unless that had been needed before.
    builtin_needed: Cell<bool>,
}

struct Custom {
    document: Node,
    definition_of: BTreeMap<Gvk, String>,
    namespaced: BTreeMap<Gvk, bool>,
}

/// What the schema says about one node.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    Builtin { fields: &'static [Field], keys: Option<&'static [&'static str]> },
    Custom(&'a Node),
}

impl Schema {
    pub fn choose(&self, folder: &Folder, openapi: &Pairs) -> Result<()> {
        if self.chosen.get().is_some() {
            return Ok(());
        }
        let setting = |name| openapi.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let custom = match (setting("path"), setting("version")) {
            (Some(path), Some(_)) => return Err(path.error("`openapi` takes a `path` or a `version`, not both")),
            (Some(path), None) => Some(Custom::new(folder.source(path)?.settings(folder.host)?)?),
            (None, Some(version)) if version.text == VERSION => None,
            (None, Some(version)) if !version.is_empty() => {
                return Err(version.error(format!("the only built-in schema is {VERSION}")));
            }
            (None, _) => return Ok(()),
        };
        self.chosen.get_or_init(|| custom);
        Ok(())
    }

    pub fn is_cluster_scoped(&self, gvk: &Gvk) -> bool {
        match (builtin_kind(&gvk.kind, &gvk.group, &gvk.version), self.custom()) {
            (Some(kind), _) => kind.3,
            (None, Some(custom)) => custom.namespaced.get(gvk) == Some(&false),
            (None, None) => {
                self.builtin_needed.set(true);
                false
            }
        }
    }

    /// The shape of a map that says its own type, as an object does, even inside another.
    pub fn of_object(&self, object: &Node) -> Option<Shape<'_>> {
        let (kind, (group, version)) = (object.kind()?, split_api_version(object.api_version()?));
        match self.custom() {
            None => self.builtin_needed.set(true),
            Some(custom) => {
                let gvk = Gvk { kind: kind.into(), group: group.into(), version: version.into() };
                if let Some(name) = custom.definition_of.get(&gvk) {
                    return custom.definition(name).map(Shape::Custom);
                }
            }
        }
        let kind = builtin_kind(kind, group, version).filter(|_| self.builtin_needed.get())?;
        Some(builtin_type(kind.4, None))
    }

    pub fn field<'a>(&'a self, shape: Shape<'a>, key: &str) -> Option<Shape<'a>> {
        match shape {
            Shape::Builtin { fields, .. } => {
                fields.iter().find(|field| field.0 == key).map(|field| builtin_type(field.1, field.2))
            }
            Shape::Custom(schema) => {
                let others = || schema.get("additionalProperties").filter(|others| others.as_map().is_some());
                self.resolve(schema.at(&["properties", key]).or_else(others)?)
            }
        }
    }

    pub fn items<'a>(&'a self, shape: Shape<'a>) -> Option<Shape<'a>> {
        match shape {
            Shape::Builtin { fields, .. } => Some(Shape::Builtin { fields, keys: None }),
            Shape::Custom(schema) => {
                self.resolve(schema.get("items").filter(|_| text_at(schema, &["type"]) == "array")?)
            }
        }
    }

    fn custom(&self) -> Option<&Custom> {
        self.chosen.get()?.as_ref()
    }

    fn resolve<'a>(&'a self, mut schema: &'a Node) -> Option<Shape<'a>> {
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = schema.get("$ref") else { return Some(Shape::Custom(schema)) };
            let name = raw(reference).strip_prefix("#/definitions/")?;
            let Some(found) = self.custom()?.definition(name) else {
                return self.builtin_needed.get().then(|| builtin_type(name.trim_start_matches("io.k8s."), None));
            };
            schema = found;
        }
        None
    }
}

impl<'a> Shape<'a> {
    /// `None` for a list that a patch replaces, and no keys for a set of scalars.
    pub fn merge_keys(self) -> Option<Vec<&'a str>> {
        let schema = match self {
            Self::Builtin { keys, .. } => return keys.map(<[_]>::to_vec),
            Self::Custom(schema) => schema,
        };
        text_at(schema, &["x-kubernetes-patch-strategy"]).split(',').find(|strategy| *strategy == "merge")?;
        Some(match schema.get("x-kubernetes-list-map-keys").and_then(Node::as_list) {
            Some(keys) => keys.iter().map(raw).collect(),
            None => schema.get("x-kubernetes-patch-merge-key").map(raw).into_iter().collect(),
        })
    }
}

impl Custom {
    fn new(document: Node) -> Result<Self> {
        document.as_map().ok_or_else(|| wrong_type(&document, "an OpenAPI document"))?;
        let section = |name| document.get(name).and_then(Node::as_map).into_iter().flat_map(Map::iter);
        let gvk = |node: &Node| {
            let [group, version, kind] = ["group", "version", "kind"].map(|part| text_at(node, &[part]).into());
            Gvk { kind, group, version }
        };
        let (mut definition_of, mut namespaced) = (BTreeMap::new(), BTreeMap::new());
        for (name, definition) in section("definitions") {
            let kinds = definition.get(GVK).and_then(Node::as_list).into_iter().flatten();
            definition_of.extend(kinds.map(|kind| (gvk(kind), name.to_owned())));
        }
        for (path, operations) in section("paths") {
            if let Some(kind) = operations.at(&["get", GVK]) {
                *namespaced.entry(gvk(kind)).or_default() |= path.contains("namespaces/{namespace}");
            }
        }
        Ok(Self { document, definition_of, namespaced })
    }

    fn definition(&self, name: &str) -> Option<&Node> {
        self.document.at(&["definitions", name])
    }
}

fn builtin_kind(kind: &str, group: &str, version: &str) -> Option<&'static Kind> {
    let at = table::KINDS.binary_search_by(|row| (row.0, row.1, row.2).cmp(&(kind, group, version)));
    Some(&table::KINDS[at.ok()?])
}

/// The table leaves out the types that hold no merged list.
fn builtin_type(name: &str, keys: Option<&'static [&'static str]>) -> Shape<'static> {
    let at = table::TYPES.binary_search_by(|(other, _)| (*other).cmp(name));
    Shape::Builtin { fields: at.map_or(&[], |at| table::TYPES[at].1), keys }
}
