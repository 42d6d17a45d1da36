//! `crds`: field specs from the extensions in OpenAPI definitions.

use holdfast_sdk::{Host, Map, Node};

use super::{Additions, Table};
use crate::{Result, field_spec::FieldSpec, fields::wrong_type, id::Gvk, scalars::raw, warn};

/// Definitions that refer to each other could otherwise be walked without end.
const MAX_PROPERTIES: usize = 100_000;
const MAX_STEPS: usize = 50;

pub fn read(file: &Node, host: &dyn Host) -> Result<Additions> {
    let expected = "a map of OpenAPI definitions, not a CustomResourceDefinition";
    let definitions = file.as_map().ok_or_else(|| wrong_type(file, expected))?;
    if let Some((_, other)) = definitions.iter().find(|(_, value)| value.as_map().is_none() && !value.is_null()) {
        return Err(other.error(format!("`crds` takes {expected}")));
    }
    let mut walk = Walk { definitions, additions: Additions::new(), visited: 0 };
    for (name, _) in definitions.iter() {
        let has = |key| walk.properties(name).is_some_and(|properties| properties.get(key).is_some());
        if ["apiVersion", "kind", "metadata"].into_iter().all(has) {
            let gvk = Gvk { kind: name.rsplit('.').next().unwrap_or(name).into(), ..Gvk::default() };
            walk.visit(&gvk, name, &[])?;
        }
    }
    if walk.visited == 0 {
        warn(host, &file.origin, "no definition here has `apiVersion`, `kind` and `metadata`, so none is used");
    }
    Ok(walk.additions)
}

struct Walk<'a> {
    definitions: &'a Map,
    additions: Additions,
    visited: usize,
}

impl<'a> Walk<'a> {
    fn properties(&self, name: &str) -> Option<&'a Map> {
        let definition = self.definitions.get(name)?;
        definition.get("Schema").or_else(|| definition.get("schema"))?.get("properties")?.as_map()
    }

    fn visit(&mut self, gvk: &Gvk, name: &str, parent: &[&str]) -> Result<()> {
        for (key, property) in self.properties(name).into_iter().flat_map(Map::iter) {
            self.visited += 1;
            if self.visited > MAX_PROPERTIES || parent.len() > MAX_STEPS {
                return Err(property.error("the definitions refer to each other without end"));
            }
            let path = [parent, &[key]].concat();
            let extension = |name: &str| property.get(&format!("x-kubernetes-{name}"))?.as_str();
            let mut add = |table, path: &[&str]| {
                let spec = FieldSpec { gvk: gvk.clone(), path: path.join("/").into(), create: false };
                self.additions.entry(table).or_default().push(spec);
            };
            let marks = [
                ("annotation", Table::CommonAnnotations),
                ("label-selector", Table::CommonLabels),
                ("identity", Table::NamePrefix),
            ];
            marks.into_iter().filter(|(name, _)| extension(name).is_some()).for_each(|(_, table)| add(table, &path));
            if let (Some(version), Some(kind)) = (extension("object-ref-api-version"), extension("object-ref-kind")) {
                let target = Gvk { version: version.into(), kind: kind.into(), ..Gvk::default() };
                let name_key = extension("object-ref-name-key").unwrap_or("name");
                add(Table::ReferencesTo(target), &[&path[..], &[name_key]].concat());
            }
            if let Some(reference) = property.get("$ref") {
                self.visit(gvk, raw(reference), &path)?;
            }
        }
        Ok(())
    }
}
