use holdfast_test_support::{Scene, condition, config_map, misbehaving};
use serde_json::{Value, json};

use crate::{idle_scene, scene};

fn two_objects(scene: &Scene) -> String {
    scene.repo.write("web/a.yaml", config_map("a", "1")).write("web/b.yaml", config_map("b", "1")).commit()
}

/// Waits for the refusal, and returns its message.
#[track_caller]
fn refused(scene: &Scene, commit: &str, reason: &str) -> String {
    let status = scene.reaches("web", commit, reason);
    let rendered = condition(&status, "Rendered");
    assert_eq!([&rendered["status"], &rendered["reason"], &status["sync"]["status"]], ["False", reason, "Unknown"]);
    rendered["message"].as_str().unwrap().to_owned()
}

fn writes_to(scene: &Scene, mark: u64, names: &[&str]) -> Vec<String> {
    let requests = scene.plane().requests_since(mark).into_iter();
    requests.filter(|it| it.writes_managed_object() && names.contains(&it.name.as_str())).map(|it| it.uri).collect()
}

#[test]
fn each_way_a_plugin_can_fail_has_its_own_reason_and_changes_nothing() {
    let mut scene = idle_scene();
    scene.controller_args.extend(["--plugin-timeout=3s".to_owned(), "--plugin-memory=512".to_owned()]);
    scene.install_plugin("misbehaving", misbehaving());
    scene.start_controller();
    let mut commit = two_objects(&scene);
    let pipeline = |mode: &str| json!({"source": {"plugins": [{"name": "misbehaving", "params": {"mode": mode}}, {"name": "envsubst"}]}});
    scene.declare("web", pipeline("versioned"));
    scene.declare("bystander", json!({}));
    scene.synced("web", &commit);

    let mark = scene.plane().audit_mark();
    let modes = [
        ("error", "PluginError"),
        ("panic", "PluginTrapped"),
        ("loop", "TimedOut"),
        ("memory", "MemoryExceeded"),
        ("stack", "StackExceeded"),
        ("flood", "OutputTooLarge"),
        ("empty", "EmptyRender"),
        ("non-object", "NotAnObject"),
        ("nameless", "MalformedObject"),
        ("conflicting-duplicates", "ConflictingDuplicates"),
        ("swallow", "HostCallFailed"),
        ("secrets", "CapabilityDenied"),
    ];
    for (mode, reason) in modes {
        commit = scene.repo.write("bystander/c.yaml", config_map("c", mode)).commit();
        scene.declare("web", pipeline(mode));
        scene.synced("bystander", &commit);
        refused(&scene, &commit, reason);
    }
    assert!(scene.event("web", "RenderRefused").contains(": misbehaving: "));
    scene.declare("web", pipeline("versioned"));
    scene.synced("web", &commit);
    assert_eq!(writes_to(&scene, mark, &["a", "b", "fine", "twice"]), [""; 0]);
}

#[test]
fn a_missing_plugin_is_not_replaced_and_recovers_when_it_is_installed() {
    let scene = scene();
    let commit = two_objects(&scene);
    scene.declare("web", json!({"source": {"plugins": [{"name": "mine", "params": {"mode": "versioned"}}]}}));
    assert!(refused(&scene, &commit, "PluginNotFound").starts_with("mine: "));
    assert_eq!(scene.names("ConfigMap"), [""; 0]);
    scene.install_plugin("mine", misbehaving());
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["a", "b"]);
}

#[test]
fn a_bad_path_or_file_prunes_nothing() {
    let scene = scene();
    let good = two_objects(&scene);
    scene.declare("web", json!({}));
    scene.synced("web", &good);
    let mark = scene.plane().audit_mark();

    scene.declare("web", json!({"source": {"path": "wbe"}}));
    assert!(refused(&scene, &good, "PathNotFound").ends_with("did you mean web?"));
    scene.declare("web", json!({}));
    let broken =
        scene.repo.write("web/a.yaml", config_map("a", "2")).write("web/b.yaml", "kind: ConfigMap\ndata: [\n").commit();
    assert!(refused(&scene, &broken, "PluginError").contains("web/b.yaml:"));
    let kindless = scene.repo.write("web/b.yaml", config_map("b", "1").replace("kind: ConfigMap\n", "")).commit();
    assert!(refused(&scene, &kindless, "MalformedObject").ends_with("web/b.yaml:1: the object has no `kind`"));
    let readme = scene.repo.remove("web").write("web/README.md", "Moved.").commit();
    assert!(refused(&scene, &readme, "EmptyRender").contains("web has no .yaml"));
    let gone = scene.repo.remove("web").write("README.md", "Moved.").commit();
    assert!(refused(&scene, &gone, "PathNotFound").ends_with("was it moved or deleted?"));

    scene.synced("web", &two_objects(&scene));
    assert_eq!(writes_to(&scene, mark, &["a", "b"]), [""; 0]);
}

#[test]
fn duplicates_that_only_the_destination_reveals_are_refused() {
    let scene = scene();
    let elsewhere = config_map("a", "2").replace("name: a", &format!("name: a\n  namespace: {}", scene.namespace));
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).write("web/again.yaml", elsewhere).commit();
    scene.declare("web", json!({}));
    assert!(refused(&scene, &commit, "ConflictingDuplicates").ends_with("at web/a.yaml:1 and at web/again.yaml:1"));
}

#[test]
fn an_empty_render_is_accepted_only_when_allowed_and_still_meets_the_guard() {
    let scene = scene();
    let full = two_objects(&scene);
    scene.declare("web", json!({"syncPolicy": {"automated": {"allowEmpty": true}}}));
    scene.synced("web", &full);
    let empty = scene.repo.remove("web").write("web/README.md", "Retired.").commit();
    let hold: Value = scene.held("web", &empty);
    assert_eq!(scene.names("ConfigMap"), ["a", "b"]);
    scene.approve(&hold);
    scene.synced("web", &empty);
    assert_eq!(scene.names("ConfigMap"), [""; 0]);
}
