//! The incident: apps went OutOfSync at random, because another process overwrote objects and erased the tracking label.

use super::*;

const LABEL: &str = "/metadata/labels/holdfast.dev~1application";

fn overwrite(scene: &Scene, value: &str) {
    scene.kubectl(&["replace", "--field-manager=nightly-script", "-f", "-"], &config_map("a", value));
}

fn await_label(scene: &Scene) {
    until("the label to return", || (scene.field("ConfigMap", "a", LABEL) == "web").then_some(()));
}

#[test]
fn an_erased_label_is_no_difference_and_a_real_change_names_its_field_writer_and_time() {
    let scene = scene();
    let (b, c) = (config_map("b", "1"), config_map("c", "1"));
    let commit = scene.deploy(&[&config_map("a", "1"), &b, &c], no_self_heal());
    overwrite(&scene, "1");
    await_label(&scene);
    let status = scene.refreshed();
    assert_eq!((&status["sync"]["status"], &status["drift"]), (&json!("Synced"), &Value::Null));
    assert!(scene.logged("Drifted").is_empty());

    overwrite(&scene, "2");
    let drift = scene.reaches("web", &commit, "OutOfSync")["drift"].take();
    let managers = scene.field("ConfigMap", "a", "/metadata/managedFields");
    let time = &managers.as_array().unwrap().iter().find(|it| it["manager"] == "nightly-script").unwrap()["time"];
    let object = format!("ConfigMap {}/a", scene.namespace);
    assert_eq!(
        drift,
        json!([{"object": object, "field": "data.key", "manager": "nightly-script", "time": time, "reverted": false}])
    );
    let told = format!("{object}: data.key was changed by nightly-script at {}", time.as_str().unwrap());
    assert_eq!(scene.event("web", "Drifted"), told);

    // It is still ours, so it is pruned.
    overwrite(&scene, "2");
    scene.update(&[&b, &c]);
    assert_eq!(scene.names("ConfigMap"), ["b", "c"]);
}

#[test]
fn an_object_stays_watched_however_quickly_its_label_is_erased_again() {
    let scene = scene();
    scene.deploy(&[&config_map("a", "1")], json!({}));
    let states = scene.plane().watch("ConfigMap", &scene.namespace, "a");
    for _ in states.filter(|state| state.pointer(LABEL).is_some()).take(3) {
        scene.edit("tidy-operator", "ConfigMap", "a", json!({"metadata": {"labels": null}}));
    }
    scene.edit("tidy-operator", "ConfigMap", "a", json!({"data": {"key": "2"}}));
    until("the repair", || (scene.value("a") == "1").then_some(()));
    await_label(&scene);
}
