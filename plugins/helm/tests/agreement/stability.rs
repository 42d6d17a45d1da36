//! A generated value depends on the seed and on its own place, and on nothing else.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::compare::{AGE, chart, host, ours};

const HELPERS: (&str, &str) = ("templates/_h.tpl", r#"{{ define "password" }}{{ randAlphaNum 16 }}{{ end }}"#);

/// Each defines one key. Any selection of them, in any order, is a template.
const PARTS: [&str; 9] = [
    "a: {{ randAlphaNum 16 }}",
    "b: {{ randAlphaNum 16 }}",
    r#"c: {{ include "password" . }}"#,
    r#"d: {{ include "password" . }}"#,
    "{{ $e := uuidv4 }}\ne: {{ $e }}",
    "{{ $f := uuidv4 }}\nf: {{ $f }}",
    r#"g: {{ tpl "{{ randAlphaNum 16 }}" . }}"#,
    "h: [{{ randAlphaNum 16 }}, {{ randAlphaNum 16 }}]",
    "i: [{{ range list 1 1 }}{{ randAlphaNum 16 }}, {{ end }}]",
];

fn render(files: &[(&str, &str)]) -> Vec<Json> {
    ours(&host(&chart(files)), "{}").unwrap()
}

#[test]
fn other_lines_and_calls_change_nothing_and_no_two_places_agree() {
    let all = &render(&[HELPERS, ("templates/a.yaml", &PARTS.join("\n"))])[0];
    let leaves = all
        .as_object()
        .unwrap()
        .values()
        .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    assert_eq!(leaves.map(Json::to_string).collect::<BTreeSet<_>>().len(), PARTS.len() + 2);
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..30 {
        let mut parts = PARTS;
        rng.shuffle(&mut parts);
        let template = parts[..rng.usize(1..=PARTS.len())].join(["\n", "\n\n# a comment\n"][round % 2]);
        let description = format!("{{apiVersion: v2, name: demo, version: 1.{round}.0}}");
        for (key, value) in
            render(&[HELPERS, ("templates/a.yaml", &template), ("Chart.yaml", &description)])[0].as_object().unwrap()
        {
            assert_eq!(*value, all[key], "{key} in {template}");
        }
    }
}

#[test]
fn an_item_keeps_its_value_among_other_items() {
    let template = ("templates/a.yaml", "{{ range .Values.users }}\n{{ .name }}: {{ randAlphaNum 16 }}\n{{ end }}");
    let before = render(&[template, ("values.yaml", "users: [{name: b, role: x}]")]);
    let after = render(&[template, ("values.yaml", "users: [{name: a}, {name: b, role: z}]")]);
    assert_eq!(before[0]["b"], after[0]["b"]);
    assert_ne!(after[0]["a"], after[0]["b"]);
}

#[test]
fn an_object_keeps_its_value_when_one_like_it_is_added_above() {
    let object = |name| format!("---\nname: {name}\npassword: {{{{ randAlphaNum 16 }}}}\n");
    let after = render(&[("templates/a.yaml", &(object("new") + &object("old")))]);
    assert_eq!(render(&[("templates/a.yaml", &object("old"))])[0], after[1]);
    assert_ne!(after[0]["password"], after[1]["password"]);
}

#[test]
fn a_template_that_is_included_for_a_checksum_gives_what_it_gives_alone() {
    let secret = ("templates/a.yaml", "password: {{ randAlphaNum 16 }}");
    let copy = r#"{{ $_ := include "demo/templates/a.yaml" . }}{{ include "demo/templates/a.yaml" . }}"#;
    let alone = render(&[secret]).remove(0);
    assert_eq!(render(&[secret, ("templates/b.yaml", copy)]), [alone.clone(), alone]);
}

#[test]
fn aliases_of_one_chart_and_other_seeds_get_other_values() {
    let files = chart(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: demo, version: 1.0.0, dependencies: [{name: c, version: 1.0.0, alias: a}, {name: c, version: 1.0.0, alias: b}]}",
        ),
        ("charts/c/Chart.yaml", "{name: c, version: 1.0.0}"),
        ("charts/c/templates/a.yaml", "password: {{ randAlphaNum 16 }}"),
    ]);
    let objects = [[1; 32], [2; 32]].map(|seed| ours(&host(&files).seeded(seed, AGE), "{}").unwrap()).concat();
    assert_eq!(objects.iter().map(Json::to_string).collect::<BTreeSet<_>>().len(), 4);
}

/// If this fails, an upgrade would give every user other values.
#[test]
fn the_derivation_is_fixed() {
    let template = r#"all: {{ list (randAlphaNum 12) uuidv4 (randInt 0 1000) (now | date "2006-01-02") ((genCA "a" 1).Cert | sha1sum) | join " " }}"#;
    assert_eq!(
        render(&[("templates/a.yaml", template)])[0]["all"],
        "vIvpC8aMfvLk 8725382f-4315-4b39-bc83-a2cbc5660f1a 408 2027-01-01 86a72eefdee25d8015784f8b012c17bfa2526b47"
    );
}
