//! Which files the `directory` plugin reads, and what it makes of them.

use holdfast_objects::Reason;
use holdfast_render::UseCache;
use serde_json::json;

use super::project::{Project, assert_mentions, config_map, to_json};

#[test]
fn recurse_include_and_exclude_select_files() {
    let project = Project::new();
    for (file, name) in [("a.yaml", "a"), ("b.yml", "b"), ("c.txt", "c"), ("env/d.yaml", "d"), ("env/eu/e.yaml", "e")] {
        project.repo.write(&format!("app/{file}"), config_map(name, "1"));
    }
    project.repo.write("app/values.yaml", "# +argocd:skip-file-rendering\nreplicas: 3");
    for (params, names) in [
        ("", "a b"),
        ("recurse: true", "a b d e"),
        ("recurse: true, include: '*.yaml'", "a d e"),
        ("recurse: true, include: '{b.yml,env/eu/*}'", "b e"),
        ("recurse: true, exclude: 'env/**'", "a b"),
        ("recurse: true, include: 'env/*', exclude: '*/e.yaml'", "d"),
    ] {
        assert_eq!(project.names(&format!("directory: {{{params}}}")).join(" "), names, "{params}");
    }
    assert_mentions(&project.refusal("directory: {include: '{a'}", Reason::PluginError), &["`include` is not a valid"]);
}

#[test]
fn lists_and_json_become_objects() {
    let project = Project::new();
    let secret = |name| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}});
    let typed = json!({"apiVersion": "v1", "kind": "SecretList", "items": [{"metadata": {"name": "c"}}]});
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [secret("b"), typed]});
    project.repo.write("app/1.json", format!("{:#}", secret("a")).replace("  ", "\t"));
    project.repo.write("app/2.yaml", format!("---\n# nothing\n---\n{list}\n---\n"));
    assert_eq!(project.objects(""), json!([secret("a"), secret("b"), secret("c")]));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let project = Project::new();
    let text = format!("{}  script: |\n    one\n    ${{V:-two}}\n---\n{}", config_map("a", "1"), config_map("b", "2"));
    project.repo.write("app/a.yaml", &text).write("windows/a.yaml", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    for plugins in ["plugins: [{name: directory}]", "plugins: [{name: envsubst}]"] {
        assert_eq!(project.objects(&format!("path: windows\n{plugins}")), project.objects(plugins));
    }
}

#[test]
fn a_file_that_looks_like_a_manifest_is_not_passed_over_in_silence() {
    let project = Project::with_two_objects();
    project.repo.write("app/c.YAML", config_map("c", "3"));
    assert_eq!(project.names(""), ["a", "b"]);
    assert_mentions(&project.render("").messages[0].text, &["app/c.YAML is not read"]);
    project.repo.write("app/d.jsonnet", "{}");
    let refusal = project.refusal("plugins: [{name: envsubst}]", Reason::PluginError);
    assert_mentions(&refusal, &["app/d.jsonnet", "put a `directory` stage first"]);
}

#[test]
fn links_are_followed_alike_in_git_and_in_a_folder() {
    let project = Project::with_two_objects();
    project.repo.write("shared/c.yaml", config_map("c", "3")).write("base/d.yaml", config_map("d", "4"));
    project.link("app/c.yaml", "../shared/c.yaml");
    project.link("app/more", "../base");
    let source = "directory: {recurse: true}";
    assert_eq!(project.names(source), ["a", "b", "c", "d"]);
    let in_git = project.renderer.render(&project.job_at_new_commit(source), UseCache::No);
    assert_eq!(to_json(&in_git.result.unwrap()), project.objects(source));
}

#[test]
fn a_bad_link_fails_only_its_own_app() {
    let project = Project::with_two_objects();
    for (link, target, reason, clue) in [
        ("dangling/x.yaml", "gone.yaml", Reason::PluginError, "leads nowhere"),
        ("dangling-folder/x", "gone", Reason::PluginError, "leads nowhere"),
        ("circular/x", ".", Reason::PluginError, "a folder that contains it"),
        ("escaping/x.yaml", "../../x.yaml", Reason::HostCallFailed, "out of the root"),
    ] {
        project.link(link, target);
        let folder = link.split_once('/').unwrap().0;
        assert_mentions(
            &project.refusal(&format!("path: {folder}\ndirectory: {{recurse: true}}"), reason),
            &[link, clue],
        );
    }
    assert_eq!(project.names("directory: {recurse: true}"), ["a", "b"]);
}

#[test]
fn after_another_stage_it_adds_its_objects() {
    let source = "plugins: [{name: misbehaving, params: {mode: stateful}}, {name: directory}]";
    assert_eq!(Project::with_two_objects().names(source), ["calls", "a", "b"]);
}
