//! From an Application's source to the stages that will run.

use std::collections::BTreeMap;

use holdfast_api as api;
use holdfast_objects::{Reason, Refusal};
use holdfast_source::{Kind, Tree};
use serde::Serialize;

use crate::{
    cache::Questions,
    question::{Question, SourceQuestion},
    values_from,
};

/// The files that decide the plugin of a folder with no declared pipeline, strongest first.
const MARKERS: [(&str, &str); 4] = [
    ("Chart.yaml", "helm"),
    ("kustomization.yaml", "kustomize"),
    ("kustomization.yml", "kustomize"),
    ("Kustomization", "kustomize"),
];

/// The data of ConfigMaps, by name.
pub type ConfigMaps = BTreeMap<String, BTreeMap<String, String>>;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Pipeline {
    /// The folder to render, as the user wrote it.
    pub path: String,
    /// Empty if the folder's content is to decide.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stage {
    pub plugin: String,
    /// A JSON object with sorted keys.
    pub params: String,
    pub variables: BTreeMap<String, Variable>,
    /// The secrets among Helm's `valuesFrom`, each with its place in the list.
    pub secret_values: Vec<(usize, api::ValuesFrom)>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Variable {
    /// Taken as it is.
    Literal(String),
    /// May name Argo CD's variables.
    Template(String),
}

impl Stage {
    pub fn named(plugin: &str) -> Self {
        Self {
            plugin: plugin.to_owned(),
            params: "{}".to_owned(),
            variables: BTreeMap::new(),
            secret_values: Vec::new(),
        }
    }

    /// Whether it is one of the bundled plugins that only put secrets into objects.
    pub fn fills_in_secrets(&self) -> bool {
        matches!(self.plugin.as_str(), "vault" | "sops")
    }

    /// Those that a preview runs. A first stage that fills in secrets also reads the folder, as `directory` does.
    pub(crate) fn for_preview(stages: Vec<Self>) -> Vec<Self> {
        let keep = |(at, stage): (usize, Self)| match stage.fills_in_secrets() {
            false => Some(stage),
            true => (at == 0).then(|| {
                let mut params: serde_json::Map<_, _> = serde_json::from_str(&stage.params).unwrap_or_default();
                params.remove("store");
                Self { params: serde_json::Value::Object(params).to_string(), ..Self::named("directory") }
            }),
        };
        stages.into_iter().enumerate().filter_map(keep).collect()
    }
}

impl Pipeline {
    pub fn of(source: &api::Source, config_maps: &ConfigMaps) -> Result<Self, Refusal> {
        let stage = |mut stage: api::Stage| {
            let (variables, secret_values) =
                (variables(&stage, config_maps)?, values_from::take(&mut stage, config_maps)?);
            Ok(Stage {
                plugin: stage.name,
                params: serde_json::Value::Object(stage.params.0).to_string(),
                variables,
                secret_values,
            })
        };
        let stages = source.stages().and_then(|stages| stages.into_iter().map(stage).collect());
        Ok(Self { path: source.path.clone(), stages: stages.map_err(|why: String| Reason::InvalidSpec.because(why))? })
    }

    /// The stage that a folder with no declared pipeline gets.
    pub fn detect(tree: &dyn Tree, folder: &str) -> Result<Stage, Refusal> {
        let entries = tree.list(folder).map_err(|why| Reason::SourceUnavailable.because(why))?.unwrap_or_default();
        let marker = MARKERS.iter().find(|(name, _)| entries.iter().any(|entry| entry.name == *name));
        Ok(Stage::named(marker.map_or("directory", |(_, plugin)| plugin)))
    }

    /// What [`Self::detect`] depends on. The listing would make a new README look like a change of source.
    pub(crate) fn detection_questions(folder: &str) -> Questions {
        let path = |name: &str| if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") };
        MARKERS.map(|(name, _)| Question::Source(SourceQuestion::Stat(path(name)))).into()
    }

    /// The real path of the folder to render.
    pub(crate) fn folder(&self, tree: &dyn Tree) -> Result<String, Refusal> {
        let path = self.path.trim_start_matches('/');
        match tree.stat(path).map_err(|why| Reason::SourceUnavailable.because(why))? {
            Some(found) if found.kind == Kind::Directory => Ok(found.real_path),
            Some(_) => Err(Reason::PathNotFound.because(format!("the path {path} is a file; name its folder"))),
            None => Err(Reason::PathNotFound.because(match near_miss(tree, path) {
                Some(near) => format!("the path {path} does not exist; did you mean {near}?"),
                None => format!("the path {path} does not exist; was it moved or deleted?"),
            })),
        }
    }
}

/// An existing folder whose path differs from `path` by a slip of the hand.
fn near_miss(tree: &dyn Tree, path: &str) -> Option<String> {
    let mut found = Vec::new();
    for wanted in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        let entries = tree.list(&found.join("/")).ok()??;
        let folders = entries.into_iter().filter(|entry| entry.kind != Kind::File);
        let (distance, name) = folders.map(|entry| (strsim::osa_distance(&entry.name, wanted), entry.name)).min()?;
        found.push((distance <= 1 + wanted.len() / 8).then_some(name)?);
    }
    Some(found.join("/")).filter(|near| near != path)
}

fn variables(stage: &api::Stage, config_maps: &ConfigMaps) -> Result<BTreeMap<String, Variable>, String> {
    let missing = |what: String| format!("the {} stage takes variables from {what}, which does not exist", stage.name);
    let mut variables = BTreeMap::new();
    for from in stage.env_from.iter().map(|from| &from.config_map_ref) {
        match config_maps.get(&from.name) {
            Some(data) => {
                variables.extend(data.iter().map(|(key, value)| (key.clone(), Variable::Literal(value.clone()))))
            }
            None if from.optional => {}
            None => return Err(missing(format!("ConfigMap {}", from.name))),
        }
    }
    for variable in &stage.env {
        let value = match (&variable.value, variable.value_from.as_ref().map(|from| &from.config_map_key_ref)) {
            (Some(_), Some(_)) => {
                return Err(format!("the variable {} has both `value` and `valueFrom`", variable.name));
            }
            (value, None) => Variable::Template(value.clone().unwrap_or_default()),
            (None, Some(from)) => match config_maps.get(&from.name).and_then(|data| data.get(&from.key)) {
                Some(value) => Variable::Literal(value.clone()),
                None if from.optional => continue,
                None => return Err(missing(format!("the key {} of ConfigMap {}", from.key, from.name))),
            },
        };
        variables.insert(variable.name.clone(), value);
    }
    Ok(variables)
}
