//! A fault in the repository is named, and never yields the objects that remain.

use holdfast_objects::Reason;

use super::project::{Project, assert_mentions, config_map};

#[test]
fn a_mistyped_a_deleted_and_a_bare_folder_have_three_messages() {
    let project = Project::new();
    project.repo.write("apps/frontend/a.yaml", config_map("a", "1")).write("apps/docs/README.md", "Soon.");
    assert_mentions(&project.refusal("path: apps/frontned", Reason::PathNotFound), &["did you mean apps/frontend?"]);
    assert_mentions(&project.refusal("path: apps/billing", Reason::PathNotFound), &["moved or deleted"]);
    assert_mentions(&project.refusal("path: apps/docs", Reason::EmptyRender), &["apps/docs has no .yaml"]);
    assert_mentions(&project.refusal("path: apps/frontend/a.yaml", Reason::PathNotFound), &["name its folder"]);
    assert_mentions(&project.refusal("path: ../elsewhere", Reason::SourceUnavailable), &["leaves the root"]);
    assert!(project.cached_files().is_empty());
}

#[test]
fn one_bad_file_of_ten_refuses_them_all() {
    let project = Project::new();
    for at in 0..10 {
        project.repo.write(&format!("app/{at}.yaml"), config_map(&format!("c{at}"), "1"));
    }
    let good = config_map("c7", "1");
    for (rest, reason, clue) in [
        (&b"  other: a: b\n"[..], Reason::PluginError, "app/7.yaml:6: invalid YAML"),
        (b"<<<<<<< HEAD\nother: 1\n", Reason::PluginError, "app/7.yaml:"),
        (b"  other: caf\xe9\n", Reason::PluginError, "app/7.yaml:6: the file is not UTF-8"),
        (b"apiVersion: v1\n", Reason::PluginError, "app/7.yaml:6: the key `apiVersion` is already set on line 1"),
        (
            b"---\napiVersion: v1\nmetadata: {name: x}\n",
            Reason::MalformedObject,
            "app/7.yaml:7: the object has no `kind`",
        ),
        (b"---\n- a list\n", Reason::NotAnObject, "app/7.yaml:7: expected a Kubernetes object"),
        (b"  other: .inf\n", Reason::MalformedObject, "app/7.yaml:6: Kubernetes has no such number"),
    ] {
        project.repo.write("app/7.yaml", [good.as_bytes(), rest].concat());
        for source in ["", "plugins: [{name: envsubst}]"] {
            assert_mentions(&project.refusal(source, reason), &[clue]);
        }
    }
    assert!(project.cached_files().is_empty());
}

#[test]
fn a_chart_is_never_read_as_plain_manifests() {
    let project = Project::with_two_objects();
    project.repo.write("app/Chart.yaml", "name: web");
    let refusal = project.render("").result.unwrap_err();
    assert!(refusal.message.starts_with("helm: "), "{refusal}");
}

#[test]
fn a_misspelled_parameter_is_an_error() {
    let project = Project::with_two_objects();
    assert_mentions(&project.refusal("directory: {recursive: true}", Reason::InvalidParams), &["recursive", "recurse"]);
}
