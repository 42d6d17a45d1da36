//! Work follows change, however many Applications share a repository and however much else is in the cluster.

use holdfast_api::HOME;
use holdfast_test_support::{config_map, until};
use serde_json::json;

use crate::scene;

const APPS: usize = 60;

#[test]
fn a_commit_to_one_file_goes_ahead_of_the_others_statuses_and_costs_one_fetch_and_one_render() {
    let scene = scene();
    let apps: Vec<_> = (0..APPS).map(|at| format!("app-{at}")).collect();
    apps.iter().for_each(|app| _ = scene.repo.write(&format!("{app}/a.yaml"), config_map(app, "1")));
    // The last one reads its file through a link.
    let last = &apps[APPS - 1];
    scene.repo.write("shared/a.yaml", config_map(last, "1")).remove(&format!("{last}/a.yaml"));
    std::os::unix::fs::symlink("../shared/a.yaml", scene.repo.path().join(last).join("a.yaml")).unwrap();
    let (start, commit) = (scene.plane().audit_mark(), scene.repo.commit());
    apps.iter().for_each(|app| scene.declare(app, json!({})));
    let all_at = |commit: &str| apps.iter().for_each(|app| drop(scene.synced(app, commit)));
    all_at(&commit);
    until("the events to be written", || (scene.plane().list("Event", HOME).len() >= APPS).then_some(()));

    let counts = || ["fetched", "ran plugin"].map(|message| scene.logged(message).len());
    let (mark, [fetches, runs]) = (scene.plane().audit_mark(), counts());
    all_at(&scene.repo.write("shared/a.yaml", config_map(last, "2")).commit());
    assert_eq!(counts(), [fetches + 1, runs + 1]);
    let requests = scene.plane().requests_since(mark);
    let writes: Vec<_> = requests.iter().filter(|it| it.writes_managed_object()).map(|it| &it.name).collect();
    assert_eq!(writes, [last]);
    let statuses_before = requests.iter().take_while(|it| it.resource != "configmaps").count();
    assert!(statuses_before < APPS / 3, "{statuses_before} requests went first");
    let others = requests.iter().filter(|it| it.resource == "applications" && it.name != *last);
    assert_eq!(others.count(), APPS - 1);

    // Nothing that it lists or watches can hold other people's ConfigMaps.
    for request in scene.plane().requests_since(start) {
        let is_narrow = request.uri.contains("labelSelector=holdfast") || request.uri.contains(HOME);
        assert!(request.resource != "configmaps" || !request.name.is_empty() || is_narrow, "{request:?}");
    }
}
