use holdfast_api::HOME;
use holdfast_test_support::{Scene, condition, until};
use serde_json::{Value, json};

use super::{manifests::*, steps::*};
use crate::scene;

fn secret_of(scene: &Scene, app: &str) -> String {
    format!("holdfast-inventory-{}", scene.app_uid(app))
}

fn overwrite(scene: &Scene, app: &str, data: Value) {
    scene.plane().patch("test", "Secret", HOME, &secret_of(scene, app), &json!({"stringData": data}));
}

#[test]
fn a_lost_or_damaged_inventory_deletes_nothing_and_is_rebuilt_as_adopted_objects() {
    let mut scene = scene();
    let apps = ["lost-up", "damaged-up", "lost-down", "damaged-down"];
    for app in apps {
        scene.add(app, configs(&numbered(app, 2))).deploy(app, json!({}));
    }
    let mark = scene.plane().audit_mark();
    let spoil = |scene: &Scene, apps: &[&str]| {
        scene.plane().delete("Secret", HOME, &secret_of(scene, apps[0]));
        overwrite(scene, apps[1], json!({"inventory.json.gz": "rubbish"}));
    };
    let await_adopted = |scene: &Scene, app: &str| {
        assert_says(&scene.event(app, "InventoryLost"), &["Nothing is deleted"]);
        until("the object to be adopted", || {
            scene.why(&format!("cm/{app}00")).contains("existed before").then_some(())
        });
    };

    spoil(&scene, &apps[..2]);
    apps[..2].iter().for_each(|app| await_adopted(&scene, app));

    scene.controller = None;
    spoil(&scene, &apps[2..]);
    assert_says(&scene.why("damaged-down"), &["damaged"]);
    let commit = scene.remove("lost-down", &["lost-down01"]).remove("damaged-down", &["damaged-down01"]).commit();
    scene.start_controller();
    for app in apps {
        await_adopted(&scene, app);
        scene.synced(app, &commit);
    }
    assert_eq!((scene.names("ConfigMap").len(), scene.deletes_since(mark).len()), (8, 0));
}

#[test]
fn an_inventory_from_a_newer_holdfast_is_neither_used_nor_overwritten() {
    let mut scene = scene();
    scene.add("web", configs(&["a", "b", "c"])).deploy("web", json!({}));
    scene.add("other", [config("other")]).deploy("other", json!({}));
    overwrite(&scene, "web", json!({"format": "2"}));
    let refused = |status: &Value| text(&condition(status, "Ready")["message"]).contains("upgrade the controller");
    scene.status_where("web", "stopped", refused);
    let (stored, mark) = (scene.plane().get("Secret", HOME, &secret_of(&scene, "web")), scene.plane().audit_mark());

    let commit = scene.remove("web", &["c"]).commit();
    scene.controller = None;
    scene.declare("web", json!({"interval": "200ms"}));
    scene.start_controller();
    scene.status_where("web", "stopped", refused);
    assert_eq!(scene.plane().get("Secret", HOME, &secret_of(&scene, "web")), stored);
    assert_eq!(scene.deletes_since(mark), [""; 0]);
    assert_says(&scene.why("cm/other"), &["belongs to Application other", "web", "format 2"]);

    overwrite(&scene, "web", json!({"format": "1"}));
    scene.synced("web", &commit);
    assert_eq!(scene.deletes_since(mark), ["c"]);
}

#[test]
fn five_thousand_objects_keep_the_status_small_and_their_inventory_of_several_secrets_survives_a_restart() {
    let mut scene = scene();
    // Each later controller would have to list these objects.
    scene.spoils_plane = true;
    let mut random = fastrand::Rng::with_seed(1);
    let mut names: Vec<String> = (0..5000).map(|_| (0..250).map(|_| random.digit(36)).collect()).collect();
    names.sort();
    scene.repo.write("big/many.yaml", configs(&names).iter().map(|it| format!("{it}\n---\n")).collect::<String>());
    let commit = scene.add("big", [config("last")]).commit();
    let assert_small = |status: Value| assert!(status.to_string().len() < 256 << 10, "etcd takes 1.5 MiB");
    scene.declare("big", json!({"syncPolicy": null}));
    assert_small(scene.reaches("big", &commit, "OutOfSync"));

    scene.declare("big", json!({}));
    // In steps, since each wait has a limit.
    names.iter().step_by(500).for_each(|name| drop(until("the sync to go on", || scene.get("ConfigMap", name))));
    scene.synced("big", &commit);
    assert!(
        scene.plane().list("Secret", HOME).iter().filter(|it| it["data"]["inventory.json.gz"].is_string()).count() > 1
    );

    scene.start_controller();
    scene.synced("big", &scene.remove("big", &["last"]).commit());
    assert_eq!(scene.get("ConfigMap", "last"), None);
    assert_says(&scene.why("big"), &["has 5000 objects"]);

    let held =
        scene.reaches("big", &scene.remove("big", &["many"]).add("big", [config("last")]).commit(), "DeletionHeld");
    assert_eq!(held["hold"]["count"], 5000);
    assert_small(held);
}
