//! A file's `sops` block: its MAC and its wrapped data key.

use std::collections::BTreeMap;

use holdfast_sdk::{Host, Node, Value};

use crate::{cause::Cause, cipher::DataKey, shamir};

const OTHER_KEY_TYPES: [&str; 6] = ["pgp", "kms", "gcp_kms", "hckms", "azure_kv", "hc_vault"];

pub struct Metadata {
    pub mac: String,
    pub mac_line: u32,
    pub last_modified: String,
    pub mac_only_encrypted: bool,
    /// For each key group, its secret as an age file for each recipient.
    groups: Vec<Vec<String>>,
    threshold: usize,
}

impl Metadata {
    pub fn read(block: &Node) -> Result<Self, String> {
        let mut fields = BTreeMap::new();
        flatten(block, String::new(), &mut fields);
        let text = |name: &str| fields.get(name).map(|(text, _)| *text);
        let required = |name| text(name).map(str::to_owned).ok_or_else(|| format!("the sops metadata has no `{name}`"));

        let (mut groups, mut other_type) = (BTreeMap::<_, Vec<_>>::new(), None);
        for (name, (wrapped, _)) in &fields {
            let Some(name) = name.strip_suffix("__map_enc") else { continue };
            let in_group = name.strip_prefix("key_groups__list_").and_then(|rest| rest.split_once("__map_"));
            let (group, key) = in_group.unwrap_or(("", name));
            let group = groups.entry(group).or_default();
            match key.split("__list_").next() {
                // dotenv files, and INI files from older releases, escape their line breaks.
                Some("age") => group.push(wrapped.replace("\\n", "\n")),
                other => other_type = OTHER_KEY_TYPES.into_iter().find(|&known| Some(known) == other),
            }
        }
        if groups.values().all(Vec::is_empty) {
            let found = other_type.map(|name| format!(", only `{name}`")).unwrap_or_default();
            return Err(format!("the file has no age recipient{found}; add one with `sops updatekeys`"));
        }
        let threshold = text("shamir_threshold").and_then(|text| text.parse().ok()).filter(|&count| count > 1);
        Ok(Self {
            mac: required("mac")?,
            mac_line: fields["mac"].1,
            last_modified: required("lastmodified")?,
            mac_only_encrypted: text("mac_only_encrypted").is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
            threshold: threshold.unwrap_or(groups.len()),
            groups: groups.into_values().collect(),
        })
    }

    pub fn data_key(&self, store: &str, host: &dyn Host) -> Result<DataKey, Cause> {
        let open = |group: &Vec<String>| group.iter().find_map(|wrapped| host.decrypt(store, wrapped.as_bytes()));
        let key = match &self.groups[..] {
            [only] => open(only),
            groups => {
                let shares: Vec<_> = groups.iter().filter_map(open).take(self.threshold).collect();
                if shares.len() < self.threshold {
                    return Err(Cause::TooFewGroups);
                }
                shamir::combine(&shares)
            }
        };
        key.and_then(|key| DataKey::new(&key)).ok_or(Cause::NoKey)
    }
}

/// Names each leaf as dotenv and INI files already do, such as `age__list_0__map_enc`, and gives its text and line.
fn flatten<'a>(node: &'a Node, name: String, fields: &mut BTreeMap<String, (&'a str, u32)>) {
    match &node.value {
        Value::Scalar(scalar) => drop(fields.insert(name, (&scalar.text, node.origin.line))),
        Value::List(items) => {
            items.iter().enumerate().for_each(|(at, item)| flatten(item, format!("{name}__list_{at}"), fields));
        }
        Value::Map(map) => {
            let joint = if name.is_empty() { "" } else { "__map_" };
            map.iter().for_each(|(key, value)| flatten(value, format!("{name}{joint}{key}"), fields));
        }
    }
}
