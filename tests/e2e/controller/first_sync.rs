use holdfast_test_support::{condition, config_map};
use serde_json::json;

use crate::scene;

#[test]
fn commits_are_applied_and_removals_pruned_last() {
    let scene = scene();
    for name in ["a", "b", "c"] {
        scene.repo.write(&format!("web/{name}.yaml"), config_map(name, "1"));
    }
    let first = scene.repo.commit();
    scene.declare("web", json!({}));
    let status = scene.synced("web", &first);
    assert_eq!(status["health"]["status"], "Healthy");
    let conditions = ["Ready", "Rendered", "DeletionHeld"].map(|kind| condition(&status, kind)["status"].clone());
    assert_eq!(conditions, ["True", "True", "False"]);
    assert_eq!(scene.names("ConfigMap"), ["a", "b", "c"]);

    let mark = scene.plane().audit_mark();
    let second = scene.repo.write("web/a.yaml", config_map("a", "2")).remove("web/c.yaml").commit();
    scene.synced("web", &second);
    assert_eq!(scene.get("ConfigMap", "a").unwrap()["data"]["key"], "2");
    let writes = scene.plane().requests_since(mark).into_iter().filter(|request| request.writes_managed_object());
    assert_eq!(
        writes.map(|request| format!("{} {}", request.verb, request.name)).collect::<Vec<_>>(),
        ["patch a", "delete c"]
    );
    assert!(scene.event("web", "Deleted").contains(&format!("/c: no longer rendered at commit {second:.10}")));
}
