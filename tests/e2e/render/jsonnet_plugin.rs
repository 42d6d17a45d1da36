//! The `jsonnet` plugin, beside the reference implementation.

use std::process::Command;

use holdfast_objects::Reason;
use holdfast_test_support::stdout_of;
use serde_json::{Value as Json, json};

use super::project::{Project, assert_mentions, config_map};

const ALONE: &str = "plugins: [{name: jsonnet}]";

/// A program that gives one object, with `spec` as its spec.
fn object(name: &str, spec: &str) -> String {
    format!("{{ apiVersion: 'example.com/v1', kind: 'Sample', metadata: {{ name: '{name}' }}, spec: {spec} }}")
}

/// Compares the fields of the spec that `app/main.jsonnet` gives.
#[track_caller]
fn assert_agrees(project: &Project, options: &Json) {
    let mut reference = Command::new("python");
    reference.current_dir(project.repo.path());
    reference.args(["-c", include_str!("jsonnet/reference.py"), "app/main.jsonnet"]).arg(options.to_string());
    let expected: Json = serde_json::from_str(&stdout_of(&mut reference)).unwrap();
    let objects = project.objects(&json!({"directory": {"jsonnet": options}}).to_string());
    for (field, value) in expected["spec"].as_object().unwrap() {
        assert_eq!(rounded(&objects[0]["spec"][field]), rounded(value), "{field}");
    }
}

/// serde_json's reading of a long fraction may be off in the last place.
fn rounded(value: &Json) -> Json {
    match value {
        Json::Number(number) if number.is_f64() => json!({"float": format!("{:.13e}", number.as_f64().unwrap())}),
        Json::Array(items) => Json::Array(items.iter().map(rounded).collect()),
        Json::Object(map) => Json::Object(map.iter().map(|(key, value)| (key.clone(), rounded(value))).collect()),
        other => other.clone(),
    }
}

fn logged(project: &Project, source: &str) -> String {
    project.render(source).messages.iter().map(|message| format!("{}\n", message.text)).collect()
}

#[test]
fn the_language_and_its_library_agree_with_the_reference() {
    let project = Project::new();
    for program in [include_str!("jsonnet/language.libsonnet"), include_str!("jsonnet/library.libsonnet")] {
        project.repo.write("app/cases.libsonnet", program);
        project.repo.write("app/main.jsonnet", object("a", "import 'cases.libsonnet'"));
        assert_agrees(&project, &json!({}));
    }
}

/// The reference aborts on an anchor.
#[test]
fn parsed_yaml_has_its_merge_keys_applied() {
    let project = Project::new();
    let spec = "std.parseYaml('a: &a {x: 1, z: 1}\\nb: {<<: *a, z: 2}').b";
    project.repo.write("app/main.jsonnet", object("a", spec));
    assert_eq!(project.objects("")[0]["spec"], json!({"x": 1, "z": 2}));
}

#[test]
fn imports_and_arguments_agree_with_the_reference() {
    let project = Project::new();
    for (file, content) in [
        ("app/near.libsonnet", "'app'"),
        ("app/far.libsonnet", "'app'"),
        ("app/only.libsonnet", "'app'"),
        ("app/data.txt", "one\r\ntwo"),
        ("one/near.libsonnet", "'one'"),
        ("one/both.libsonnet", "'one'"),
        ("two/both.libsonnet", "'two'"),
        ("two/far.libsonnet", "'two'"),
        ("one/k/k.libsonnet", "[import 'far.libsonnet', import 'only.libsonnet', import '../near.libsonnet']"),
        ("shared/data.json", r#"{"a": [1, "on"]}"#),
    ] {
        project.repo.write(file, content);
    }
    let spec = "{
        found: [import 'near.libsonnet', import 'both.libsonnet', import 'k/k.libsonnet'],
        data: [import '../shared/data.json', importstr 'data.txt', importbin 'data.txt', std.thisFile],
        external: [std.extVar('text'), std.extVar('code')],
        arguments: [text, code, unset],
    }";
    project.repo.write("app/main.jsonnet", format!("function(text, code, unset=3) {}", object("a", spec)));
    let options = json!({
        "libs": ["one", "two"],
        "extVars": [
            {"name": "text", "value": "yes"},
            {"name": "code", "value": "{a: import 'both.libsonnet', b: $.a}", "code": true},
        ],
        "tlas": [{"name": "text", "value": "1"}, {"name": "code", "value": "std.length([1])", "code": true}],
    });
    assert_agrees(&project, &options);
}

#[test]
fn a_directory_gives_its_yaml_and_then_its_jsonnet() {
    let project = Project::with_two_objects();
    let list = format!("{{ apiVersion: 'v1', kind: 'List', items: [{}] }}", object("d", "{}"));
    project.repo.write("app/1.jsonnet", format!("[{}, {list}]", object("c", "{}")));
    project.repo.write("app/more/2.jsonnet", object("e", "{}")).write("app/more/f.yaml", config_map("f", "1"));
    project.repo.write("app/skipped.jsonnet", "// +argocd:skip-file-rendering\n1");
    assert_eq!(project.names(""), ["a", "b", "c", "d"]);
    assert_eq!(project.names("directory: {recurse: true, exclude: 1.jsonnet}"), ["a", "b", "f", "e"]);
    assert_eq!(project.names("directory: {recurse: true, include: 'more/*'}"), ["f", "e"]);
    assert_eq!(project.names(ALONE), ["c", "d"]);
}

#[test]
fn argo_cds_variables_are_substituted() {
    let project = Project::new();
    project.repo.write("app/main.jsonnet", object("a", "{ v: std.extVar('v') }"));
    let source = "directory: {jsonnet: {extVars: [{name: v, value: '$ARGOCD_APP_NAME.${ARGOCD_APP_NAMESPACE}$$X$Y'}]}}";
    assert_mentions(&logged(&project, source), &["extVars.v: $Y is not set"]);
    assert_eq!(project.objects(source)[0]["spec"]["v"], "web.shop$X");
}

#[test]
fn an_edited_or_shadowed_import_is_a_miss() {
    let project = Project::new();
    project.repo.write("app/main.jsonnet", object("a", "{ v: import 'v.libsonnet' }")).write("lib/v.libsonnet", "1");
    let value = || project.objects("directory: {jsonnet: {libs: [lib]}}")[0]["spec"]["v"].clone();
    assert_eq!(value(), 1);

    let before = project.renderer.counts().stages_run;
    project.repo.write("lib/unused.libsonnet", "0");
    assert_eq!(value(), 1);
    assert_eq!(project.renderer.counts().stages_run, before);

    project.repo.write("lib/v.libsonnet", "22");
    assert_eq!(value(), 22);
    project.repo.write("app/v.libsonnet", "333");
    assert_eq!(value(), 333);
}

#[test]
fn a_file_saved_on_windows_gives_the_same() {
    let project = Project::new();
    let program = object("a", "{ block: |||\n  one\n\n  two\n|||, text: 'a\nb' }");
    project.repo.write("app/a.jsonnet", &program);
    project.repo.write("windows/a.jsonnet", format!("\u{feff}{}", program.replace('\n', "\r\n")));
    assert_eq!(project.objects("path: windows"), project.objects(""));
}

#[test]
fn traces_and_what_adds_nothing_are_logged() {
    let project = Project::new();
    project.repo.write("app/a.jsonnet", format!("\nstd.trace('hello', {})", object("a", "{}")));
    project.repo.write("app/b.jsonnet", "if false then {}").write("app/c.JSONNET", "{}");
    assert_mentions(
        &logged(&project, "directory: {jsonnet: {libs: [vendor]}}"),
        &["app/a.jsonnet:2: trace: hello", "app/b.jsonnet gives null", "app/c.JSONNET is not read", "no folder vendor"],
    );
}

#[test]
fn an_error_gives_its_place_and_the_calls_that_led_there() {
    let project = Project::new();
    project.repo.write("app/lib.libsonnet", "// 日本語日本語日本語日本語\n{ check(n):: error 'bad ' + n }\n\n\n");
    project.repo.write("app/main.jsonnet", "local lib = import 'lib.libsonnet';\n\n{ spec: lib.check(3) }");
    assert_mentions(
        &project.refusal("", Reason::PluginError),
        &["app/lib.libsonnet:2: runtime error: bad 3", "app/main.jsonnet:3: function <check> call", "field <spec>"],
    );
}

#[test]
fn faulty_programs_are_refused() {
    let project = Project::new();
    project.repo.write("app/marked.json", "\u{feff}{}");
    for (program, clue) in [
        ("{\n  a: ,\n}", "app/main.jsonnet:2: syntax error"),
        ("import 'gone.libsonnet'", "there is no app/gone.libsonnet"),
        ("import '../../x.libsonnet'", "outside the repository"),
        ("importstr '/x.txt'", "outside the repository"),
        ("import 'marked.json'", "a byte-order mark"),
        ("import 'main.jsonnet'", "infinite recursion"),
        ("std.extVar('v')", "`extVars` has no \"v\""),
        ("function(replicas) {}", "replicas"),
        ("{ assert false : 'too few' }", "too few"),
        ("{ f(x): x }", "a function cannot be part of a manifest"),
        ("local unused = gone; {}", "there is no variable `gone`"),
        ("[{}][-1]", "-1 is not a valid index"),
        ("'a' * 2", "`*` does not work on a string and a number"),
        ("{\n  a: 1 + {},\n}", "app/main.jsonnet:2: `+` does not work on a number and an object"),
        ("std.split('a', '')", "empty"),
        ("std.strReplace('a', '', 'b')", "empty"),
        ("'text'", "it gives a string"),
        ("[[]]", "item 0 is a list"),
        ("local f(n) = 1 + f(n + 1); f(0)", "the recursion is endless"),
        ("local f(n) = std.foldl(function(a, x) f(x), [n], 0); f(0)", "the recursion is endless"),
        ("{ a: $ }", "the recursion is endless"),
    ] {
        project.repo.write("app/main.jsonnet", program);
        assert_mentions(&project.refusal(ALONE, Reason::PluginError), &["app/main.jsonnet", clue]);
    }
}

#[test]
fn faulty_options_are_refused() {
    let project = Project::new();
    project.repo.write("app/main.jsonnet", object("a", "{}"));
    for (options, reason, clue) in [
        ("libs: ['../x']", Reason::PluginError, "libs: ../x is outside the repository"),
        ("tlas: [{name: t, value: '1 +', code: true}]", Reason::PluginError, "tlas.t: syntax error"),
        ("extVar: []", Reason::InvalidParams, "extVar"),
    ] {
        assert_mentions(&project.refusal(&format!("directory: {{jsonnet: {{{options}}}}}"), reason), &[clue]);
    }
}
