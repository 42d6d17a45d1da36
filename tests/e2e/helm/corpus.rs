//! Real charts, through the binary and the sandbox, beside the real `helm`.

use std::{
    io::{self, Write},
    process::Command,
};

use holdfast_manifest::{Origin, into_objects, yaml};
use holdfast_test_support::{Case, cases, stdout_of};
use serde_json::{Value, json};

use super::{compiled_helm, scene};

fn corpus() -> Option<Vec<Case>> {
    // Unlike `eprintln!`, this shows although the test passes.
    cases("helm")
        .or_else(|| writeln!(io::stderr(), "skipped the Helm corpus: HOLDFAST_CORPUS is not set").ok().and(None))
}

/// Of two copies of an object the first stays, if they are the same or are CRDs.
fn objects(command: &mut Command) -> Value {
    // Helm prints a template's text as it is, a repeated key included.
    let dialect = yaml::Dialect { keeps_repeated_keys: true, ..yaml::Dialect::KUBECTL };
    let documents = yaml::parse_as(&dialect, &Origin::default(), &stdout_of(command)).unwrap();
    let mut distinct = Vec::<Value>::new();
    for object in into_objects(documents).unwrap().iter().map(|object| json!(object)) {
        let is_same_crd = |it: &Value| {
            it["kind"] == "CustomResourceDefinition"
                && (&it["kind"], &it["metadata"]["name"]) == (&object["kind"], &object["metadata"]["name"])
        };
        if !distinct.iter().any(|earlier| *earlier == object || is_same_crd(earlier)) {
            distinct.push(object);
        }
    }
    distinct.into()
}

/// The first place where ours differs from Helm's, unless that is a string on which Helm's two runs differ too.
fn difference(ours: &Value, helms: [&Value; 2]) -> Option<String> {
    let within = |step: String, ours, helms| difference(ours, helms).map(|rest| format!("/{step}{rest}"));
    match (ours, helms[0]) {
        (Value::String(_), Value::String(_)) if helms[0] != helms[1] => None,
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter().find_map(|(key, ours)| within(key.clone(), ours, helms.map(|it| &it[key])))
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().enumerate().find_map(|(at, ours)| within(at.to_string(), ours, helms.map(|it| &it[at])))
        }
        (ours, helms) => {
            (ours != helms).then(|| format!(": {:.200} against {:.200}", ours.to_string(), helms.to_string()))
        }
    }
}

#[test]
fn the_corpus_renders_as_helm_templates_it() {
    let Some(cases) = corpus() else { return };
    let differing = cases.iter().filter_map(|case| {
        // Helm runs before and after, so that the time too is either the same in all three, or differs between those two.
        let before = objects(&mut case.real_tool());
        let ours = objects(&mut case.holdfast(env!("CARGO_BIN_EXE_holdfast"), compiled_helm()));
        let after = case.is_unstable.then(|| objects(&mut case.real_tool()));
        Some(format!("{}: {}", case.name, difference(&ours, [&before, after.as_ref().unwrap_or(&before)])?))
    });
    let differing: Vec<_> = differing.collect();
    assert!(differing.is_empty(), "{} of {} differ: {differing:#?}", differing.len(), cases.len());
}

/// The chart renamed its container between these versions, which left Argo CD's users with both.
#[test]
fn the_victoria_metrics_agent_ends_with_one_container() {
    let Some(cases) = corpus() else { return };
    let case = |version: &str| {
        cases.iter().find(|case| case.name.contains(version) && case.name.ends_with("e2e/simple.yaml")).unwrap()
    };
    let (old, new, scene) = (case("agent-0.10.14"), case("agent-0.12.2"), scene());
    let containers = || {
        let set = scene.plane().list("StatefulSet", &scene.namespace).remove(0);
        let containers = set["spec"]["template"]["spec"]["containers"].as_array().unwrap().iter();
        (containers.map(|container| container["name"].clone()).collect::<Value>(), set["metadata"]["uid"].clone())
    };
    scene.kubectl(
        &["apply", "--field-manager=argocd-controller", "-f", "-"],
        &stdout_of(old.real_tool().arg("--namespace").arg(&scene.namespace)),
    );
    let (before, uid) = containers();
    assert_eq!(before, json!(["victoria-metrics-agent"]));

    stdout_of(
        Command::new("cp").args(["-r", "--no-preserve=mode"]).arg(&new.folder).arg(scene.repo.path().join("release")),
    );
    let commit = scene.repo.write("release/own.yaml", std::fs::read(new.values.as_ref().unwrap()).unwrap()).commit();
    scene.declare("release", json!({"source": {"helm": {"valueFiles": ["own.yaml"]}}}));
    scene.synced("release", &commit);
    assert_eq!(containers(), (json!(["vmagent"]), uid));
}
