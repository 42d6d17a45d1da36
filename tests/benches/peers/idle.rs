//! What a controller keeps in memory while nothing happens.

use std::{path::Path, thread, time::Duration};

use holdfast_test_support::{Scene, config_map};
use serde_json::json;
use tempfile::TempDir;

use crate::timing::Table;

const APPS: usize = 10;
const TARGET_MIB: u64 = 40;

/// The controller gives free memory back every ten seconds.
const SETTLING: Duration = Duration::from_secs(15);

pub fn run(table: &mut Table) {
    // Empty, so that this start compiles the plugins.
    let compiled = TempDir::new().expect("a temporary folder");
    let mut scene = Scene::new(Path::new(env!("CARGO_BIN_EXE_holdfast")), compiled.path());
    scene.spoils_plane = true;
    scene.controller_args.extend(["--listen=127.0.0.1:0", "--listen-webhooks=127.0.0.1:0"].map(String::from));
    scene.start_controller();

    let apps: Vec<_> = (0..APPS).map(|number| format!("app-{number}")).collect();
    for app in &apps {
        let objects: Vec<_> = (0..10).map(|number| config_map(&format!("{app}-{number}"), "${CLUSTER}")).collect();
        scene.repo.write(&format!("{app}/objects.yaml"), objects.join("---\n"));
    }
    for app in apps.iter().step_by(3) {
        scene.repo.write(&format!("{app}/kustomization.yaml"), "namePrefix: prod-\nresources: [objects.yaml]");
    }
    let commit = scene.repo.commit();
    let envsubst = json!([{"name": "directory"}, {"name": "envsubst", "env": [{"name": "CLUSTER", "value": "prod"}]}]);
    for (number, app) in apps.iter().enumerate() {
        scene.declare(app, json!({"interval": "1m", "source": {"plugins": (number % 3 == 1).then_some(&envsubst)}}));
    }
    apps.iter().for_each(|app| drop(scene.synced(app, &commit)));

    let controller = scene.controller.as_ref().expect("it runs");
    thread::sleep(SETTLING);
    let idle = controller.resident_mib();
    table.row(
        "resident with 10 apps, after compiling 3 plugins",
        &format!("{idle} MiB"),
        &format!("{} MiB of it private", controller.private_mib()),
        None,
        Some((format!("< {TARGET_MIB} MiB"), idle < TARGET_MIB)),
    );
}
