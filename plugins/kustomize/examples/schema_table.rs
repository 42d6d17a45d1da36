//! Writes `src/schema/table.rs`: the merge keys and scopes in OpenAPI v2 documents.
//!
//!     cargo run -p holdfast-plugin-kustomize --example schema_table -- SWAGGER.json... > table.rs
//!
//! Give it what kustomize has built in, so that both merge alike: `api/openapi-spec/swagger.json` of Kubernetes
//! v1.21.2, and `openapi/kustomizationapi/swagger.json` of kyaml.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    error::Error,
    fs,
};

use serde_json::{Map, Value};

const GVK: &str = "x-kubernetes-group-version-kind";

fn main() -> Result<(), Box<dyn Error>> {
    let (mut definitions, mut paths) = (Map::new(), Map::new());
    for file in env::args().skip(1) {
        let document: Value = serde_json::from_slice(&fs::read(file)?)?;
        definitions.extend(document["definitions"].as_object().cloned().unwrap_or_default());
        paths.extend(document["paths"].as_object().cloned().unwrap_or_default());
    }

    let mut namespaced = BTreeMap::new();
    for (path, operations) in &paths {
        if let Some(kind) = served_kind(&operations["get"][GVK]) {
            *namespaced.entry(kind).or_insert(false) |= path.contains("namespaces/{namespace}");
        }
    }
    let mut kinds: BTreeMap<_, _> = namespaced.keys().map(|kind| (kind.clone(), "")).collect();
    let mut types = Types { definitions: &definitions, open: BTreeSet::new(), rows: BTreeMap::new() };
    for (name, definition) in &definitions {
        for kind in definition[GVK].as_array().into_iter().flatten().filter_map(served_kind) {
            if types.add(name) {
                kinds.insert(kind, name);
            }
        }
    }

    println!("//! Written by `examples/schema_table.rs`; do not edit.\n\nuse super::{{Field, Kind}};\n");
    println!("#[rustfmt::skip]\npub static KINDS: &[Kind] = &[");
    for (key @ (kind, group, version), name) in &kinds {
        let cluster_scoped = namespaced.get(key) == Some(&false);
        println!("    Kind({kind:?}, {group:?}, {version:?}, {cluster_scoped}, {:?}),", short(name));
    }
    println!("];\n\n#[rustfmt::skip]\npub static TYPES: &[(&str, &[Field])] = &[");
    for (name, fields) in types.rows.iter().filter(|(_, fields)| !fields.is_empty()) {
        println!("    ({:?}, &[{}]),", short(name), fields.join(", "));
    }
    println!("];");
    Ok(())
}

/// Kustomize took its copy from a running server, which has no alpha versions.
fn served_kind(gvk: &Value) -> Option<(String, String, String)> {
    let part = |name| gvk[name].as_str().map(str::to_owned);
    Some((part("kind")?, part("group")?, part("version").filter(|version| !version.contains("alpha"))?))
}

fn short(name: &str) -> &str {
    name.trim_start_matches("io.k8s.")
}

struct Types<'a> {
    definitions: &'a Map<String, Value>,
    /// The types being visited, as some refer to themselves.
    open: BTreeSet<&'a str>,
    rows: BTreeMap<&'a str, Vec<String>>,
}

impl<'a> Types<'a> {
    /// Records the fields that are merged lists or lead to one, and says whether there are any.
    fn add(&mut self, name: &'a str) -> bool {
        if !self.rows.contains_key(name) && self.open.insert(name) {
            let properties = self.definitions[name]["properties"].as_object().into_iter().flatten();
            let fields = properties.filter_map(|(field, schema)| self.field(field, schema)).collect();
            self.rows.insert(name, fields);
        }
        self.rows.get(name).is_some_and(|fields| !fields.is_empty())
    }

    fn field(&mut self, name: &str, schema: &'a Value) -> Option<String> {
        let strategy = schema["x-kubernetes-patch-strategy"].as_str().unwrap_or_default();
        let merged = schema["type"] == "array" && strategy.split(',').any(|word| word == "merge");
        let reference = if merged { &schema["items"]["$ref"] } else { &schema["$ref"] };
        let inner = reference.as_str().and_then(|path| path.strip_prefix("#/definitions/"));
        let inner = inner.filter(|inner| self.add(inner)).map(short);
        if !merged {
            return Some(format!("Field({name:?}, {:?}, None)", inner?));
        }
        let keys: Vec<_> = match schema["x-kubernetes-list-map-keys"].as_array() {
            Some(keys) => keys.iter().filter_map(Value::as_str).collect(),
            None => schema["x-kubernetes-patch-merge-key"].as_str().into_iter().collect(),
        };
        Some(format!("Field({name:?}, {:?}, Some(&{keys:?}))", inner.unwrap_or_default()))
    }
}
