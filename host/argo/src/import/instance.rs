//! Argo CD's objects, sorted out of all that was read.

use std::collections::BTreeMap;

use holdfast_api::ARGO_SECRET_TYPE_LABEL;
use holdfast_manifest::split_api_version;
use serde_json::Value;

use super::secrets::Secret;
use crate::{GROUP, text};

pub struct Instance<'a> {
    pub namespace: &'a str,
    pub applications: Vec<&'a Value>,
    pub secrets: Vec<Secret<'a>>,
    /// Argo CD's other objects, by kind and name.
    others: BTreeMap<(&'a str, &'a str), &'a Value>,
}

pub fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

impl<'a> Instance<'a> {
    pub fn of(objects: &'a [Value], namespace: &'a str) -> Result<Self, String> {
        let mut this = Self { namespace, applications: Vec::new(), secrets: Vec::new(), others: BTreeMap::new() };
        let mut applications = BTreeMap::<_, Vec<&Value>>::new();
        for object in objects {
            let (group, kind) = (split_api_version(text(&object["apiVersion"])).0, text(&object["kind"]));
            let counts = match (group, kind) {
                (GROUP, "Application") => {
                    let known = applications.entry(this.full_name(object)).or_default();
                    if !known.contains(&object) {
                        known.push(object);
                    }
                    continue;
                }
                (GROUP, "ApplicationSet") | (_, "ImageUpdater") => {
                    this.others.insert((kind, name_of(object)), object);
                    continue;
                }
                ("", "Secret") => object["metadata"]["labels"][ARGO_SECRET_TYPE_LABEL].is_string(),
                (GROUP, "AppProject") => true,
                ("", "ConfigMap") => name_of(object).starts_with("argocd-") || defines_plugin(object),
                _ => false,
            };
            if counts
                && this.is_home_of(object)
                && this.others.insert((kind, name_of(object)), object).is_some_and(|earlier| earlier != object)
            {
                return Err(format!("{kind} {} is declared twice, differently; give only one", name_of(object)));
            }
        }
        this.applications = applications.into_values().flatten().collect();
        this.secrets = this.of_kind("Secret").map(Secret::of).collect::<Result<_, _>>()?;
        Ok(this)
    }

    pub fn get(&self, kind: &str, name: &str) -> Option<&'a Value> {
        self.of_kind(kind).find(|object| name_of(object) == name)
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &'a Value> {
        self.others.iter().filter(move |((own, _), _)| *own == kind).map(|(_, object)| *object)
    }

    /// Empty if it is not set.
    pub fn setting(&self, config_map: &str, key: &str) -> &'a str {
        self.get("ConfigMap", config_map).map_or("", |object| text(&object["data"][key]))
    }

    /// A manifest that names no namespace is taken to be applied to Argo CD's.
    pub fn namespace_of<'b>(&'b self, object: &'b Value) -> &'b str {
        Some(text(&object["metadata"]["namespace"])).filter(|name| !name.is_empty()).unwrap_or(self.namespace)
    }

    pub fn is_home_of(&self, object: &Value) -> bool {
        self.namespace_of(object) == self.namespace
    }

    pub fn full_name(&self, object: &Value) -> String {
        format!("{}/{}", self.namespace_of(object), name_of(object))
    }

    pub fn short_name(&self, object: &Value) -> String {
        if self.is_home_of(object) { name_of(object).to_owned() } else { self.full_name(object) }
    }
}

pub fn defines_plugin(config_map: &Value) -> bool {
    crate::entries(&config_map["data"]).any(|(_, value)| text(value).contains("kind: ConfigManagementPlugin"))
}
