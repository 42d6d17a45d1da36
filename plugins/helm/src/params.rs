//! Argo CD's `helm` block, and what Holdfast adds to it.

use holdfast_sdk::Diagnostic;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Result;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Params {
    /// Paths or globs, from the chart's folder. `/a.yaml` is from the repository's root, `$ref/a.yaml` in another source.
    pub(crate) value_files: Vec<String>,
    /// Pass over value files that do not exist.
    pub(crate) ignore_missing_value_files: bool,
    /// Values that the host has read from ConfigMaps, Secrets and SecretStores.
    pub(crate) extra_values: Vec<ExtraValues>,
    /// Values, as YAML.
    pub(crate) values: String,
    /// Values. They take the place of `values`.
    pub(crate) values_object: Option<serde_json::Map<String, serde_json::Value>>,
    /// As `--set` and `--set-string`.
    pub(crate) parameters: Vec<Parameter>,
    /// As `--set-file`.
    pub(crate) file_parameters: Vec<FileParameter>,
    /// The Application's name if left out.
    pub(crate) release_name: String,
    /// The destination's namespace if left out.
    pub(crate) namespace: String,
    /// Leave out the `crds/` folders.
    pub(crate) skip_crds: bool,
    /// Leave out test hooks.
    pub(crate) skip_tests: bool,
    /// Leave out all hooks.
    pub(crate) skip_hooks: bool,
    /// Do not check the values against `values.schema.json`.
    pub(crate) skip_schema_validation: bool,
    /// The destination's version if left out.
    pub(crate) kube_version: String,
    /// Added to Helm's built-in list, in place of what the destination serves.
    pub(crate) api_versions: Vec<String>,
    /// `v3` or `v4`. Both render as Helm 4 does.
    version: String,
    /// Must be false.
    pass_credentials: bool,
}

/// Either `text`, or `path` and `value`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ExtraValues {
    /// Where they are from, for messages.
    pub name: String,
    /// A YAML document.
    pub text: Option<String>,
    /// A path as in `--set`.
    pub path: Option<String>,
    #[serde(default)]
    pub value: serde_json::Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Parameter {
    pub name: String,
    #[serde(default)]
    pub value: String,
    #[serde(default)]
    pub force_string: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FileParameter {
    pub name: String,
    pub path: String,
}

impl Params {
    pub(crate) fn check(&self) -> Result<()> {
        if self.pass_credentials {
            return Err(Diagnostic::new("`passCredentials` is not supported: credentials go only to their own host"));
        }
        if !matches!(&*self.version, "" | "v3" | "v4") {
            return Err(Diagnostic::new(format!("`version` must be v3 or v4, not {}", self.version)));
        }
        Ok(())
    }
}
