//! Where a chart's values may come from besides git.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{KeyRef, Stage};

/// One item of the helm plugin's `valuesFrom`. Exactly one of the three places is set.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ValuesFrom {
    pub config_map_key_ref: Option<KeyRef>,
    pub secret_key_ref: Option<KeyRef>,
    pub store_key_ref: Option<StoreKeyRef>,
    /// Where to set the value, as in `--set`. Without one it is a YAML document of values.
    pub target_path: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoreKeyRef {
    pub store: String,
    pub path: String,
    pub key: String,
    #[serde(default)]
    pub optional: bool,
}

impl ValuesFrom {
    pub fn is_optional(&self) -> bool {
        let of_object = self.config_map_key_ref.as_ref().or(self.secret_key_ref.as_ref()).map(|place| place.optional);
        of_object.or(self.store_key_ref.as_ref().map(|place| place.optional)) == Some(true)
    }
}

impl fmt::Display for ValuesFrom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.config_map_key_ref, &self.secret_key_ref, &self.store_key_ref) {
            (Some(KeyRef { name, key, .. }), ..) => write!(f, "the key {key} of ConfigMap {name}"),
            (_, Some(KeyRef { name, key, .. }), _) => write!(f, "the key {key} of Secret {name}"),
            (.., Some(StoreKeyRef { store, path, key, .. })) => write!(f, "{path}#{key} in SecretStore {store}"),
            _ => f.write_str("nowhere"),
        }
    }
}

impl Stage {
    pub fn values_from(&self) -> Result<Vec<ValuesFrom>, String> {
        let Some(given) = self.params.0.get("valuesFrom").filter(|_| self.name == "helm") else {
            return Ok(Vec::new());
        };
        let all = Vec::<ValuesFrom>::deserialize(given).map_err(|why| format!("helm.valuesFrom: {why}"))?;
        let places = |from: &ValuesFrom| {
            [from.config_map_key_ref.is_some(), from.secret_key_ref.is_some(), from.store_key_ref.is_some()]
        };
        match all.iter().position(|from| places(from).iter().filter(|is_set| **is_set).count() != 1) {
            Some(at) => {
                Err(format!("helm.valuesFrom[{at}] takes one of configMapKeyRef, secretKeyRef and storeKeyRef"))
            }
            None => Ok(all),
        }
    }
}
