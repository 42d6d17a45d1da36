//! What kustomize has no counterpart for: other stages, Argo CD's variables, and our limits.

use holdfast_plugin_kustomize::Kustomize;
use holdfast_sdk::{Node, testing::MemoryHost, yaml};
use serde_json::json;

const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  count: ${N}\n  text: \"${N}\"\n";

fn with(kustomization: &str) -> MemoryHost {
    MemoryHost::default().file("kustomization.yaml", kustomization).file("pod.yaml", POD)
}

fn refusal(host: &MemoryHost) -> String {
    host.render::<Kustomize>("", "{}", None).unwrap_err()[0].to_string()
}

#[test]
fn placeholders_keep_their_quoting_and_place_for_a_later_stage() {
    let host = with(
        "resources: [pod.yaml]\n\
         patches:\n\
         - {target: {name: p}, patch: '- {op: add, path: /spec/added, value: \"${N}\"}'}\n\
         - path: patch.yaml\n",
    );
    let host = host.file("patch.yaml", "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  patched: ${N}\n");
    let objects = host.render::<Kustomize>("", "{}", None).unwrap();
    let facts = |key| {
        let field = objects[0].at(&["spec", key]).unwrap();
        (field.as_scalar().unwrap().quoted, field.origin.to_string())
    };
    assert_eq!(facts("count"), (false, "pod.yaml:5".into()));
    assert_eq!(facts("text"), (true, "pod.yaml:6".into()));
    assert_eq!(facts("added"), (true, "kustomization.yaml:3".into()));
    assert_eq!(facts("patched"), (false, "patch.yaml:5".into()));
}

#[test]
fn an_earlier_stages_objects_are_resources_and_keep_their_meaning() {
    let input = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {flag: yes, day: 2024-01-31}}";
    let input = yaml::parse("chart.yaml", input).unwrap();
    let objects = with("resources: [pod.yaml]\nnamePrefix: a-").render::<Kustomize>("", "{}", Some(input)).unwrap();
    assert_eq!(objects.iter().filter_map(Node::name).collect::<Vec<_>>(), ["a-s", "a-p"]);
    assert_eq!(json!(objects[0].get("spec")), json!({"flag": true, "day": "2024-01-31"}));
}

#[test]
fn params_take_variables_that_are_set_and_leave_the_others() {
    let params = r#"{"commonLabels": {"a": "$ARGOCD_APP_NAME-${ARGOCD_APP_NAME}-${LATER}"}, "commonAnnotations": {"b": "$ARGOCD_APP_NAME"}}"#;
    let host = with("resources: [pod.yaml]").env("ARGOCD_APP_NAME", "shop");
    let objects = host.render::<Kustomize>("", params, None).unwrap();
    assert_eq!(objects[0].at(&["metadata", "labels", "a"]).unwrap().as_str(), Some("shop-shop-${LATER}"));
    assert_eq!(objects[0].annotation("b"), Some("$ARGOCD_APP_NAME"));
}

#[test]
fn a_block_at_the_end_of_a_file_gains_no_newline() {
    let host = with("resources: [pod.yaml]").file("pod.yaml", format!("{POD}  script: |\n    run"));
    let objects = host.render::<Kustomize>("", "{}", None).unwrap();
    assert_eq!(objects[0].at(&["spec", "script"]).unwrap().as_str(), Some("run"));
}

#[test]
fn nothing_is_read_from_outside_the_repository() {
    for path in ["../base", "/base"] {
        assert!(refusal(&with(&format!("resources: [{path}]"))).ends_with("is outside the repository"));
    }
}

#[test]
fn input_that_would_multiply_without_end_is_refused() {
    let chain = |levels, includes: fn(usize) -> String| {
        let host = with("resources: [b0]").file(&format!("b{levels}/kustomization.yaml"), "resources: []");
        (0..levels).fold(host, |host, at| host.file(&format!("b{at}/kustomization.yaml"), includes(at + 1)))
    };
    assert!(refusal(&chain(200, |next| format!("resources: [../b{next}]"))).contains("nested more than 100 deep"));
    let doubling = chain(40, |next| format!("resources: [../b{next}, ../b{next}]"));
    assert!(refusal(&doubling).contains("more than 20000 kustomizations"));

    let copies: String = (0..40).map(|at| format!("    - {{op: copy, from: /spec, path: /spec/{at}}}\n")).collect();
    let patched = with(&format!("resources: [pod.yaml]\npatches:\n- target: {{name: p}}\n  patch: |\n{copies}"));
    assert!(refusal(&patched).contains("adds over 1000000 values"));

    let copy = |at| {
        format!(
            "- {{source: {{name: p, fieldPath: spec}}, targets: [{{select: {{}}, fieldPaths: [spec.k{at}], options: {{create: true}}}}]}}\n"
        )
    };
    let replaced = with(&format!("resources: [pod.yaml]\nreplacements:\n{}", (0..40).map(copy).collect::<String>()));
    assert!(refusal(&replaced).contains("more than 1000000 values"));
}
