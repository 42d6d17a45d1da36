use holdfast_test_support::config_map;
use serde_json::json;

use crate::scene;

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: ${REPLICAS}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: web
        image: web:1
        env:
        - name: REPLICAS
          value: \"${REPLICAS}\"
";

#[test]
fn kustomize_then_envsubst_syncs_and_a_base_edit_renders_exactly_its_users() {
    let scene = scene();
    scene.repo.write("base/kustomization.yaml", "resources: [web.yaml]").write("base/web.yaml", DEPLOYMENT);
    for user in ["blue", "green"] {
        scene.repo.write(&format!("{user}/kustomization.yaml"), format!("resources: [../base]\nnamePrefix: {user}-"));
    }
    let first = scene
        .repo
        .write("other/kustomization.yaml", "resources: [a.yaml]")
        .write("other/a.yaml", config_map("a", "1"))
        .commit();
    let pipeline = json!([{"name": "kustomize"}, {"name": "envsubst", "env": [{"name": "REPLICAS", "value": "0"}]}]);
    scene.declare("blue", json!({"source": {"plugins": pipeline}}));
    scene.declare("green", json!({"source": {"plugins": pipeline}}));
    scene.declare("other", json!({"source": {"kustomize": {"nameSuffix": "-v2"}}}));
    let all_synced = |commit: &str| ["blue", "green", "other"].map(|app| scene.synced(app, commit));
    all_synced(&first);
    let spec = scene.get("Deployment", "blue-web").unwrap()["spec"].take();
    assert_eq!(
        [&spec["replicas"], &spec["template"]["spec"]["containers"][0]["env"][0]["value"]],
        [&json!(0), &json!("0")]
    );
    assert_eq!(scene.names("ConfigMap"), ["a-v2"]);

    let before = scene.logged("ran plugin").len();
    all_synced(&scene.repo.write("base/web.yaml", DEPLOYMENT.replace("web:1", "web:2")).commit());
    let runs = scene.logged("ran plugin").split_off(before);
    let mut runs: Vec<_> =
        runs.iter().map(|run| format!("{} {}", run["app"], run["plugin"]).replace('"', "")).collect();
    runs.sort();
    assert_eq!(runs, ["blue envsubst", "blue kustomize", "green envsubst", "green kustomize"]);
    assert_eq!(
        scene.get("Deployment", "green-web").unwrap()["spec"]["template"]["spec"]["containers"][0]["image"],
        "web:2"
    );
}
