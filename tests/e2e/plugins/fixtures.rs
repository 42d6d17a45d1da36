//! `holdfast plugin test`.

use std::fs;

use holdfast_test_support::{Repo, misbehaving, misbehaving_with_needs};

use super::workshop::{bundled, exits};
use crate::render::project::{assert_mentions, config_map};

const TEST: &str = "holdfast plugin test --component plugin.wasm";

fn project(component: &[u8], fixture: &str) -> Repo {
    let project = Repo::default();
    project.write("plugin.wasm", component).write("fixtures/one/fixture.yaml", fixture);
    project
}

/// What `--update` writes to this file.
#[track_caller]
fn recorded(project: &Repo, file: &str) -> String {
    assert_mentions(&exits(0, project.path(), &format!("{TEST} --update")), &[&format!("updated one/{file}")]);
    fs::read_to_string(project.path().join("fixtures/one").join(file)).unwrap()
}

#[test]
fn a_changed_outcome_fails_with_a_diff_until_it_is_recorded() {
    let project = project(misbehaving(), "params: {mode: reverse}");
    project.write("fixtures/one/files/a.yaml", config_map("a", "1"));
    assert_mentions(&exits(1, project.path(), TEST), &["FAILED  one", "nothing recorded", "--update"]);
    recorded(&project, "expected.yaml");
    assert_eq!(exits(0, project.path(), TEST), "ok      one\n");

    project.write("fixtures/one/files/a.yaml", config_map("a", "2"));
    assert_mentions(&exits(1, project.path(), TEST), &["-  value: \"1\"\n+  value: \"2\"\n", "1 of 1 fixtures failed"]);

    project.write("fixtures/one/fixture.yaml", "params: {mode: panic}");
    assert_mentions(&recorded(&project, "expected-error.txt"), &["PluginTrapped\n", "told to panic"]);
    assert_eq!(exits(0, project.path(), TEST), "ok      one\n");
}

#[test]
fn a_fixture_gives_input_variables_and_facts() {
    let fixture = "{input: [{name: directory, params: {recurse: true}}], path: web, env: {A: b}, appName: shop}";
    let project = project(bundled("envsubst"), fixture);
    project.write("fixtures/one/files/web/deep/a.yaml", config_map("a", "${A} ${ARGOCD_APP_NAME}"));
    assert_mentions(&recorded(&project, "expected.yaml"), &["b shop"]);
}

#[test]
fn a_plugin_gets_the_fixtures_secrets_only_if_it_declares_the_need() {
    let fixture = "{params: {mode: secrets}, secrets: {db: {password: hunter2}}}";
    assert_mentions(&recorded(&project(&misbehaving_with_needs(), fixture), "expected.yaml"), &["hunter2"]);
    assert_mentions(&recorded(&project(misbehaving(), fixture), "expected-error.txt"), &["CapabilityDenied"]);
}

#[test]
fn a_misspelled_setting_or_no_fixture_at_all_is_an_error() {
    let project = project(misbehaving(), "env: {}\nparms: {}");
    assert_mentions(&exits(2, project.path(), TEST), &["fixture.yaml:2", "parms"]);
    assert_mentions(&exits(2, project.path(), &format!("{TEST} --only two")), &["no fixture to run"]);
}
