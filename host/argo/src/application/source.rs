//! One source. A field that is not known here may change the render, so it is an error.

use holdfast_api::Source;
use serde_json::{Map, Value};

use super::{Conversion, split, typed};
use crate::{is_zero, text};

const SOURCE: &str = "repoURL path targetRevision chart ref name helm kustomize directory plugin";
const HELM: &str = "valueFiles parameters releaseName values fileParameters version passCredentials \
                    ignoreMissingValueFiles skipCrds valuesObject namespace kubeVersion apiVersions skipTests \
                    skipSchemaValidation";
const KUSTOMIZE: &str = "namePrefix nameSuffix images commonLabels version commonAnnotations forceCommonLabels \
                         forceCommonAnnotations namespace commonAnnotationsEnvsubst replicas patches components \
                         ignoreMissingComponents labelWithoutSelector labelIncludeTemplates";
const DIRECTORY: &str = "recurse jsonnet exclude include";

impl Conversion<'_> {
    pub(super) fn source(&mut self, given: &Value, place: &str) -> Result<Source, String> {
        let mut fields = only(given, place, SOURCE)?;
        if is_zero(&given["repoURL"]) {
            return Err(format!("{place} has no repoURL; if a kustomization adds it, use what that renders"));
        }
        let plugin = fields.remove("plugin");
        // As in Argo CD, a block that sets nothing does not choose the tool.
        fields.retain(|_, value| !is_zero(value));
        for (tool, known) in [("helm", HELM), ("kustomize", KUSTOMIZE), ("directory", DIRECTORY)] {
            let Some(block) = fields.get_mut(tool) else { continue };
            let place = format!("{place}.{tool}");
            let mut params = only(block, &place, known)?;
            self.tool_settings(tool, &mut params, &place)?;
            *block = params.into();
        }
        let tools = ["helm", "kustomize", "directory"].into_iter().filter(|tool| fields.contains_key(*tool));
        if let [first, second, ..] = tools.chain(plugin.as_ref().map(|_| "plugin")).collect::<Vec<_>>()[..] {
            return Err(format!("{place} has both `{first}` and `{second}`, which Argo CD refuses too"));
        }
        let mut source: Source = typed(fields, place)?;
        if let Some(plugin) = plugin {
            source.plugins = self.plugin(&plugin, &source, &format!("{place}.plugin"))?;
        }
        Ok(source)
    }

    /// The settings that are about the program which Argo CD runs.
    fn tool_settings(&mut self, tool: &str, params: &mut Map<String, Value>, place: &str) -> Result<(), String> {
        if params.remove("passCredentials").is_some_and(|passes| passes == true) {
            self.left_out.push(format!("{place}.passCredentials: give the chart's other host a Secret of its own"));
        }
        let version = params.remove("version").unwrap_or_default();
        match (tool, text(&version).trim_start_matches('v').split('.').next().unwrap_or_default()) {
            (_, "") | ("helm", "3" | "4") => {}
            ("kustomize", "5") => self.left_out.push(format!("{place}.version: it is built as kustomize 5 builds it")),
            _ => return Err(format!("{place}.version: there is no {tool} {version} here; remove the field")),
        }
        Ok(())
    }
}

pub(super) fn only(block: &Value, place: &str, names: &str) -> Result<Map<String, Value>, String> {
    if !block.is_object() {
        return Err(format!("{place} is not a map"));
    }
    let (known, others) = split(block, names);
    match others.map(|name| format!("{place}.{name}")).collect::<Vec<_>>().join(", ") {
        none if none.is_empty() => Ok(known),
        others => Err(format!("not supported, and the render may depend on it: {others}")),
    }
}
