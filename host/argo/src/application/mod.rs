//! One Application. What does not change the render is left out by name; what would is an error.

mod helm_env;
mod own_plugin;
mod plugin;
mod source;
mod sync_policy;
mod variables;

use holdfast_api::{ApplicationSpec, MAX_HISTORY};
use holdfast_manifest::Node;
pub use own_plugin::stages_of_own_plugin;
pub use plugin::{DISCOVERED, PluginMap};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::{IMAGE_UPDATER, entries, is_zero, items, text};

#[derive(Clone, Debug)]
pub struct Converted {
    pub spec: ApplicationSpec,
    /// What is not carried over, each beginning with its field.
    pub left_out: Vec<String>,
    /// What was taken for granted about a config management plugin, whose command the Application does not show.
    pub assumed: Vec<String>,
}

/// The spec that renders and syncs as this `argoproj.io` Application does, automation included.
pub fn convert(application: &Value) -> Result<Converted, String> {
    convert_with(application, &PluginMap::new())
}

pub fn convert_with(application: &Value, plugins: &PluginMap) -> Result<Converted, String> {
    if !application["spec"].is_object() {
        return Err("the Application has no `spec`".to_owned());
    }
    let mut conversion = Conversion { application, plugins, left_out: Vec::new(), assumed: Vec::new() };
    conversion.image_updater()?;
    let spec = conversion.spec(&application["spec"])?;
    spec.check_supported()?;
    Ok(Converted { spec, left_out: conversion.left_out, assumed: conversion.assumed })
}

struct Conversion<'a> {
    application: &'a Value,
    plugins: &'a PluginMap,
    left_out: Vec<String>,
    assumed: Vec<String>,
}

impl Conversion<'_> {
    fn spec(&mut self, given: &Value) -> Result<ApplicationSpec, String> {
        if !is_zero(&given["sourceHydrator"]) {
            return Err("spec.sourceHydrator is not supported; make its drySource the spec.source".to_owned());
        }
        let known = "source sources destination syncPolicy ignoreDifferences revisionHistoryLimit project info";
        let mut fields = self.known(given, "spec", known);
        fields.retain(|name, _| matches!(&**name, "project" | "info" | "revisionHistoryLimit"));
        if given["revisionHistoryLimit"].as_u64().is_some_and(|limit| limit > MAX_HISTORY) {
            self.left_out.push(format!("spec.revisionHistoryLimit: lowered to {MAX_HISTORY}"));
            fields.insert("revisionHistoryLimit".to_owned(), MAX_HISTORY.into());
        }
        let mut spec: ApplicationSpec = typed(fields, "spec")?;

        for (at, source) in items(&given["sources"]).iter().enumerate() {
            spec.sources.push(self.source(source, &format!("spec.sources[{at}]"))?);
        }
        match (is_zero(&given["source"]), spec.sources.is_empty()) {
            (true, _) => {}
            (false, true) => spec.source = Some(self.source(&given["source"], "spec.source")?),
            (false, false) => self.left_out.push("spec.source: Argo CD reads only spec.sources too".to_owned()),
        }
        let destination = self.known(&given["destination"], "spec.destination", "server name namespace");
        spec.destination = typed(destination, "spec.destination")?;
        spec.sync_policy = self.sync_policy(&given["syncPolicy"])?;
        for (at, rule) in items(&given["ignoreDifferences"]).iter().enumerate() {
            let place = format!("spec.ignoreDifferences[{at}]");
            let known = "group kind name namespace jsonPointers jqPathExpressions managedFieldsManagers";
            spec.ignore_differences.push(typed(self.known(rule, &place, known), &place)?);
        }
        Ok(spec)
    }

    /// The fields that are among `names`. Any other that is set is left out.
    fn known(&mut self, block: &Value, place: &str, names: &str) -> Map<String, Value> {
        let (known, others) = split(block, names);
        self.left_out.extend(others.map(|name| format!("{place}.{name}")));
        known
    }

    /// By default its write-back goes to a file that Argo CD lays over the source, and Holdfast does not.
    fn image_updater(&self) -> Result<(), String> {
        let setting = |name| text(&self.application["metadata"]["annotations"][format!("{IMAGE_UPDATER}{name}")]);
        if setting("write-back-method").starts_with("git") && setting("write-back-target").is_empty() {
            return Err(format!(
                "{IMAGE_UPDATER}write-back-method keeps images in a .argocd-source file, which is not read; \
                 move them to the kustomization or a values file, and set write-back-target"
            ));
        }
        Ok(())
    }
}

/// The fields that are among `names`, and the names of the others that are set.
fn split<'a>(block: &'a Value, names: &'a str) -> (Map<String, Value>, impl Iterator<Item = &'a String>) {
    let is_known = move |name: &str| names.split_whitespace().any(|known| known == name);
    let known = entries(block).filter(|(name, value)| is_known(name) && !value.is_null());
    let others = entries(block).filter(move |(name, value)| !is_known(name) && !is_zero(value));
    (known.map(|(name, value)| (name.clone(), value.clone())).collect(), others.map(|(name, _)| name))
}

fn typed<T: DeserializeOwned>(value: impl Into<Value>, place: &str) -> Result<T, String> {
    Node::from(value.into()).deserialize_into().map_err(|fault| format!("{place}: {fault}"))
}
