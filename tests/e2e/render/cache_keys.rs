//! A stage runs again exactly when something that it read has changed.

use std::fs;

use holdfast_objects::Reason;
use holdfast_render::UseCache;
use holdfast_test_support::misbehaving_variant;
use serde_json::Value as Json;

use super::project::{Project, config_map, mode, to_json};

/// How many stages ran for a new commit, and what they gave.
#[track_caller]
fn commit_and_render(project: &Project, source: &str) -> (u64, Json) {
    let before = project.renderer.counts().stages_run;
    let rendered = project.renderer.render(&project.job_at_new_commit(source), UseCache::Yes).result.unwrap();
    (project.renderer.counts().stages_run - before, to_json(&rendered))
}

#[test]
fn an_unrelated_commit_runs_no_plugin_even_after_a_restart() {
    let mut project = Project::with_two_objects();
    let source = "plugins: [{name: directory}, {name: envsubst}]";
    let (ran, first) = commit_and_render(&project, source);
    assert_eq!(ran, 2);
    project.repo.write("other/c.yaml", config_map("c", "3"));
    assert_eq!(commit_and_render(&project, source), (0, first.clone()));
    project.restart(|_| {});
    assert_eq!(commit_and_render(&project, source), (0, first));
}

#[test]
fn new_plugin_bytes_are_a_miss() {
    let project = Project::with_two_objects();
    project.repo.write("app/c.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}");
    assert_eq!(project.names(&mode("versioned")), ["a", "b", "robot"]);
    project.install("misbehaving", &misbehaving_variant(1));
    assert_eq!(project.names(&mode("versioned")), ["a", "b"]);
}

#[test]
fn a_new_parameter_is_a_miss() {
    let project = Project::with_two_objects();
    assert_eq!(project.names("directory: {exclude: a.yaml}"), ["b"]);
    assert_eq!(project.names("directory: {exclude: b.yaml}"), ["a"]);
}

#[test]
fn an_edit_to_a_base_renders_only_its_users() {
    let project = Project::with_two_objects();
    let (user, bystander) = (mode("also, path: app/../base"), mode("versioned"));
    project.repo.write("base/c.yaml", config_map("c", "old"));
    commit_and_render(&project, &user);
    commit_and_render(&project, &bystander);
    project.repo.write("base/c.yaml", config_map("c", "new"));
    let (ran, objects) = commit_and_render(&project, &user);
    assert_eq!((ran, objects[2]["data"]["value"].as_str()), (1, Some("new")));
    assert_eq!(commit_and_render(&project, &bystander).0, 0);
}

#[test]
fn a_file_added_to_a_listed_folder_is_a_miss_and_its_removal_a_hit() {
    let project = Project::with_two_objects();
    let (_, first) = commit_and_render(&project, "");
    project.repo.write("app/c.yaml", config_map("c", "3"));
    let (ran, objects) = commit_and_render(&project, "");
    assert_eq!((ran, objects.as_array().unwrap().len()), (1, 3));
    project.repo.remove("app/c.yaml");
    assert_eq!(commit_and_render(&project, ""), (0, first));
}

#[test]
fn a_file_that_was_absent_is_a_miss_when_it_appears() {
    let project = Project::with_two_objects();
    let source = mode("swallow, path: optional.txt");
    assert_eq!(project.names(&source), ["a"]);
    project.repo.write("optional.txt", "");
    assert_eq!(project.names(&source), ["a", "b"]);
}

#[test]
fn variables_and_the_commit_count_only_if_asked_for() {
    let project = Project::new();
    let source = |used, unused| {
        format!(
            "plugins: [{{name: envsubst, env: [{{name: USED, value: {used}}}, {{name: UNUSED, value: {unused}}}]}}]"
        )
    };
    project.repo.write("app/a.yaml", config_map("a", "${USED}"));
    let ran =
        [source("a", "a"), source("a", "b"), source("b", "b")].map(|source| commit_and_render(&project, &source).0);
    assert_eq!(ran, [1, 0, 1]);
    let ran = [(); 2].map(|()| commit_and_render(&project, &source("$ARGOCD_APP_REVISION", "b")).0);
    assert_eq!(ran, [1, 1]);
}

#[test]
fn a_stage_cached_in_the_middle_is_fully_checked_when_it_is_last() {
    let project = Project::new();
    project.repo.write("app/a.yaml", "apiVersion: v1\nkind: Secret\nmetadata:\n  name: a\n  namespace: ${NS:-shop}");
    let uncached = project.refusal("directory: {}", Reason::MalformedObject);
    assert_eq!(project.names("plugins: [{name: directory}, {name: envsubst}]"), ["a"]);
    assert_eq!(project.refusal("directory: {}", Reason::MalformedObject), uncached);
}

#[test]
fn reads_cover_the_files_that_choose_the_plugin() {
    let project = Project::with_two_objects();
    project.repo.write("app/Chart.yaml", "name: web");
    let (reads, tree) = (project.render("").reads, project.job_in_folder("").tree);
    let with_chart = reads.fingerprint(std::slice::from_ref(&tree));
    project.repo.remove("app/Chart.yaml");
    assert_ne!(reads.fingerprint(std::slice::from_ref(&tree)), with_chart);
}

#[test]
fn reads_cover_a_link_on_the_way_to_the_folder() {
    let project = Project::with_two_objects();
    project.repo.write("next/a.yaml", config_map("a", "1"));
    project.link("current", "app");
    let (reads, tree) = (project.render("path: current").reads, project.job_in_folder("").tree);
    let before = reads.fingerprint(std::slice::from_ref(&tree));
    project.repo.write("README.md", "Unrelated.");
    assert_eq!(reads.fingerprint(std::slice::from_ref(&tree)), before);
    fs::remove_file(project.repo.path().join("current")).unwrap();
    project.link("current", "next");
    assert_ne!(reads.fingerprint(std::slice::from_ref(&tree)), before);
}
