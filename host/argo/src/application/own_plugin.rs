//! The parameters of Holdfast's own config management plugin.

use holdfast_api::{ArgoParameter, Stage};
use holdfast_manifest::yaml;
use serde_json::json;

/// `plugins` is the pipeline, and `STAGE.KEY` one setting of a stage. Empty if the folder is to decide.
pub fn stages_of_own_plugin(parameters: &[ArgoParameter]) -> Result<Vec<Stage>, String> {
    let named = |name: &str| Stage { name: name.to_owned(), ..Stage::default() };
    let (pipelines, settings): (Vec<_>, Vec<_>) = parameters.iter().partition(|parameter| parameter.name == "plugins");
    let mut stages: Vec<Stage> = match pipelines.last() {
        Some(ArgoParameter { array: Some(names), .. }) => names.iter().map(|name| named(name)).collect(),
        Some(ArgoParameter { string: Some(text), .. }) => {
            let document = yaml::parse("plugins", text).map_err(|fault| fault.to_string())?.pop();
            let stages = document.map(|document| document.deserialize_into()).transpose();
            stages.map_err(|fault| format!("{fault}; write `plugins` as an array of names"))?.unwrap_or_default()
        }
        Some(_) => return Err("write `plugins` as an array of names".to_owned()),
        None => Vec::new(),
    };
    for ArgoParameter { name, string, array, map } in settings {
        let (plugin, key) = name
            .split_once('.')
            .ok_or_else(|| format!("there is no parameter {name:?}; use `plugins`, or STAGE.KEY as in helm.values"))?;
        if stages.is_empty() {
            stages.push(named(plugin));
        }
        let stage = stages.iter_mut().find(|stage| stage.name == plugin);
        let stage = stage.ok_or_else(|| format!("{name:?} is for a stage that `plugins` does not list"))?;
        let value = match (array, map, string.as_deref()) {
            (Some(array), ..) => json!(array),
            (_, Some(map), _) => json!(map),
            (.., Some(flag @ ("true" | "false"))) => json!(flag == "true"),
            (.., text) => json!(text.unwrap_or_default()),
        };
        stage.params.0.insert(key.to_owned(), value);
    }
    Ok(stages)
}
