//! Each of these takes about a second. With work that grew as the square of its size, it would meet the stage's limit.

use holdfast_test_support::stdout_of;

use super::{capped, chart, file, manifest, numbered};
use crate::render::{command_line::assert_fails, project::Project};

#[test]
fn is_rendered() {
    let keys = |value| numbered(100_000, &format!("  k@: {value}\n"));
    let patched = vec![
        file("kustomization.yaml", "{resources: [a.yaml], patches: [{path: b.yaml}]}"),
        manifest("a.yaml", &keys("old")),
        manifest("b.yaml", &keys("new")),
    ];
    let values = file("values.yaml", format!("m:\n{}", keys("v")));
    let definitions = numbered(200_000, r#"{{ define "d@" }}@{{ end }}"#) + r#"x: {{ include "d199999" . }}"#;
    let annotated = "apiVersion: v1\nkind: A\nmetadata: {name: a, annotations: {avp.kubernetes.io/path: p}}";
    let long_variable = format!("--plugin envsubst --env A={}", "a".repeat(3000));
    let project = Project::new();
    for (files, args, expected) in [
        (patched, "", "k99999: new\n"),
        (chart("x: {{ toYaml .Values.m | nindent 2 }}", [values]), "", "k99998: v\n  k99999: v\n"),
        (chart(&definitions, []), "", "x: 199999\n"),
        (vec![file("a.yaml", format!("{annotated}\nx: a{}", "<".repeat(2_000_000)))], "--plugin vault", "x: a<<<"),
        (vec![manifest("a.yaml", "x: ${A//*b/c}")], &long_variable, "x: aaa"),
    ] {
        assert!(stdout_of(&mut capped(&project, files, args)).contains(expected), "{expected}");
    }
    let files = vec![manifest("a.yaml", &numbered(50_000, "  sops_@: ENC[AES256_GCM,x]\n"))];
    assert_fails(&mut capped(&project, files, "--plugin sops"), 3, &["no sops metadata"]);
}
