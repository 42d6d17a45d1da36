//! Runaway templates end in a refusal that says so.

use crate::compare::{self, Outcome};

/// Unoptimised frames are many times the size that the limits are made for.
fn render(template: &str) -> Outcome {
    let files = compare::chart(&[("templates/a.yaml", template)]);
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(move || compare::ours(&compare::host(&files), "{}")).unwrap().join().unwrap()
}

#[test]
fn runaways_are_refused() {
    for (template, expected) in [
        (r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#, "runaway recursion"),
        (r#"{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}"#, "runaway recursion"),
        (r#"{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}"#, "runaway recursion"),
        ("{{ range until 1000000000 }}{{ end }}", "would have 1000000000 items"),
        ("{{ range 1000000000 }}{{ end }}", "runaway loop"),
        (r#"{{ repeat 1000000000 "ab" }}"#, "over 64 MiB"),
        (r#"{{ $s := repeat 1000000 "a" }}{{ range 100 }}{{ $s }}{{ end }}"#, "beyond 64 MiB"),
        (r#"{{ $s := "a" }}{{ range 100 }}{{ $s = print $s $s }}{{ end }}"#, "beyond 64 MiB"),
        (r#"{{ $m := dict }}{{ set $m "m" $m | toYaml }}"#, "contains itself"),
        (r#"{{ $m := dict }}{{ set $m "m" $m | deepCopy }}"#, "contains itself"),
        (r#"{{ $m := dict }}{{ set $m "m" $m }}"#, "contains itself"),
        (&format!("{{{{ {}1{} }}}}", "(".repeat(1000), ")".repeat(1000)), "nested more than"),
    ] {
        let message = render(template).unwrap_err();
        assert!(message.contains(expected) && message.starts_with("app/templates/a.yaml:1: "), "{template}: {message}");
        assert!(message.lines().count() < 20, "{message}");
    }
}

#[test]
fn a_deep_recursion_that_ends_works() {
    let template = r#"{{ define "a" }}{{ if . }}{{ include "a" (sub . 1) | add1 }}{{ else }}0{{ end }}{{ end }}depth: {{ include "a" 250 }}"#;
    assert_eq!(render(template).unwrap()[0]["depth"], 250);
}
