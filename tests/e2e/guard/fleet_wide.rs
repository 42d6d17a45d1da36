use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn a_commit_that_deletes_from_eleven_applications_is_held_and_one_approval_releases_them_all() {
    let scene = scene();
    let apps = numbered("app", 11);
    let (first, second) = (|app| format!("{app}x"), |app| format!("{app}y"));
    for app in &apps {
        scene.add(app, configs(&[app.clone(), first(app), second(app)]));
    }
    let commit = scene.commit();
    apps.iter().for_each(|app| scene.declare(app, json!({})));
    apps.iter().for_each(|app| drop(scene.synced(app, &commit)));

    for app in &apps[..10] {
        scene.remove(app, &[first(app)]);
    }
    let commit = scene.commit();
    apps.iter().for_each(|app| drop(scene.synced(app, &commit)));
    assert_eq!(scene.names("ConfigMap").len(), 23);

    for app in &apps {
        scene.remove(app, &[second(app)]).add(app, [config_with(app, "2")]);
    }
    let commit = scene.commit();
    let holds: Vec<_> = apps.iter().map(|app| scene.held(app, &commit)).collect();
    assert!(holds.iter().all(|hold| hold["rules"] == json!(["FleetWide"])), "{holds:?}");
    assert_says(text(&holds[0]["objects"][0]["message"]), &["deletes from 11 Applications"]);
    assert_eq!(scene.names("ConfigMap").len(), 23);
    assert_eq!(scene.get("ConfigMap", "app07").unwrap()["data"]["key"], "2");

    scene.approve(&holds[4]);
    apps.iter().for_each(|app| drop(scene.synced(app, &commit)));
    assert_eq!(scene.names("ConfigMap").len(), 12);
}
