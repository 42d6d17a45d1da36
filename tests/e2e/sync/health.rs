//! Health follows the cluster, and says what to fix.

use super::*;

#[track_caller]
fn health(scene: &Scene, state: &str, text: &str) {
    scene.status_where("web", &format!("{state}: {text}"), |status| {
        status["health"]["status"] == state && status["health"]["message"].as_str().unwrap_or_default().contains(text)
    });
}

fn waiting(reason: &str, last_state: Value) -> Value {
    let state = json!({"waiting": {"reason": reason}});
    let container = json!({"name": "main", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state, "lastState": last_state});
    json!({"containerStatuses": [container]})
}

#[test]
fn an_unhealthy_workload_names_the_image_or_the_container() {
    let scene = scene();
    let commit = scene.deploy(&[&deployment("api", "example.com/api:typo")], json!({}));
    health(&scene, "Progressing", "Deployment");
    until("a pod", || (scene.set_pods("api", &waiting("ImagePullBackOff", json!({}))) > 0).then_some(()));
    health(&scene, "Progressing", "container main cannot pull image example.com/api:typo");
    scene.set_pods("api", &waiting("CrashLoopBackOff", json!({"terminated": {"exitCode": 3}})));
    health(&scene, "Progressing", "container main exits with code 3");
    scene.make_ready("api");
    assert_eq!(scene.reaches("web", &commit, "Synced")["health"], json!({"status": "Healthy"}));

    scene.update(&[&deployment_with("api", "name: main, image: other", "progressDeadlineSeconds: 1")]);
    health(&scene, "Degraded", "Deployment");
}

#[test]
fn a_stuck_hook_names_its_image() {
    let scene = scene();
    scene.push(&[&hook("PreSync", &job("migrate", "tool:typo")), &config_map("a", "1")]);
    scene.declare("web", json!({}));
    until("a pod", || (scene.set_pods("migrate", &waiting("ErrImagePull", json!({}))) > 0).then_some(()));
    assert_has(message(&scene.says("cannot pull image tool:typo")), &["PreSync hook Job"]);
}

#[test]
fn an_application_is_as_healthy_as_its_worst_object() {
    let scene = scene();
    let set = deployment("db", "db:1").replace("Deployment", "StatefulSet");
    let (data, edge) = (claim("data", "1Gi", ""), service("edge", "type: LoadBalancer, ports: [{port: 80}]"));
    scene.deploy(&[&set, &data, &edge], json!({}));
    health(&scene, "Progressing", "(and 2 more)");
    scene.edit("binder", "PersistentVolumeClaim", "data/status", json!({"status": {"phase": "Bound"}}));
    scene.edit(
        "cloud",
        "Service",
        "edge/status",
        json!({"status": {"loadBalancer": {"ingress": [{"hostname": "edge.example.com"}]}}}),
    );
    let ready = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    until("a pod", || (scene.set_pods("db", &ready) > 0).then_some(()));
    health(&scene, "Healthy", "");

    scene.update(&[&set, &data, &edge, &job("import", "tool")]);
    scene.end("import", "Failed");
    health(&scene, "Degraded", "Job");
}

#[test]
fn a_custom_resource_is_judged_by_its_conditions_or_by_a_health_check() {
    let scene = scene();
    let manifests = |size| definition("Database") + "---\n" + &custom("Database", "main", size);
    let report = |status: Value| scene.edit("operator", "Database", "main/status", json!({"status": status}));
    let conditions = |kind, status| json!([{"type": kind, "status": status, "message": "the disk is full"}]);
    scene.deploy(&[&manifests("1")], json!({}));
    report(json!({"observedGeneration": 1, "conditions": conditions("Stalled", "True")}));
    health(&scene, "Degraded", "the disk is full");
    report(json!({"conditions": conditions("Ready", "True")}));
    health(&scene, "Healthy", "");
    scene.update(&[&manifests("2")]);
    health(&scene, "Progressing", "Database");

    let check = |phase: &str| {
        let expression = format!(
            r#"if .status.phase == "{phase}" then "Healthy" else {{status: "Degraded", message: "not {phase}"}} end"#
        );
        scene.declare(
            "web",
            json!({"healthChecks": [{"group": "sync.example.com", "kind": "Database", "expression": expression}]}),
        );
    };
    check("Running");
    health(&scene, "Degraded", "not Running");
    report(json!({"phase": "Running"}));
    health(&scene, "Healthy", "");
    check("Serving");
    health(&scene, "Degraded", "not Serving");
}

#[test]
fn a_wave_waits_for_a_child_application() {
    let scene = scene();
    scene.repo.write("child/all.yaml", deployment("api", "api:1"));
    let child = format!("{}\n", scene.manifest("child", json!({})));
    let commit = scene.push(&[&child, &in_wave(1, &config_map("after", "1"))]);
    scene.declare("web", json!({}));
    scene.reaches("child", &commit, "Progressing");
    assert_has(&scene.why(&commit, "Syncing"), &["wave 0 waits for Application"]);
    scene.make_ready("api");
    scene.reaches("web", &commit, "Synced");

    scene.repo.write("child/all.yaml", "kind: [").commit();
    health(&scene, "Degraded", "its render is refused");
}
