//! Where an Application's manifests come from, and how they are rendered.

use std::collections::BTreeMap;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use crate::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    /// A git repository, by its https or ssh URL or its path; or with chart, a chart repository or a registry.
    #[serde(rename = "repoURL")]
    #[schemars(length(min = 1))]
    pub repo_url: String,
    /// A branch, tag, commit or range of versions. The default is HEAD, or a chart's latest release.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target_revision: String,
    /// The folder to render. The default is the repository's root.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: String,
    /// The pipeline. Each stage gets the objects of the one before. Without one, the folder's content decides.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(length(max = 16))]
    pub plugins: Vec<Stage>,
    /// Short for one `directory` stage with these params: recurse, include, exclude, jsonnet.
    #[serde(skip_serializing_if = "is_default")]
    pub directory: Option<Params>,
    /// Short for one `kustomize` stage with these params.
    #[serde(skip_serializing_if = "is_default")]
    pub kustomize: Option<Params>,
    /// Short for one `helm` stage with these params.
    #[serde(skip_serializing_if = "is_default")]
    pub helm: Option<Params>,
    /// Short for one stage, in Argo CD's spelling.
    #[serde(skip_serializing_if = "is_default")]
    pub plugin: Option<ArgoPlugin>,
    /// The name of a chart in the repository.
    #[serde(skip_serializing_if = "is_default")]
    pub chart: Option<String>,
    /// Lets the other sources name this one's files as $REF/path. Without a path, it renders nothing itself.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(regex(pattern = "^[A-Za-z0-9_-]+$"))]
    pub r#ref: Option<String>,
    /// For people.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Stage {
    /// A bundled plugin, or NAME.wasm in the controller's plugin folder.
    #[schemars(length(min = 1))]
    pub name: String,
    /// The plugin's own settings.
    #[serde(default, skip_serializing_if = "is_default")]
    pub params: Params,
    /// Variables. They override those of `envFrom`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Vec<Variable>,
    /// ConfigMaps in the Application's namespace whose keys are all variables. Later ones override earlier ones.
    #[serde(default, skip_serializing_if = "is_default")]
    pub env_from: Vec<EnvFrom>,
}

/// Settings that their reader checks, not the API server.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Params(pub serde_json::Map<String, serde_json::Value>);

impl JsonSchema for Params {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "Params".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Variable {
    #[schemars(regex(pattern = "^[A-Za-z_][A-Za-z0-9_]*$"))]
    pub name: String,
    /// May name Argo CD's variables, such as $ARGOCD_APP_NAME.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub value_from: Option<ValueFrom>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ValueFrom {
    pub config_map_key_ref: KeyRef,
}

/// A key of an object in the Application's namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KeyRef {
    pub name: String,
    pub key: String,
    /// Go on without it if the key is missing, instead of refusing the render.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EnvFrom {
    pub config_map_ref: ConfigMapRef,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ConfigMapRef {
    pub name: String,
    /// Go on without the ConfigMap if it is missing, instead of refusing the render.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArgoPlugin {
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: Vec<Variable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub parameters: Vec<ArgoParameter>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ArgoParameter {
    pub name: String,
    #[serde(skip_serializing_if = "is_default")]
    pub string: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub array: Option<Vec<String>>,
    #[serde(skip_serializing_if = "is_default")]
    pub map: Option<BTreeMap<String, String>>,
}

pub(crate) fn check_sources(sources: &[Source]) -> Result<(), String> {
    let refs: Vec<_> = sources.iter().filter_map(|source| source.r#ref.as_ref()).collect();
    let why = if sources.iter().any(|source| source.chart.is_some() && !matches!(&*source.path, "" | ".")) {
        "a source takes `chart` or `path`, not both"
    } else if !sources.iter().any(Source::renders) {
        "every source is only a `ref`; give one a `path` or a `chart`"
    } else if refs.iter().enumerate().any(|(at, name)| refs[..at].contains(name)) {
        "two sources have the same `ref`"
    } else {
        return Ok(());
    };
    Err(why.to_owned())
}

impl Source {
    pub fn is_chart(&self) -> bool {
        self.chart.is_some() || self.repo_url.starts_with("oci://")
    }

    /// Whether it does more than lend its files to other sources.
    pub fn renders(&self) -> bool {
        self.r#ref.is_none() || !self.path.is_empty() || self.is_chart()
    }

    /// The pipeline that is declared, with short forms written out. Empty if the folder is to decide.
    pub fn stages(&self) -> Result<Vec<Stage>, String> {
        let short = |name: &str, params: &Option<Params>| {
            params.clone().map(|params| Stage { name: name.to_owned(), params, ..Stage::default() })
        };
        let forms = [
            short("directory", &self.directory),
            short("kustomize", &self.kustomize),
            short("helm", &self.helm),
            self.plugin.as_ref().map(ArgoPlugin::stage),
        ];
        let forms: Vec<_> = forms.into_iter().flatten().collect();
        if forms.len() + usize::from(!self.plugins.is_empty()) > 1 {
            return Err("spec.source takes only one of `plugins`, `directory`, `kustomize`, `helm` and `plugin`; \
                        to use several, list them in `plugins`"
                .to_owned());
        }
        Ok(if forms.is_empty() { self.plugins.clone() } else { forms })
    }
}

impl ArgoPlugin {
    fn stage(&self) -> Stage {
        let params = self.parameters.iter().map(|parameter| {
            let value = match parameter {
                ArgoParameter { array: Some(array), .. } => serde_json::json!(array),
                ArgoParameter { map: Some(map), .. } => serde_json::json!(map),
                ArgoParameter { string, .. } => serde_json::json!(string),
            };
            (parameter.name.clone(), value)
        });
        Stage { name: self.name.clone(), params: Params(params.collect()), env: self.env.clone(), env_from: Vec::new() }
    }
}

impl Stage {
    /// The names of the ConfigMaps that its variables and values come from.
    pub fn config_maps(&self) -> Vec<String> {
        let single = self.env.iter().filter_map(|variable| variable.value_from.as_ref());
        let whole = self.env_from.iter().map(|from| from.config_map_ref.name.as_str());
        let values =
            self.values_from().unwrap_or_default().into_iter().filter_map(|from| Some(from.config_map_key_ref?.name));
        single.map(|from| from.config_map_key_ref.name.as_str()).chain(whole).map(str::to_owned).chain(values).collect()
    }
}
