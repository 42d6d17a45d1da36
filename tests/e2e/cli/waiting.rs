//! `holdfast wait`, and requests to several Applications.

use super::*;

#[test]
fn wait_is_satisfied_by_its_revision_alone_and_fails_as_soon_as_it_can() {
    let mut scene = scene();
    let configs = ["a", "b", "c", "d"].map(|name| config_map(name, "1")).join("---\n");
    let first = scene.push(&[&configs]);
    scene.declare("web", json!({"interval": "1h"}));
    let wait = |revision: &str| format!("wait web --timeout 90s --revision {revision}");
    scene.exits(&wait(&first[..7].to_uppercase()), 0, &format!("web is Synced and Healthy at {first:.10}"));
    scene.exits(&wait(&first[..6]), 2, "at least 7 digits");
    scene.exits(&wait("main"), 2, "git rev-parse main");

    // Neither the success nor the refusal of an earlier commit says anything about this one.
    let refused = scene.push(&["kind: ["]);
    scene.exits(&format!("wait web --timeout 0s --revision {refused}"), 2, "`holdfast refresh web` looks for it");
    let waiting = Running::watching(&scene, &wait(&refused));
    scene.run("refresh web");
    waiting.exits(3, "web/all.yaml:");
    let held = scene.push(&[&config_map("a", "1")]);
    let waiting = Running::watching(&scene, &wait(&held));
    scene.run("refresh web");
    waiting.exits(4, "holdfast approve web --id");

    // An approved hold is about to end.
    let hold = scene.held("web", &held);
    scene.controller = None;
    scene.approve(&hold);
    let waiting = Running::watching(&scene, &wait(&held));
    scene.start_controller();
    waiting.exits(0, "web is Synced");
    scene.exits(&wait(&first), 2, &format!("has moved on from {first} to {held:.10}"));

    let unready = scene.push(&[&config_map("a", "1"), &deployment("api", "api:1")]);
    scene.run("refresh web");
    let shown = on_a_terminal(&scene, "$holdfast wait web --timeout 2s");
    assert_has(&shown, &["web: Progressing: Deployment", "no result after 2s"]);
    let overtaken = Running::watching(&scene, &wait(&unready));
    let later = scene.push(&[&config_map("a", "2"), &deployment("api", "api:1")]);
    let waiting = Running::watching(&scene, &wait(&later));
    scene.run("refresh web");
    scene.make_ready("api");
    overtaken.exits(2, "has moved on");
    waiting.exits(0, "web is Synced and Healthy");

    // A status that is Ready for an earlier request or an earlier spec does not count.
    scene.status_where("web", "Ready", |status| message(status).is_empty());
    scene.controller = None;
    scene.exits("wait web --timeout 0s", 0, "web is Synced");
    scene.run("sync web --timeout 0s");
    scene.exits("wait web --timeout 0s", 2, "is the controller running?");
    scene.kubectl(&["annotate", "-n", HOME, "hfapp", "web", "holdfast.dev/request-"], "");
    scene.exits("wait web --timeout 0s", 0, "web is Synced");
    scene.declare("web", json!({"interval": "2h"}));
    scene.exits("wait web --timeout 0s", 2, "is the controller running?");
    let waiting = Running::watching(&scene, "wait web");
    scene.plane().delete("Application", HOME, "web");
    waiting.exits(2, "web was deleted");
}

#[test]
fn several_applications_are_asked_at_once_and_each_is_reported() {
    let scene = scene();
    for app in ["a", "b", "c"] {
        scene.repo.write(&format!("{app}/all.yaml"), config_map(app, "1"));
    }
    let commit = scene.repo.commit();
    for (app, team) in [("a", "shop"), ("b", "shop"), ("c", "blog")] {
        let mut application = scene.manifest(app, json!({"syncPolicy": {"automated": null, "retry": {"limit": 0}}}));
        application["metadata"]["labels"] = json!({"team": team});
        scene.plane().put(&application);
        scene.reaches(app, &commit, "OutOfSync");
    }
    scene.exits("wait c --timeout 0s", 2, "run `holdfast sync c`");
    assert_eq!(printed(&scene, "sync -l team=shop").lines().count(), 2);
    assert_eq!(scene.names("ConfigMap"), ["a", "b"]);
    scene.exits(&format!("wait -A -l team=shop --revision {commit}"), 0, "b is Synced");
    let history: Value = serde_json::from_str(&printed(&scene, "history a -o json")).unwrap();
    assert_eq!(each(&history, "revision"), [&commit]);

    scene.repo.write("b/all.yaml", "kind: [").commit();
    scene.exits("refresh --all", 3, "1 of 3 Applications failed\nb: render refused");
    scene.exits("wait --all", 3, "b: render refused");
    scene.exits("suspend a", 0, "suspended a");
    scene.exits("wait a", 2, "holdfast resume a");
    let (code, output) = scene.run("sync a b c");
    assert_has(&output, &["c is Synced", "2 of 3", "a: a is suspended", "b: render refused"]);
    assert_eq!((code, scene.names("ConfigMap").len()), (2, 3));
    scene.exits("resume a c", 0, "a is Synced");

    scene.repo.write("c/all.yaml", object("v1", "ConfigMap", "c", "date: {}")).commit();
    scene.run("sync c --timeout 0s");
    scene.exits("wait c --timeout 90s", 2, "holdfast: SyncFailed");
}
