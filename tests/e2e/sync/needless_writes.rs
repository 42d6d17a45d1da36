//! Manifests that never equal their live objects are written once, and read as Synced.

use super::*;

/// Makes the controller compare an object with git, by taking one of its fields and giving the value back.
fn cast_suspicion(scene: &Scene, kind: &str, name: &str) {
    for team in ["theirs", "ours"] {
        scene.edit("visitor", kind, name, json!({"metadata": {"labels": {"team": team}}}));
    }
}

#[test]
fn normalised_defaulted_and_mutated_fields_are_no_difference() {
    let mut scene = scene();
    webhook::install(&scene, "deployments", |deployment| {
        let path = "/spec/template/spec/containers/0/image";
        let image = deployment.pointer(path).unwrap().as_str().unwrap().trim_start_matches("mirror/");
        Ok(json!([{"op": "replace", "path": path, "value": format!("mirror/{image}")}]))
    });
    until("the webhook", || webhook::try_out(&scene, &deployment("trial", "a")).1.contains("mirror/").then_some(()));
    let spec = r#"  labels: {team: ours}
  annotations: null
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: null, creationTimestamp: null}
    spec:
      tolerations: []
      nodeSelector: {}
      priorityClassName: ""
      volumes: [{name: scratch, emptyDir: {}}]
      containers:
        - {name: main, image: db, args: [], env: [{name: A, value: ""}], resources: {limits: {cpu: 1000m, memory: 1024Mi}}}"#;
    let claims = "volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let manifests = [
        object("apps/v1", "Deployment", "api", &spec.replace("app: db", "app: api")),
        object("apps/v1", "StatefulSet", "db", &format!("{spec}\n  serviceName: db\n  {claims}")),
    ];
    let mark = scene.plane().audit_mark();
    let commit = scene.deploy(&[&manifests.join("---\n")], json!({}));
    let pod = scene.field("Deployment", "api", "/spec/template/spec");
    assert_eq!((&pod["containers"][0]["image"], &pod["volumes"][0]["emptyDir"]), (&json!("mirror/db"), &json!({})));

    // With no controller running, the next one cannot catch the label while it differs.
    scene.controller = None;
    cast_suspicion(&scene, "Deployment", "api");
    cast_suspicion(&scene, "StatefulSet", "db");
    let restart = scene.plane().audit_mark();
    scene.start_controller();
    scene.exits("sync web", 0, "web is Synced");
    let compared = scene.plane().requests_since(restart).into_iter().filter(|it| it.uri.contains("dryRun"));
    assert!(compared.count() >= 2);
    assert_eq!(scene.synced("web", &commit)["drift"], Value::Null);
    let mut writes = scene.writes(mark);
    writes.sort();
    assert_eq!(writes, ["patch api", "patch db"]);
    assert_eq!(scene.rollouts("api"), 1);
}

#[test]
fn a_job_that_expires_is_not_run_again() {
    let scene = scene();
    let expiring = job("once", "tool").replace("backoffLimit", "ttlSecondsAfterFinished: 0\n  backoffLimit");
    scene.deploy(&[&expiring, &config_map("a", "1")], json!({}));
    let mark = scene.plane().audit_mark();
    scene.end("once", "Succeeded");
    until("the controller to miss the Job", || {
        scene.plane().requests_since(mark).into_iter().find(|it| it.verb == "get" && it.name == "once")
    });
    let commit = scene.update(&[&expiring, &config_map("a", "2")]);
    scene.reaches("web", &commit, "Synced");
    assert_eq!(scene.writes(mark), ["patch a"]);
}
