//! A wave starts when the one before it is healthy.

use super::*;

#[test]
fn a_wave_waits_for_health_also_across_a_restart() {
    let mut scene = scene();
    let mark = scene.plane().audit_mark();
    let commit = scene.push(&[
        &in_wave(10, &config_map("last", "1")),
        &annotated(&config_map("third", "1"), &[("holdfast.dev/sync-wave", "2")]),
        &deployment("api", "api:1"),
        &in_wave(-3, &config_map("first", "1")),
    ]);
    scene.declare("web", no_retries());
    assert_has(&scene.why(&commit, "Syncing"), &["wave 0 waits for Deployment"]);
    scene.start_controller();
    scene.refreshed();
    assert_eq!(scene.names("ConfigMap"), ["first"]);
    scene.make_ready("api");
    scene.reaches("web", &commit, "Synced");
    assert_eq!(scene.writes(mark), ["patch first", "patch api", "patch third", "patch last"]);
}

#[test]
fn a_crd_and_its_instance_and_a_namespace_and_its_contents_take_one_sync() {
    let scene = scene();
    let home = format!("{}-new", scene.namespace);
    let manifests = [
        &*in_namespace(&home, &custom("Widget", "one", "1")),
        &in_namespace(&home, &hook("PreSync", &config_map("hook", "1"))),
        &in_namespace(&home, &in_wave(-1, &config_map("a", "1"))),
        &in_wave(3, &definition("Widget")),
        &object("v1", "Namespace", &home, ""),
    ];
    scene.deploy(&manifests, no_retries());
    assert!(scene.plane().get("Widget", &home, "one").is_some());
    assert!(scene.logged("SyncFailed").is_empty());
}

#[test]
fn a_fix_or_a_revert_supersedes_a_wave_that_never_gets_healthy() {
    let scene = scene();
    let after = |value| in_wave(1, &config_map("after", value));
    let broken = scene.push(&[&deployment("api", "api:typo"), &after("1")]);
    scene.declare("web", json!({}));
    scene.reaches("web", &broken, "Syncing");
    let fixed = scene.push(&[&deployment("api", "api:1"), &after("1")]);
    scene.reaches("web", &fixed, "Syncing");
    assert_has(&scene.event("web", "SyncSuperseded"), &[&fixed[..10]]);
    scene.make_ready("api");
    scene.synced("web", &fixed);

    let broken = scene.push(&[&deployment("api", "api:typo"), &after("2")]);
    scene.reaches("web", &broken, "Syncing");
    let reverted = scene.repo.revert();
    until("the old image", || {
        (scene.field("Deployment", "api", "/spec/template/spec/containers/0/image") == "api:1").then_some(())
    });
    scene.make_ready("api");
    scene.synced("web", &reverted);
    assert_eq!(scene.value("after"), "1");
}

#[test]
fn a_later_waves_object_may_be_deleted_while_the_sync_waits() {
    let scene = scene();
    let after = |value| in_wave(1, &config_map("after", value));
    scene.deploy(&[&after("1")], no_retries());
    let commit = scene.push(&[&pod("gate"), &after("2")]);
    scene.reaches("web", &commit, "Syncing");
    scene.plane().delete("ConfigMap", &scene.namespace, "after");
    scene.end("gate", "Succeeded");
    scene.synced("web", &commit);
    assert_eq!(scene.value("after"), "2");
}

#[test]
fn applications_that_wait_do_not_starve_the_others() {
    let scene = scene();
    // More than the controller runs passes at once. No volume is ever bound here.
    let names: Vec<_> = (0..70).map(|number| format!("stuck-{number}")).collect();
    for name in &names {
        scene
            .repo
            .write(&format!("{name}/all.yaml"), claim(name, "1Gi", "") + "---\n" + &in_wave(1, &config_map(name, "1")));
    }
    let commit = scene.push(&[&config_map("a", "1")]);
    names.iter().for_each(|name| scene.declare(name, json!({"interval": "1h"})));
    names.iter().for_each(|name| drop(scene.reaches(name, &commit, "Syncing")));
    scene.deploy(&[&config_map("a", "2")], json!({}));
    assert_eq!(scene.names("ConfigMap"), ["a"]);
}
