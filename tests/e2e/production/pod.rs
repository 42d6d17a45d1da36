//! Our image, installed from our manifests, under a real kubelet.

use std::{fs, path::Path};

use holdfast_api::HOME;
use holdfast_test_support::{Node, Repo, condition, stdout_of, until};
use serde_json::{Value, json};

use super::{BINARY, DEPLOY, git_server, pack};

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn the_image_syncs_over_ssh_and_its_standby_finishes_for_a_killed_leader() {
    let (node, repo) = (Node::start(), Repo::default());
    stdout_of(node.ctr().args(["images", "import"]).arg(pack("image.sh", node.dir())));
    stdout_of(node.command(BINARY).arg("install"));
    await_rollout(&node);

    let shared = node.dir().join("shared");
    fs::create_dir(&shared).unwrap();
    repo.write("shop/migrate.json", migration(&shared).to_string());
    let commit = repo.write("shop/web.json", web_server().to_string()).commit();
    let credentials = git_server::serve(&node, &repo);
    node.apply(&credentials);
    node.apply(&application(&credentials["stringData"]["url"]));
    until("the PreSync Job to run", || shared.join("runs").exists().then_some(()));
    assert_eq!(node.get("shop", "deployment/web"), Value::Null);

    let pods = node.get(HOME, "pods")["items"].as_array().unwrap().clone();
    let holder = || node.get(HOME, "lease/holdfast-0-of-1")["spec"]["holderIdentity"].take();
    let first_holder = holder();
    let (leaders, standbys): (Vec<_>, Vec<_>) = pods.iter().partition(|pod| pod["metadata"]["name"] == first_holder);
    assert_eq!((leaders.len(), standbys.len()), (1, 1));
    // Or the leader's replacement might win the lease instead.
    node.kubectl(&["cordon", "node"]);
    kill(&node, leaders[0]);
    fs::write(shared.join("finish"), "").unwrap();
    until("the standby to take over", || (holder() == standbys[0]["metadata"]["name"]).then_some(()));
    node.kubectl(&["uncordon", "node"]);

    let status = until("the Application to be Ready", || {
        Some(node.get(HOME, "application/shop")["status"].take())
            .filter(|it| condition(it, "Ready")["status"] == "True")
    });
    assert_eq!(status["sync"], json!({"status": "Synced", "revision": commit}));
    assert_eq!(status["health"]["status"], "Healthy");
    assert_eq!(fs::read_to_string(shared.join("runs")).unwrap(), "ran\n");
    let web = node.get("shop", "deployment/web");
    assert_eq!(web["status"]["readyReplicas"], 1);
    await_webhook_service(&node);

    let image = pods[0]["spec"]["containers"][0]["image"].as_str().unwrap();
    stdout_of(node.ctr().args(["images", "tag", image, "localhost/holdfast:next"]));
    stdout_of(node.command(BINARY).args(["install", "--image=localhost/holdfast:next"]));
    await_rollout(&node);

    node.kubectl(&["delete", "-f", &format!("{DEPLOY}/crds"), "--timeout=60s"]);
    node.kubectl(&["delete", "-k", DEPLOY, "--ignore-not-found", "--timeout=90s"]);
    assert_eq!(node.get("shop", "deployment/web"), web, "the upgrade or the uninstall touched a workload");
}

fn await_rollout(node: &Node) {
    node.kubectl(&["rollout", "status", "deployment/holdfast", "-n", HOME, "--timeout=90s"]);
}

/// As when its machine dies: it cannot give up the lease, and does not come back under the same name.
fn kill(node: &Node, pod: &Value) {
    let container = pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().replace("containerd://", "");
    let signal = |name| node.ctr().args(["tasks", "kill", "--signal", name, &container]).output().unwrap().status;
    assert!(signal("SIGSTOP").success());
    node.kubectl(&["delete", "pod", "-n", HOME, pod["metadata"]["name"].as_str().unwrap(), "--force"]);
    until("the leader to be dead", || (!signal("SIGKILL").success()).then_some(()));
}

fn await_webhook_service(node: &Node) {
    let address = node.get(HOME, "service/holdfast-webhooks")["spec"]["clusterIP"].take();
    let mut curl = node.command("curl");
    curl.args(["--noproxy", "*", "--max-time", "5", &format!("http://{}/", address.as_str().unwrap())]);
    until("the webhook Service to answer", || curl.output().unwrap().status.success().then_some(()));
}

fn application(url: &Value) -> Value {
    json!({
        "apiVersion": "holdfast.dev/v1alpha1",
        "kind": "Application",
        "metadata": {"name": "shop", "namespace": HOME, "finalizers": ["holdfast.dev/cascade"]},
        "spec": {
            "source": {"repoURL": url, "path": "shop"},
            "destination": {"namespace": "shop"},
            "syncPolicy": {"automated": {"prune": true}, "syncOptions": ["CreateNamespace=true"]},
        },
    })
}

/// A hook that notes each of its runs in `shared/runs`, and goes on until there is a `shared/finish`.
fn migration(shared: &Path) -> Value {
    let script = "echo ran >>/shared/runs; until [ -e /shared/finish ]; do sleep 0.2; done";
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"name": "migrate", "annotations": {"argocd.argoproj.io/hook": "PreSync"}},
        "spec": {"template": {"spec": {
            "restartPolicy": "Never",
            "containers": [{
                "name": "main",
                "image": Node::BUSYBOX,
                "command": ["sh", "-c", script],
                "volumeMounts": [{"name": "shared", "mountPath": "/shared"}],
            }],
            "volumes": [{"name": "shared", "hostPath": {"path": shared}}],
        }}},
    })
}

fn web_server() -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "web"},
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {
                "metadata": {"labels": {"app": "web"}},
                "spec": {"containers": [{
                    "name": "main",
                    "image": Node::BUSYBOX,
                    "command": ["httpd", "-f", "-p", "8080"],
                    "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1},
                }]},
            },
        },
    })
}
