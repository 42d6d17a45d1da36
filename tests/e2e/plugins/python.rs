//! The Python starter, which also stands for every guest that uses WASI.

use std::{fs, net::TcpListener, path::PathBuf, sync::LazyLock, time::SystemTime};

use holdfast_api::HOME;
use holdfast_test_support::{Repo, config_map, stdout_of, until};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::workshop::*;
use crate::{render::project::assert_mentions, scene};

/// The project `snake`, built and compiled. The probe shares its component, because a second would take as long again.
static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("probe.py"), include_str!("probe.py")).unwrap();
    let script = "holdfast plugin new snake --lang python; cd snake
        PYTHONPATH=holdfast/python python -m unittest
        mv ../probe.py .; echo 'import probe; probe.add_to(PLUGIN)' >> plugin.py
        holdfast plugin test";
    assert_mentions(&exits(0, dir.path(), script), &["Ran 1 test", "ok      mirrors-images\nok      needs-an-image\n"]);
    copy_folder(&dir.path().join("snake"), &kept("snake"));
    kept("snake")
});

fn component() -> Vec<u8> {
    fs::read(PROJECT.join("snake.wasm")).unwrap()
}

/// The command that renders the current folder with the plugin.
fn render(arguments: &str) -> String {
    format!("holdfast render . --plugin '{}/snake.wasm' --param snake.registry=m {arguments}", PROJECT.display())
}

/// Records the fixture `one`, runs it again, and prints what was recorded.
fn record_and_test(project: &Repo) -> String {
    let test = format!("holdfast plugin test --component '{}/snake.wasm'", PROJECT.display());
    exits(0, project.path(), &format!("{test} --update; {test}; cat fixtures/one/expected.yaml"))
}

#[test]
fn values_come_back_from_python_as_they_went_in() {
    let repo = Repo::default();
    let values = "[yes, 'yes', 0644, 0x1f, 1_000, 1.5, 1e3, '3', ~, '', é☃, 1.2.3, -x, {a: []}]";
    repo.write("a.yaml", format!("apiVersion: a/v1\nkind: A\nmetadata: {{name: a}}\nvalues: {values}\nlater: ${{N}}"));
    let output =
        |command: String| stdout_of(&mut shell(repo.path(), &format!("{command} --plugin envsubst --env N=2 -o json")));
    assert_eq!(output(render("")), output("holdfast render . --plugin directory".to_owned()));
}

#[test]
fn an_exception_refuses_the_render_with_its_traceback() {
    let printed = exits(3, Repo::default().path(), &render("--env PROBE=exception"));
    assert_mentions(&printed, &["PluginError", "probe.py", "ZeroDivisionError"]);
}

#[test]
fn a_wasi_guest_gets_no_files_sockets_environment_or_time() {
    let (repo, listener) = (Repo::default(), TcpListener::bind("127.0.0.1:0").unwrap());
    repo.write("a.yaml", config_map("a", "1"));
    let port = listener.local_addr().unwrap().port();
    let probe =
        render(&format!("--env PROBE=surroundings --env PORT={port} --env FILE=$PWD/a.yaml -o json --no-cache"));
    let run = || shell(repo.path(), &probe).env("CANARY", "seen").output().unwrap();
    let (first, second) = (run(), run());
    // It is not withheld, so Python's start has not drawn on the secret seed.
    assert_eq!(String::from_utf8_lossy(&first.stderr), "holdfast: probing\n");
    assert_eq!(first.stdout, second.stdout);

    let found = serde_json::from_slice::<Value>(&first.stdout).unwrap()[0]["data"].take();
    let seen = ["file", "folder", "socket", "environment", "clocks"].map(|key| found[key].as_str().unwrap());
    assert_eq!(seen, ["denied", "denied", "denied", "None", "0.0 0.0"]);
    listener.set_nonblocking(true).unwrap();
    assert!(listener.accept().is_err());
    assert_mentions(&exits(3, repo.path(), &render("--env PROBE=outside")), &["../outside.yaml"]);
}

#[test]
fn secure_randomness_comes_from_the_seed() {
    let project = Repo::default();
    project.write("fixtures/one/fixture.yaml", "{params: {registry: m}, env: {PROBE: password}}");
    // Fixtures have a fixed seed, and each `render` a new one.
    assert_mentions(&record_and_test(&project), &["ok      one"]);
    let password = || exits(0, project.path(), &render("--env PROBE=password"));
    assert_ne!(password(), password());
}

#[test]
fn a_fixture_answers_lookups_of_live_objects() {
    let object = |kind, name, namespace| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "id": format!("{namespace}/{name}")});
    let live = [("Pod", "a", "default"), ("Pod", "b", "other"), ("Pod", "b", "default"), ("Node", "n", "")];
    let live = live.map(|(kind, name, namespace)| object(kind, name, namespace));
    let (project, fixture) =
        (Repo::default(), json!({"params": {"registry": "m"}, "env": {"PROBE": "live"}, "live": live}));
    let recorded = record_and_test(project.write("fixtures/one/fixture.yaml", fixture.to_string()));
    assert_eq!(["default/a", "other/b", "default/b", "/n"].map(|id| recorded.contains(id)), [false, false, true, true]);
}

#[test]
fn the_controller_runs_python_and_keeps_nothing_between_renders() {
    let (mut spec, listener) = (served(&component()), TcpListener::bind("127.0.0.1:0").unwrap());
    let scene = scene();
    spec["grants"] = json!(["cluster"]);
    declare_plugin(&scene, "snake", spec);
    let deployment = fs::read(PROJECT.join("fixtures/mirrors-images/files/web.yaml")).unwrap();
    let commit = scene.repo.write("web/web.yaml", deployment).write("probe/README", "").commit();
    scene.declare("web", stage("snake", json!({"registry": "m"})));
    scene.synced("web", &commit);
    let pod = scene.get("Deployment", "web").unwrap()["spec"]["template"]["spec"].take();
    assert_eq!(pod["containers"][0]["image"], "m/nginx");

    let port = listener.local_addr().unwrap().port().to_string();
    for registry in ["first", "second"] {
        let mut changes = stage("snake", json!({"registry": registry}));
        changes["source"]["plugins"][0]["env"] =
            json!([{"name": "PROBE", "value": "surroundings"}, {"name": "PORT", "value": port}]);
        scene.declare("probe", changes);
        scene.synced("probe", &commit);
        let found = scene.get("ConfigMap", "probe").unwrap()["data"].take();
        assert_eq!((&found["renders"], &found["socket"]), (&json!("1"), &json!("denied")));
    }
}

fn processor_seconds(pid: u32) -> u64 {
    const TICKS_A_SECOND: u64 = 100;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.split(' ').nth(13).unwrap().parse::<u64>().unwrap() / TICKS_A_SECOND
}

#[test]
fn compiling_a_large_plugin_does_not_stall_another_application() {
    // A custom section of its own makes a component one that no cache holds.
    let uncompiled = |component: &[u8]| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_nanos().to_le_bytes();
        [component, b"\0\x12\x01x", &now].concat()
    };
    let (large, scene) = (served(&uncompiled(&component())), scene());
    declare_plugin(&scene, "large", large);
    // Nothing else that this controller does takes so much time.
    until("the compiler to be at work", || (processor_seconds(scene.controller.as_ref()?.pid()) >= 5).then_some(()));

    // This one has to be compiled as well.
    declare_plugin(&scene, "small", served(&uncompiled(bundled("directory"))));
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    scene.declare("web", stage("small", json!({})));
    scene.synced("web", &commit);
    assert_eq!(scene.plane().get("Plugin", HOME, "large").unwrap()["status"], Value::Null);
}
