//! The suffix that makes a generated object's name change with its content.

use holdfast_sdk::{Map, Node};
use sha2::{Digest, Sha256};

use crate::{Result, go_json, resource::Resource, resources::Resources, scalars};

/// Hexadecimal with no vowels, nor digits that look like them, so that no suffix spells a word.
const DIGITS: &[u8; 16] = b"gh2k456789mbcdtf";
const LENGTH: usize = 10;

pub fn add_hashes(resources: &mut Resources) -> Result<()> {
    let due: Vec<_> =
        resources.iter().filter(|(_, resource)| resource.history.needs_hash).map(|(slot, _)| slot).collect();
    due.into_iter().try_for_each(|slot| {
        resources.edit(slot, |resource| {
            let name = format!("{}-{}", resource.id.name, suffix(resource)?);
            resource.remember_id()?;
            scalars::scalar_mut(resource.node.map_at(&["metadata"])?.slot("name"))?.text = name.into();
            Ok(())
        })
    })
}

fn suffix(resource: &Resource) -> Result<String> {
    let kind = resource.id.gvk.kind.as_str();
    let (always, if_a_map) = match kind {
        "ConfigMap" => (&["data"][..], "binaryData"),
        "Secret" => (&["data", "type"][..], "stringData"),
        _ => return Err(resource.node.error(format!("a {kind} cannot have a hash suffix"))),
    };
    // The name was meant to count, but kustomize has long hashed an empty one.
    let mut content = Map::from_iter([("kind", Node::from(kind)), ("name", "".into())]);
    for &key in always.iter().chain([&if_a_map]) {
        match resource.node.get(key) {
            Some(map) if map.as_map().is_some() => content.insert(key, map.clone()),
            _ if key == if_a_map => {}
            other => content.insert(key, other.map_or("", scalars::raw)),
        }
    }
    let mut content = Node::from(content);
    scalars::for_kubernetes(&mut content)?;
    let digest = Sha256::digest(go_json::compact(&content));
    let nibbles = digest.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    Ok(nibbles.take(LENGTH).map(|nibble| char::from(DIGITS[usize::from(nibble)])).collect())
}
