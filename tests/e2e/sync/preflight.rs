//! An invalid object fails the sync before anything is written.

use super::*;

#[test]
fn all_errors_come_together_with_their_places_and_nothing_is_written() {
    let scene = scene();
    let mark = scene.plane().audit_mark();
    scene.repo.write("web/port.yaml", config_map("fine", "1") + "---\n" + &service("api", "ports: [{port: 0}]"));
    scene.repo.write("web/typo.yaml", in_wave(5, &deployment_with("api", "name: main, imagee: api", "")));
    scene.repo.write("web/kind.yaml", object("apps/v1", "Deploymnt", "api", ""));
    scene.repo.write("web/lost.yaml", in_namespace("nowhere", &deployment("lost", "api")));
    let commit = scene.push(&[&hook("SyncFail", &config_map("alarm", "1"))]);
    scene.declare("web", no_retries());
    let why = scene.why(&commit, "SyncFailed");
    assert_has(&why, &["web/port.yaml:8", "spec.ports[0].port", "web/typo.yaml:1", "imagee"]);
    assert_has(&why, &["web/kind.yaml:1", "does not serve Deploymnt", "web/lost.yaml:1", "\"nowhere\" not found"]);
    assert_eq!(scene.writes(mark), [""; 0]);
}

#[test]
fn unchanged_objects_cost_no_request() {
    let mut scene = scene();
    let (api, port) = (deployment("api", "api:1"), service("api", "ports: [{port: 80}]"));
    scene.deploy(&[&api, &port, &config_map("a", "1"), &config_map("b", "1")], json!({}));
    let mark = scene.plane().audit_mark();
    scene.start_controller();
    scene.update(&[&api, &port, &config_map("a", "1"), &config_map("b", "2")]);
    let requests = scene.plane().requests_since(mark).into_iter().filter(|it| ["api", "a", "b"].contains(&&*it.name));
    let requests: Vec<_> = requests.map(|it| (it.name, it.uri.contains("dryRun"))).collect();
    assert_eq!(requests, [("b".to_owned(), true), ("b".to_owned(), false)]);
}

#[test]
fn what_needs_a_namespace_or_a_crd_of_the_same_commit_is_checked_at_its_turn() {
    let scene = scene();
    let home = format!("{}-new", scene.namespace);
    let (namespace, crd) = (object("v1", "Namespace", &home, ""), definition("Gadget"));
    let (settings, gadget) = (in_namespace(&home, &config_map("a", "1")), |size| custom("Gadget", "one", size));
    let commit = scene.push(&[&gadget("large"), &settings, &crd, &namespace]);
    scene.declare("web", no_retries());
    assert_has(&scene.why(&commit, "SyncFailed"), &["web/all.yaml:1", "spec.size"]);
    assert!(scene.plane().get("ConfigMap", &home, "a").is_some());
    scene.update(&[&gadget("3"), &settings, &crd, &namespace]);

    // The CRD's new field is not held against the old schema.
    let wider = crd.replace("{size:", "{colour: {type: string}, size:");
    scene.update(&[&gadget("3, colour: red"), &settings, &wider, &namespace]);
    assert_eq!(scene.field("Gadget", "one", "/spec/colour"), "red");
}

#[test]
fn a_secrets_values_appear_in_no_message() {
    let scene = scene();
    webhook::install(&scene, "secrets", |secret| match secret["metadata"]["name"].as_str() {
        Some("echoed") => Err(format!("hunter2-plain is too weak, in {}", secret["data"])),
        _ => Ok(json!([])),
    });
    let secret = |name, body| object("v1", "Secret", name, body);
    let echoed = secret("echoed", "stringData: {password: hunter2-plain}");
    until("the webhook", || (!webhook::try_out(&scene, &echoed).0).then_some(()));
    scene.declare("web", no_retries());
    let cases = [
        (echoed, "SyncFailed"),
        (secret("number", "stringData: {pin: 73313371337}"), "MalformedObject"),
        (secret("nested", "stringData: {login: {password: hunter2-nested}}"), "MalformedObject"),
        (secret("list", "data: [hunter2-listed]"), "MalformedObject"),
        (secret("raw", "data: {password: hunter2-raw!}"), "SyncFailed"),
        (secret("key", "stringData: {'bad key': hunter2-key}"), "SyncFailed"),
        (secret("typo", "stringdata: {password: hunter2-typo}"), "SyncFailed"),
        (
            secret("docker", "type: kubernetes.io/dockerconfigjson\nstringData: {.dockerconfigjson: hunter2}"),
            "SyncFailed",
        ),
        (secret("indented", "type:\n  password: hunter2-indented"), "MalformedObject"),
    ];
    let mut shown = String::new();
    for (manifest, reason) in cases {
        let commit = scene.push(&[&manifest]);
        shown += &scene.reaches("web", &commit, reason).to_string();
    }
    shown += &scene.run("sync web").1;

    scene.update(&[&secret("login", "stringData: {password: hunter2-valid}")]);
    scene.edit("intruder", "Secret", "login", json!({"stringData": {"password": "hunter2-drifted"}}));
    scene.event("web", "Healed");
    shown += &json!([scene.refreshed(), scene.plane().list("Event", HOME)]).to_string();
    shown += &std::fs::read_to_string(scene.dir().join("controller.log")).unwrap();
    assert_has(&shown, &["*** is too weak", "data.password was changed by intruder"]);
    for value in ["hunter2", "aHVudGVy", "73313371337"] {
        assert!(!shown.contains(value), "{value} is in: {shown}");
    }
}

#[test]
fn a_dead_api_service_stops_only_those_who_use_it() {
    let mut scene = scene();
    scene.spoils_plane = true;
    scene.plane().put(&json!({
        "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1.dead.example.com"},
        "spec": {"group": "dead.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 1,
                 "service": {"namespace": scene.namespace, "name": "absent"}, "insecureSkipTLSVerify": true},
    }));
    let commit = scene.repo.write("user/thing.yaml", object("dead.example.com/v1", "Thing", "one", "")).commit();
    scene.declare("user", json!({}));
    scene.reaches("user", &commit, "DiscoveryFailed");
    scene.deploy(&[&config_map("a", "1"), &config_map("b", "1"), &config_map("c", "1")], json!({}));
    scene.update(&[&config_map("a", "2"), &config_map("b", "1")]);
    assert_eq!(scene.names("ConfigMap"), ["a", "b"]);
}
