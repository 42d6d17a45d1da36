//! The incident: after an unrelated commit in a repository of 40 apps, a plugin returned less, and objects were pruned.

use std::fs;

use holdfast_test_support::{Scene, config_map};
use serde_json::json;

use crate::scene;

fn all_synced(scene: &Scene, commit: &str) {
    (0..40).for_each(|app| drop(scene.synced(&format!("app-{app}"), commit)));
}

fn writes_since(scene: &Scene, mark: u64) -> Vec<String> {
    let requests = scene.plane().requests_since(mark).into_iter();
    requests
        .filter(|request| request.writes_managed_object())
        .map(|request| format!("{} {}", request.verb, request.name))
        .collect()
}

#[test]
fn an_unrelated_commit_runs_no_plugin_and_deletes_nothing() {
    let mut scene = scene();
    // A cluster-scoped object with a namespace in its manifest is what was taken for namespaced, and pruned.
    let role = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n\
                metadata: {name: '${ARGOCD_APP_NAMESPACE}-${ARGOCD_APP_NAME}', namespace: stray}\n";
    for app in 0..40 {
        scene
            .repo
            .write(&format!("app-{app}/config.yaml"), config_map("${ARGOCD_APP_NAME}", "${CLUSTER}"))
            .write(&format!("app-{app}/role.yaml"), role);
    }
    let first = scene.repo.commit();
    for app in 0..40 {
        scene.declare(
            &format!("app-{app}"),
            json!({"source": {"plugins": [{"name": "envsubst", "env": [{"name": "CLUSTER", "value": "prod"}]}]}}),
        );
    }
    all_synced(&scene, &first);
    let counts = |scene: &Scene| (scene.logged("ran plugin").len(), scene.logged("fetched").len());
    assert_eq!(counts(&scene), (40, 1));

    let mark = scene.plane().audit_mark();
    all_synced(&scene, &scene.repo.write("README.md", "Unrelated.").commit());
    assert_eq!(counts(&scene), (40, 2));
    let requests = scene.plane().requests_since(mark);
    assert!(
        requests.iter().all(|it| it.verb == "watch" || it.resource == "events" || it.uri.contains("/status")),
        "{requests:#?}"
    );

    all_synced(&scene, &scene.repo.write("app-7/config.yaml", config_map("app-7", "edited")).commit());
    assert_eq!(counts(&scene), (41, 3));

    // Nor does a restart run one, and a damaged cache costs only the renders.
    scene.controller = None;
    let commit = scene.repo.write("README.md", "While it was down.").commit();
    scene.start_controller();
    all_synced(&scene, &commit);
    assert_eq!(counts(&scene).0, 41);
    scene.controller = None;
    for file in fs::read_dir(scene.dir().join("cache/renders")).unwrap().map(|entry| entry.unwrap().path()) {
        let bytes = fs::read(&file).unwrap();
        fs::write(file, &bytes[..bytes.len() / 2]).unwrap();
    }
    let commit = scene.repo.write("README.md", "With half a cache.").commit();
    scene.start_controller();
    all_synced(&scene, &commit);
    assert_eq!(counts(&scene).0, 81);

    assert_eq!(writes_since(&scene, mark), ["patch app-7"]);
    assert_eq!(scene.names("ConfigMap").len(), 40);
    assert_eq!(
        scene.names("ClusterRole").iter().filter(|name| name.starts_with(&format!("{}-app-", scene.namespace))).count(),
        40
    );
}
