use kube::CustomResourceExt;
use serde_json::Value;

use crate::{Application, Approval, Plugin, SecretStore};

/// Each CustomResourceDefinition, with its plural name.
pub fn crds() -> Vec<(String, Value)> {
    let describe =
        |crd: k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition| {
            let mut json = serde_json::json!(crd);
            tidy(&mut json);
            (crd.spec.names.plural, json)
        };
    [Application::crd(), Approval::crd(), Plugin::crd(), SecretStore::crd()].map(describe).into()
}

fn tidy(json: &mut Value) {
    match json {
        Value::Array(items) => items.iter_mut().for_each(tidy),
        Value::Object(map) => {
            // A CRD may not say `additionalProperties: false`; the API server rejects unknown fields without it.
            // Defaults stay in our code, so that what users stored is what they wrote.
            map.retain(|key, value| !(key == "default" || (key == "additionalProperties" && *value == false)));
            // The API server warns about Rust's unsigned formats.
            map.retain(|key, value| {
                key != "format" || !value.as_str().is_some_and(|format| format.starts_with("uint"))
            });
            map.values_mut().for_each(tidy);
        }
        _ => {}
    }
}
