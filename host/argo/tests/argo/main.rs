mod applications;
mod credentials;
mod placement;
mod plugins;

use holdfast_argo::{Import, Settings, Topic};
use serde_json::{Value, json};

fn yaml(text: &str) -> Value {
    json!(holdfast_manifest::yaml::parse("test", text).unwrap()[0])
}

/// `spec` is the inside of a flow map.
fn application(name: &str, spec: &str) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("argocd", name));
    let metadata = json!({"name": name, "namespace": namespace});
    let spec = yaml(&format!("{{{spec}}}"));
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": metadata, "spec": spec})
}

fn in_project(name: &str, project: &str, url: &str) -> Value {
    application(name, &format!("project: {project}, source: {{repoURL: '{url}'}}, destination: {{namespace: shop}}"))
}

/// One that allows everything, but for the changes.
fn project(name: &str, changes: &str) -> Value {
    let mut spec = yaml(
        "{sourceRepos: ['*'], destinations: [{server: '*', namespace: '*'}],
          clusterResourceWhitelist: [{group: '*', kind: '*'}]}",
    );
    spec.as_object_mut().unwrap().extend(yaml(&format!("{{{changes}}}")).as_object().unwrap().clone());
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": name}, "spec": spec})
}

fn secret(name: &str, kind: &str, data: &str) -> Value {
    let metadata = json!({"name": name, "labels": {"argocd.argoproj.io/secret-type": kind}});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": yaml(&format!("{{{data}}}"))})
}

fn config_map(name: &str, data: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": yaml(&format!("{{{data}}}"))})
}

fn settings() -> Settings {
    Settings { argocd_namespace: "argocd".to_owned(), ..Settings::default() }
}

fn import(objects: &[Value]) -> Import {
    holdfast_argo::import(objects, &settings()).unwrap()
}

fn of_kind<'a>(import: &'a Import, kind: &str) -> Vec<&'a Value> {
    import.objects.iter().filter(|object| object["kind"] == kind).collect()
}

fn notes(import: &Import, topic: Topic) -> Vec<String> {
    let notes = import.notes.iter().filter(|note| note.topic == topic);
    notes.map(|note| format!("{}: {}", note.subject, note.text)).collect()
}

#[track_caller]
fn assert_begin(actual: &[String], expected: &[&str]) {
    let fits = actual.len() == expected.len() && actual.iter().zip(expected).all(|(it, start)| it.starts_with(start));
    assert!(fits, "{actual:#?}");
}
