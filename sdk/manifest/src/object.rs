//! What makes a node a Kubernetes object.

use crate::{Diagnostic, Node, Value};

impl Node {
    pub fn api_version(&self) -> Option<&str> {
        self.get("apiVersion")?.as_str()
    }

    pub fn kind(&self) -> Option<&str> {
        self.get("kind")?.as_str()
    }

    pub fn name(&self) -> Option<&str> {
        self.at(&["metadata", "name"])?.as_str()
    }

    pub fn namespace(&self) -> Option<&str> {
        self.at(&["metadata", "namespace"])?.as_str().filter(|namespace| !namespace.is_empty())
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.at(&["metadata", "annotations", key])?.as_str()
    }
}

/// `apps/v1` gives `("apps", "v1")`, and `v1` gives `("", "v1")`.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

/// Checks that a node is a map with an `apiVersion`, a `kind` and a `metadata.name`.
pub fn check_object(node: &Node) -> Result<(), Diagnostic> {
    if node.as_map().is_none() {
        return Err(node.error(format!("expected a Kubernetes object, found {}", node.type_name())));
    }
    for path in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
        match node.at(path).filter(|field| !field.is_null() && field.as_str() != Some("")) {
            None => return Err(node.error(format!("the object has no `{}`", path.join(".")))),
            Some(field) if field.as_str().is_none() => {
                return Err(field.error(format!("`{}` must be a string, not {}", path.join("."), field.type_name())));
            }
            Some(_) => {}
        }
    }
    Ok(())
}

/// Replaces each `List`, `ConfigMapList` and the like by its items.
pub fn into_objects(documents: Vec<Node>) -> Result<Vec<Node>, Diagnostic> {
    let mut objects = Vec::with_capacity(documents.len());
    for document in documents {
        flatten(document, &mut objects)?;
    }
    Ok(objects)
}

fn flatten(mut node: Node, objects: &mut Vec<Node>) -> Result<(), Diagnostic> {
    // A custom kind may end in "List" too, but then it has a name.
    let item_kind = node.kind().and_then(|kind| kind.strip_suffix("List"));
    let Some(item_kind) = item_kind.filter(|kind| kind.is_empty() || node.name().is_none()).map(str::to_owned) else {
        objects.push(node);
        return Ok(());
    };
    let items = match node.as_map_mut().and_then(|map| map.remove("items")) {
        Some(Node { value: Value::List(items), .. }) => items,
        Some(items) if items.is_null() => Vec::new(),
        _ => return Err(node.error(format!("a {item_kind}List needs a list of `items`"))),
    };
    for mut item in items {
        // The API server leaves the type out of the items of a typed list.
        if let (Some(map), Some(api_version)) = (item.as_map_mut(), node.api_version())
            && !item_kind.is_empty()
            && map.get("kind").is_none()
        {
            map.insert("apiVersion", api_version);
            map.insert("kind", item_kind.as_str());
        }
        flatten(item, objects)?;
    }
    Ok(())
}
