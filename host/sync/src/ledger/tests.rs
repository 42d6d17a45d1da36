use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::{Compression, write::GzEncoder};
use holdfast_objects::{ObjectId, digest};
use holdfast_plan::{Applied, Cause, Departure, Entry, Inventory, short_digest};
use serde_json::{Value, json};

use super::{decode_inventory, format};

/// Clusters hold inventories like this one. Never edit it: a change that it does not survive needs a new format.
const FORMAT_1: &str = include_str!("format-1.json");

fn stored(inventory: &Inventory) -> Vec<Value> {
    let parts = format::pack(inventory).unwrap();
    let names: Vec<_> = (0..parts.len()).map(|at| format::first_name(&"app".repeat(at + 1))).collect();
    let secret = |(at, part): (usize, &Vec<u8>)| {
        assert!(part.len() < 1 << 20, "a Secret holds 1 MiB");
        json!({"metadata": {"name": names[at]}, "data": format::data(part, if at == 0 { &names[1..] } else { &[] })})
    };
    parts.iter().enumerate().map(secret).collect()
}

/// Objects whose names are as long as can be, and do not compress.
fn objects(generation: &str, count: usize) -> impl Iterator<Item = (ObjectId, Entry)> {
    (0..count).map(move |number| {
        let noise = |salt: usize| digest(&(generation, number, salt)).to_string();
        let name: String = (0..4).map(noise).collect();
        let id = ObjectId::new("rbac.authorization.k8s.io", "RoleBinding", &noise(4)[..63], &name[..253]);
        let applied = Some(Applied { digest: short_digest(&noise(5)), fields: short_digest(&noise(6)) });
        (id, Entry { uid: Some(noise(7)[..36].to_owned()), applied, ..Entry::default() })
    })
}

/// Fields may be added.
fn assert_has_all_of(old: &Value, new: &Value, path: &str) {
    match old {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, old)| assert_has_all_of(old, &new[key], &format!("{path}.{key}")));
        }
        Value::Array(items) if new.as_array().is_some_and(|new| new.len() == items.len()) => {
            items.iter().enumerate().for_each(|(at, old)| assert_has_all_of(old, &new[at], &format!("{path}[{at}]")));
        }
        _ => assert_eq!(old, new, "at {path}"),
    }
}

#[test]
fn an_inventory_of_format_1_opens_whole() {
    let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
    gzip.write_all(FORMAT_1.as_bytes()).unwrap();
    let data = json!({"format": "MQ==", "inventory.json.gz": BASE64_STANDARD.encode(gzip.finish().unwrap())});
    let secret = json!({"metadata": {"name": "holdfast-inventory-app"}, "data": data});
    let loaded = decode_inventory("app", &[secret]).unwrap();
    assert!(!loaded.damaged, "{:?}", serde_json::from_str::<Inventory>(FORMAT_1).err());
    assert_has_all_of(&serde_json::from_str(FORMAT_1).unwrap(), &json!(*loaded.inventory), "");
}

#[test]
fn ten_thousand_objects_with_the_longest_names_fit_even_while_all_are_renamed() {
    let departure = Some(Departure::new(Cause::Prune, &"c".repeat(40), 1 << 40));
    let old = objects("old", 10_000).map(|(id, entry)| (id, Entry { departure: departure.clone(), ..entry }));
    let inventory = Inventory { entries: old.chain(objects("new", 10_000)).collect(), ..Inventory::default() };
    assert!(*decode_inventory("app", &stored(&inventory)).unwrap().inventory == inventory);
}

#[test]
fn a_part_that_is_missing_or_from_another_save_is_damage_and_never_a_shorter_inventory() {
    let of = |generation| stored(&Inventory { entries: objects(generation, 1500).collect(), ..Inventory::default() });
    let (ours, other) = (of("ours"), of("other"));
    assert!(!decode_inventory("app", &ours).unwrap().damaged);
    for secrets in [ours[..1].to_vec(), [&ours[..1], &other[1..]].concat()] {
        let loaded = decode_inventory("app", &secrets).unwrap();
        assert!(loaded.damaged && loaded.inventory.entries.is_empty());
    }
}
