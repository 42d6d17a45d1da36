//! Credentials. They go to the controller's namespace, where no tenant can read them, and are shared with those
//! tenants whose Applications use them.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::*;
use holdfast_api::{ARGO_SECRET_TYPE_LABEL, HOME, SECRET_TYPE_LABEL, SHARED_WITH_ANNOTATION};
use serde_json::{Value, json};

use super::{App, IMPORTED_FROM_ANNOTATION, Importer, Topic, instance::name_of};
use crate::{entries, text};

pub type Data = BTreeMap<String, String>;

/// One of Argo CD's.
pub struct Secret<'a> {
    pub name: &'a str,
    pub kind: &'a str,
    /// Without the keys that are empty.
    data: Data,
}

/// One of Holdfast's.
pub struct Lent {
    pub kind: &'static str,
    /// The name of the object that it is made from.
    pub origin: String,
    pub data: Data,
    pub shared_with: BTreeSet<String>,
}

impl<'a> Secret<'a> {
    pub fn of(object: &'a Value) -> Result<Self, String> {
        let name = name_of(object);
        if object["sops"].is_object() {
            return Err(format!("Secret {name} is encrypted; decrypt it first, or import from the cluster"));
        }
        let mut data = Data::new();
        for (key, value) in entries(&object["data"]) {
            let bytes = BASE64_STANDARD.decode(text(value).replace(['\r', '\n'], "")).ok();
            let value = bytes.and_then(|bytes| String::from_utf8(bytes).ok());
            data.insert(key.clone(), value.ok_or_else(|| format!("Secret {name}: data.{key} is not base64 of text"))?);
        }
        for (key, value) in entries(&object["stringData"]).filter(|(_, value)| !value.is_null()) {
            data.insert(key.clone(), value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        }
        data.retain(|_, value| !value.trim().is_empty());
        Ok(Self { name, kind: text(&object["metadata"]["labels"][ARGO_SECRET_TYPE_LABEL]), data })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.data.get(key).map(|value| value.trim())
    }

    pub fn subject(&self) -> String {
        format!("Secret {}", self.name)
    }

    /// A Secret with a `project` serves only that one.
    pub fn serves(&self, project: &str) -> bool {
        self.get("project").is_none_or(|own| own == project)
    }
}

impl Importer<'_> {
    /// The keys that are `kept`. Any other that is set is left out by name, unless it is `needless`.
    pub(super) fn carry(&mut self, secret: &Secret, kept: &[&str], needless: &[&str]) -> Data {
        let (data, others): (Data, Data) = secret.data.clone().into_iter().partition(|(key, _)| kept.contains(&&**key));
        for (key, _) in others.iter().filter(|(key, value)| !needless.contains(&key.as_str()) && *value != "false") {
            self.note(Topic::LeftOut, &secret.subject(), key);
        }
        data
    }

    pub(super) fn lend(&mut self, name: String, lent: Lent, user: Option<&App>) {
        let tenant = user.and_then(|app| app.tenant.as_ref()).map(|tenant| tenant.namespace.clone());
        self.secrets.entry(name).or_insert(lent).shared_with.extend(tenant);
    }

    pub(super) fn secret_objects(&mut self) -> Result<Vec<Value>, String> {
        let instance = self.instance;
        for name in &self.settings.secrets {
            let secret = instance.secrets.iter().find(|secret| secret.name == name && secret.get("url").is_some());
            self.lend_whole(secret.ok_or_else(|| format!("Argo CD has no repository Secret {name}"))?, None);
        }
        for secret in instance.secrets.iter().filter(|secret| super::repositories::has_credentials(secret)) {
            if !self.secrets.values().any(|lent| lent.origin == secret.name) {
                let text = format!(
                    "none of these Applications uses it; if a dependency, base or submodule needs it, add --secret {}",
                    secret.name
                );
                self.note(Topic::LeftOut, &secret.subject(), text);
            }
        }
        let object = |(name, lent): (&String, &Lent)| {
            let mut annotations = json!({IMPORTED_FROM_ANNOTATION: format!("{}/{}", instance.namespace, lent.origin)});
            if !lent.shared_with.is_empty() {
                annotations[SHARED_WITH_ANNOTATION] = Vec::from_iter(lent.shared_with.clone()).join(",").into();
            }
            let labels = json!({SECRET_TYPE_LABEL: lent.kind});
            let metadata = json!({"name": name, "namespace": HOME, "labels": labels, "annotations": annotations});
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": lent.data})
        };
        match self.secrets.keys().find(|name| holdfast_plan::is_own_secret(name)) {
            Some(name) => Err(format!("Secret {name} has a name that the controller keeps for itself; rename it")),
            None => Ok(self.secrets.iter().map(object).collect()),
        }
    }
}
