//! Helm's `valuesFrom`. The host reads the values, so that the plugin needs no grant to have them.

use holdfast_api::{KeyRef, StoreKeyRef, ValuesFrom};
use holdfast_manifest::yaml;
use holdfast_objects::{Reason, Refusal, STAND_IN};
use serde_json::{Map, Value, json};

use crate::{ConfigMaps, Stage, run::Run};

const PARAMETER: &str = "extraValues";

/// Turns `valuesFrom` into the plugin's own parameter, with a gap for each secret. Returns what belongs in those.
pub fn take(stage: &mut holdfast_api::Stage, config_maps: &ConfigMaps) -> Result<Vec<(usize, ValuesFrom)>, String> {
    let (mut layers, mut secret) = (Vec::new(), Vec::new());
    for from in stage.values_from()? {
        match &from.config_map_key_ref {
            Some(KeyRef { name, key, .. }) => {
                let text = config_maps.get(name).and_then(|data| data.get(key));
                layers.push(layer(&from, text.map(|text| text.as_str().into()))?);
            }
            None => {
                secret.push((layers.len(), from));
                layers.push(Value::Null);
            }
        }
    }
    if !layers.is_empty() {
        stage.params.0.remove("valuesFrom");
        let given = stage.params.0.remove(PARAMETER);
        layers.extend(given.iter().filter_map(Value::as_array).flatten().cloned());
        stage.params.0.insert(PARAMETER.to_owned(), layers.into());
    }
    Ok(secret)
}

/// The stage with its gaps filled, and whether that gave it a secret.
pub fn fill(stage: &Stage, run: &Run) -> Result<(Stage, bool), Refusal> {
    if stage.secret_values.is_empty() {
        return Ok((stage.clone(), false));
    }
    let mut params: Map<String, Value> = serde_json::from_str(&stage.params).expect("we wrote it");
    for (at, from) in &stage.secret_values {
        let filled = read(from, run).and_then(|value| layer(from, value));
        params[PARAMETER][at] = filled.map_err(|why| Reason::SecretUnavailable.because(why))?;
    }
    Ok((Stage { params: Value::Object(params).to_string(), ..stage.clone() }, !run.is_rehearsal))
}

fn read(from: &ValuesFrom, run: &Run) -> Result<Option<Value>, String> {
    if run.job.context.is_preview {
        return Ok(Some(if from.target_path.is_some() { STAND_IN.into() } else { json!({}) }));
    }
    let secrets = run.job.context.secrets.as_deref().ok_or("there are no secrets here")?;
    let (store, key, data) = match (&from.secret_key_ref, &from.store_key_ref) {
        (Some(KeyRef { name, key, .. }), _) => ("", key, secrets.beside(name)),
        (None, place) => {
            let StoreKeyRef { store, path, key, .. } = place.as_ref().expect("one of the three is set");
            let json = run.fetched.read(secrets, (store.clone(), path.clone(), None));
            (store.as_str(), key, json.map(|json| json.map(|json| serde_json::from_str(&json).expect("we wrote it"))))
        }
    };
    run.fetched.remember(store, &Value::Null);
    let Some(mut value) = data.map_err(|why| format!("{from}: {why}"))?.and_then(|mut data| data.remove(key)) else {
        return Ok(None);
    };
    if let Some(text) = value.as_str().filter(|_| from.target_path.is_none()) {
        // The parser's own message could quote the text.
        let documents = yaml::parse("", text.trim_start_matches('\u{feff}'))
            .map_err(|fault| format!("{from} is not YAML, at line {}", fault.origin.line))?;
        if documents.len() > 1 {
            return Err(format!("{from} holds several YAML documents"));
        }
        value = documents.first().map_or(json!({}), |document| json!(document));
    }
    run.fetched.remember(store, &value);
    if run.is_rehearsal {
        stand_in(&mut value);
    }
    Ok(Some(value))
}

fn layer(from: &ValuesFrom, value: Option<Value>) -> Result<Value, String> {
    let name = from.to_string();
    Ok(match (value, &from.target_path) {
        (None, _) if from.is_optional() => json!({"name": name, "text": ""}),
        (None, _) => return Err(format!("the chart takes values from {from}, which does not exist")),
        (Some(value), Some(path)) => json!({"name": name, "path": path, "value": value}),
        (Some(Value::String(text)), None) if from.config_map_key_ref.is_some() => json!({"name": name, "text": text}),
        (Some(value @ Value::Object(_)), None) => json!({"name": name, "text": value.to_string()}),
        (Some(_), None) => return Err(format!("{from} is not a map of values; give it a `targetPath`")),
    })
}

/// Keeps the shape, so that the chart takes the same turns.
fn stand_in(value: &mut Value) {
    match value {
        Value::Object(map) => map.values_mut().for_each(stand_in),
        Value::Array(items) => items.iter_mut().for_each(stand_in),
        Value::String(text) if !text.is_empty() => *text = STAND_IN.to_owned(),
        Value::Number(_) => *value = 1.into(),
        Value::String(_) | Value::Null | Value::Bool(_) => {}
    }
}
