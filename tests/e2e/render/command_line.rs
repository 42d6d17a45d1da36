//! `holdfast render` as a script sees it.

use std::{fs, io, process::Command};

use holdfast_test_support::{misbehaving, stdout_of};
use serde_json::Value as Json;

use super::project::{Project, assert_mentions, config_map};

const APPLICATION: &str = "\
apiVersion: holdfast.dev/v1alpha1
kind: Application
metadata: {name: web}
spec:
  source:
    repoURL: https://git.example.com/platform.git
    path: app
    plugins:
      - name: envsubst
        env: [{name: A, value: inline}]
        envFrom: [{configMapRef: {name: vars}}]
  destination: {namespace: shop}
";

/// The `data.value` of each object.
#[track_caller]
fn values(command: &mut Command) -> Vec<String> {
    let objects: Vec<Json> = serde_json::from_str(&stdout_of(command.args(["-o", "json"]))).unwrap();
    objects.iter().map(|object| object["data"]["value"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub fn assert_fails(command: &mut Command, code: i32, clues: &[&str]) {
    let output = command.output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{command:?}: {stderr}");
    assert_mentions(&stderr, clues);
}

#[test]
fn it_prints_yaml_documents_or_one_json_array() {
    let project = Project::with_two_objects();
    let document = |name, value| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  value: \"{value}\"\n")
    };
    assert_eq!(stdout_of(&mut project.command("app")), format!("{}---\n{}", document("a", 1), document("b", 2)));
    assert_eq!(values(&mut project.command("app")), ["1", "2"]);
}

#[test]
fn a_refusal_exits_with_3_and_prints_no_object() {
    let project = Project::with_two_objects();
    project.repo.write("app/c.yaml", "a: b: c");
    assert_fails(&mut project.command("app -o json"), 3, &["render refused (PluginError)", "app/c.yaml:1"]);
    assert_fails(&mut project.command("apq"), 3, &["(PathNotFound)", "did you mean app?"]);
    assert_fails(&mut project.command("app --plugin nothing"), 3, &["(PluginNotFound)", "directory, envsubst"]);
    assert_fails(&mut project.command("app --plugin nothing.wasm"), 3, &["(PluginNotFound)", "no such file"]);
}

#[test]
fn a_mistake_in_the_arguments_exits_with_2() {
    let project = Project::with_two_objects();
    for (args, clue) in [
        ("", "<DIR>"),
        ("app --env NAME", "KEY=VALUE"),
        ("app --param recurse=true", "PLUGIN.KEY=VALUE"),
        ("app --param helm.values=x", "has no helm stage"),
        ("app --root nowhere", "--root nowhere"),
        (". --root app", "is not inside the root"),
        ("app --plugin-dir nowhere", "--plugin-dir nowhere"),
        ("-f nothing.yaml", "cannot read nothing.yaml"),
        ("-f app/a.yaml", "but holds \"ConfigMap\" of \"v1\""),
    ] {
        assert_fails(&mut project.command(args), 2, &[clue]);
    }
}

#[test]
fn the_root_is_the_work_tree_else_the_current_folder_else_the_folder_itself() {
    let project = Project::with_two_objects();
    project.repo.write("base/c.yaml", config_map("c", "3"));
    project.link("app/c.yaml", "../base/c.yaml");
    let in_app = |args| {
        let mut command = project.command(args);
        command.current_dir(project.repo.path().join("app"));
        command
    };
    assert_eq!(values(&mut in_app(".")), ["1", "2", "3"]);
    assert_fails(&mut project.command("app --root app"), 3, &["out of the root"]);

    project.repo.remove(".git");
    assert_eq!(values(&mut project.command("app")), ["1", "2", "3"]);
    assert_eq!(values(&mut in_app(". --root ..")), ["1", "2", "3"]);
    assert_fails(&mut in_app("."), 3, &["out of the root"]);
    assert_fails(project.command("../app").current_dir(project.repo.path().join("base")), 3, &["out of the root"]);
}

#[test]
fn flags_reach_the_plugins() {
    let project = Project::with_two_objects();
    let uses = "$A $ARGOCD_APP_NAME $ARGOCD_APP_NAMESPACE $KUBE_VERSION $ARGOCD_APP_REVISION";
    let commit = project.repo.write("app/sub/c.yaml", config_map("c", uses)).commit();
    let args = "app --plugin directory --plugin envsubst --param directory.recurse=true \
                --param directory.include={a.yaml,sub/*} --env A=x=y --release-name web -n shop --kube-version v1.34.3";
    assert_eq!(values(&mut project.command(args)), ["1".to_owned(), format!("x=y web shop 1.34.3 {commit}")]);
    assert_eq!(values(&mut project.command("app --param directory.exclude=a*")), ["2"]);
}

#[test]
fn an_application_file_gives_the_pipeline_and_its_config_maps() {
    let project = Project::new();
    project.repo.write("app/a.yaml", config_map("a", "${A} ${value} $ARGOCD_APP_NAME $ARGOCD_APP_NAMESPACE"));
    project.repo.write("whole.yaml", format!("{APPLICATION}---\n{}", config_map("vars", "mapped")));
    assert_eq!(values(&mut project.command("-f whole.yaml")), ["inline mapped web shop"]);

    project.repo.write("alone.yaml", APPLICATION);
    assert_fails(&mut project.command("-f alone.yaml"), 3, &["(InvalidSpec)", "ConfigMap vars"]);
    assert_eq!(values(&mut project.command("-f alone.yaml --env value=given --env A=mine")), ["mine given web shop"]);
    let mut from_elsewhere = project.command("-f ../whole.yaml --root ..");
    assert_eq!(values(from_elsewhere.current_dir(project.repo.path().join("app"))), ["inline mapped web shop"]);
}

#[test]
fn a_fault_in_an_application_file_is_named() {
    let project = Project::with_two_objects();
    for (right, wrong, code, clue) in [
        ("path:", "pth:", 2, "app.yaml:7: unknown field `pth`"),
        ("name: A", "name: N", 2, "app.yaml:10: expected a string, but `N` is a boolean; quote it"),
        ("holdfast.dev", "example.com", 2, "but holds \"Application\" of \"example.com/v1alpha1\""),
        ("path: app", "ref: app", 3, "every source is only a `ref`"),
        ("path: app", "directory: {}", 3, "only one of"),
    ] {
        project.repo.write("app.yaml", APPLICATION.replace(right, wrong));
        assert_fails(&mut project.command("-f app.yaml"), code, &[clue]);
    }
}

#[test]
fn a_plugin_loads_from_a_file_or_a_folder() {
    let project = Project::with_two_objects();
    project.repo.write("tools/mine.wasm", misbehaving()).write("tools/directory.wasm", misbehaving());
    for plugin in [
        "--plugin tools/mine.wasm --param mine",
        "--plugin-dir tools --plugin mine --param mine",
        "--plugin-dir tools --param directory",
    ] {
        assert_eq!(values(&mut project.command(&format!("app {plugin}.mode=reverse"))), ["2", "1"], "{plugin}");
    }
}

#[test]
fn the_cache_is_where_the_environment_says() {
    let project = Project::with_two_objects();
    stdout_of(&mut project.command("app --no-cache"));
    assert!(project.cached_files().is_empty());
    stdout_of(&mut project.command("app"));
    assert!(!project.cached_files().is_empty());

    let elsewhere = project.repo.path().join("xdg");
    fs::create_dir(&elsewhere).unwrap();
    fs::remove_dir_all(project.cache_dir().join("renders")).unwrap();
    fs::rename(project.cache_dir(), elsewhere.join("holdfast")).unwrap();
    stdout_of(project.command("app").env_remove("HOLDFAST_CACHE_DIR").env("XDG_CACHE_HOME", &elsewhere));
    assert!(elsewhere.join("holdfast/renders").is_dir());
}

#[test]
fn a_closed_pipe_is_no_failure_but_a_full_disk_is() {
    let project = Project::with_two_objects();
    for format in ["app -o yaml", "app -o json"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        assert!(project.command(format).stdout(writer).status().unwrap().success());
        assert_fails(project.command(format).stdout(fs::File::create("/dev/full").unwrap()), 2, &["No space left"]);
    }
}
