//! Destinations, with two real API servers.

use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_test_support::{ControlPlane, condition, config_map, stdout_of, until};
use serde_json::{Value, json};

use super::team::{Team, credentials, shared_with};
use crate::{idle_scene, servers};

fn argo_secret(far: &ControlPlane) -> Value {
    let read = |name| fs::read_to_string(far.dir().join(name)).unwrap();
    let tls = json!({"insecure": false, "caData": BASE64_STANDARD.encode(read("ca.crt"))});
    let config = json!({"bearerToken": read("auth").split_whitespace().last(), "tlsClientConfig": tls});
    credentials("cluster", "cluster-far", json!({"name": "far", "server": far.server, "config": config.to_string()}))
}

fn signal(far: &ControlPlane, name: &str) {
    let pid = fs::read_to_string(far.dir().join("kube-apiserver.pid")).unwrap();
    stdout_of(Command::new("kill").args([&format!("-{name}"), pid.trim()]));
}

#[test]
fn applications_deploy_to_another_cluster_and_only_they_suffer_when_it_is_away() {
    let (mut scene, far) = (idle_scene(), ControlPlane::start());
    scene.controller_args.extend(
        [scene.repo.url(), servers::authority(&far.server).to_owned()].map(|it| format!("--allow-address={it}")),
    );
    scene.start_controller();
    // A destination has none of Holdfast's own kinds.
    far.delete("CustomResourceDefinition", "", "applications.holdfast.dev");
    far.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": scene.namespace}}));
    let there = |name: &str| far.get("ConfigMap", &scene.namespace, name);
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|name| _ = scene.repo.write(&format!("web/{name}.yaml"), config_map(name, "1")));
    let commit = scene.repo.commit();

    scene.declare("far", json!({"source": {"path": "web"}, "destination": {"name": "far"}}));
    scene.status_where("far", "waiting", |status| condition(status, "Ready")["reason"] == "ClusterUnavailable");
    scene.plane().put(&argo_secret(&far));
    scene.declare("web", json!({}));
    // The same ids in two clusters are different objects: no conflict, and no handover.
    assert!(["far", "web"].iter().all(|app| condition(&scene.synced(app, &commit), "Conflict").is_null()));
    far.patch("meddler", "ConfigMap", &scene.namespace, "a", &json!({"data": {"key": "drifted"}}));
    until("the repair", || there("a").filter(|it| it["data"]["key"] == "1"));
    scene.declare("far", json!({"source": {"path": "web", "directory": {"exclude": "d.yaml"}}, "destination": {"server": format!("{}/", far.server)}}));
    until("the prune", || there("d").is_none().then_some(()));
    assert!(scene.get("ConfigMap", "d").is_some());

    tenants_use_their_own_kubeconfig_or_a_shared_cluster(&Team::new(&scene, "red"), &far);

    // It hangs, and then it is gone.
    signal(&far, "STOP");
    let commit = scene.repo.write("web/a.yaml", config_map("a", "2")).remove("web/b.yaml").commit();
    scene.synced("web", &commit);
    assert!(scene.get("ConfigMap", "b").is_none());
    signal(&far, "CONT");
    scene.synced("far", &commit);
    assert!(there("b").is_none());

    scene.repo.write("moves/a.yaml", config_map("moves", "1")).commit();
    scene.declare("moves", json!({"destination": {"name": "far"}}));
    until("it to arrive", || there("moves"));
    scene.declare("moves", json!({"destination": {"name": "in-cluster"}}));
    until("it to come home", || scene.get("ConfigMap", "moves"));
    assert!(scene.event("moves", "DestinationChanged").contains("left there") && there("moves").is_some());

    signal(&far, "KILL");
    let status =
        scene.status_where("far", "cut off", |status| condition(status, "Ready")["reason"] == "ClusterUnavailable");
    assert_eq!([&status["sync"]["status"], &status["health"]["status"]], ["Unknown"; 2]);
    scene.synced("web", &scene.repo.remove("web/c.yaml").commit());
}

fn tenants_use_their_own_kubeconfig_or_a_shared_cluster(red: &Team, far: &ControlPlane) {
    red.scene.repo.write("reds/a.yaml", config_map("reds", "1")).commit();
    let to = |name| json!({"destination": {"name": name, "namespace": "default"}});
    red.declare("reds", to("far"));
    red.reaches("reds", "ClusterUnavailable", "no cluster Secret");
    // A shared cluster does not lend the operator's rights.
    red.scene.plane().put(&shared_with(argo_secret(far), red));
    red.reaches("reds", "SyncFailed", &format!("system:serviceaccount:{}:default", red.namespace));

    let kubeconfig = fs::read_to_string(far.kubeconfig()).unwrap();
    let marker = red.scene.dir().join("ran");
    let program = format!(
        "exec: {{apiVersion: client.authentication.k8s.io/v1, command: touch, args: [{}]}}, token:",
        marker.display()
    );
    red.declare("reds", to("own"));
    for (key, setting) in
        [("exec", &*program), ("tokenFile", "tokenFile: auth, token:"), ("client-key", "client-key: key, token:")]
    {
        red.put(credentials("cluster", "own", json!({"kubeconfig": kubeconfig.replace("token:", setting)})));
        red.reaches("reds", "ClusterUnavailable", &format!("it uses `{key}`"));
    }
    assert!(!marker.exists());
    red.put(credentials(
        "cluster",
        "own",
        json!({"kubeconfig": format!("\u{feff}{}", kubeconfig.replace('\n', "\r\n"))}),
    ));
    red.reaches("reds", "Synced", "");
    assert!(far.get("ConfigMap", "default", "reds").is_some());
}
