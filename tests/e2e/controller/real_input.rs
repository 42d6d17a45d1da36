//! Public kustomizations, from git to the API server; and what the controller asks of it once they are there.

use std::{
    env, fs,
    io::{self, Write},
    process::Command,
    thread,
    time::Duration,
};

use holdfast_api::HOME;
use holdfast_manifest::{Node, yaml};
use holdfast_test_support::{Case, Request, Scene, cases, condition, config_map, stdout_of, until};
use serde_json::json;

use crate::scene;

/// Three CRDs, one of them over a megabyte, and 56 other objects.
const ALWAYS: &str = "kustomize/argoproj_argo-cd/manifests/cluster-install";

/// Watches for a while. A request that depends on no change would have to come on a timer.
fn requests_during(scene: &Scene, window: Duration) -> Vec<Request> {
    let mark = scene.plane().audit_mark();
    thread::sleep(window);
    scene.plane().requests_since(mark).into_iter().filter(|request| request.verb != "watch").collect()
}

fn writes_of_a_second_sync(scene: &Scene, app: &str) -> Vec<Request> {
    let mark = scene.plane().audit_mark();
    let output = scene.holdfast(&["sync", app]);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    scene.plane().requests_since(mark).into_iter().filter(Request::writes_managed_object).collect()
}

#[test]
fn an_idle_controller_only_watches() {
    let scene = scene();
    let never_ready = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  selector: {matchLabels: {a: b}}\n  \
                       template: {metadata: {labels: {a: b}}, spec: {containers: [{name: web, image: web}]}}\n";
    let commit = scene.repo.write("web/a.yaml", config_map("a", "1")).write("web/web.yaml", never_ready).commit();
    scene.declare("web", json!({}));
    scene.declare("refused", json!({}));
    scene.synced("web", &commit);
    scene.reaches("refused", &commit, "PathNotFound");
    assert!(writes_of_a_second_sync(&scene, "web").is_empty());
    until("the rollout's last status change", || {
        requests_during(&scene, Duration::from_secs(3)).is_empty().then_some(())
    });
    let requests = requests_during(&scene, Duration::from_secs(8));
    assert!(requests.is_empty(), "{requests:#?}");
}

/// Every sixteenth case, or with HOLDFAST_CORPUS_ALL, each of them.
#[test]
fn the_corpus_syncs_once_and_then_costs_nothing() {
    let Some(cases) = cases("kustomize") else {
        // Unlike `eprintln!`, this shows although the test passes.
        return writeln!(io::stderr(), "skipped syncing the corpus: HOLDFAST_CORPUS is not set").unwrap();
    };
    let stride = if env::var_os("HOLDFAST_CORPUS_ALL").is_some() { 1 } else { 16 };
    let (always, others): (Vec<_>, Vec<_>) = cases.iter().partition(|case| case.folder.ends_with(ALWAYS));

    let mut scene = scene();
    scene.spoils_plane = true;
    let (mut accepted, mut rejected) = (0, 0);
    for Case { name, folder, .. } in always.into_iter().chain(others.into_iter().step_by(stride)) {
        let text = stdout_of(Command::new("kustomize").arg("build").arg(folder));
        let objects = yaml::parse(name, &text).unwrap();
        match sync(&scene, &text, &objects) {
            Ok(()) => accepted += 1,
            Err(why) => {
                assert!(!folder.ends_with(ALWAYS) && !kubectl_applies(&scene, &text), "{name}: {why}");
                rejected += 1;
            }
        }
        remove(&scene, &objects);
    }
    assert!(accepted > rejected, "too few cases were put to the test");
    writeln!(io::stderr(), "{accepted} cases synced; kubectl cannot apply the other {rejected} either").unwrap();
}

fn sync(scene: &Scene, text: &str, objects: &[Node]) -> Result<(), String> {
    for namespace in objects.iter().filter_map(Node::namespace).collect::<std::collections::BTreeSet<_>>() {
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        scene.plane().call(reqwest::Method::POST, "/api/v1/namespaces", "application/json", Some(&namespace));
    }
    let commit = scene.repo.write("case/all.yaml", text).commit();
    scene.declare("case", json!({"syncPolicy": {"retry": {"limit": 0}}}));
    let status = scene.status_where("case", "settled", |status| {
        let ready = condition(status, "Ready");
        let lacks_a_kind =
            ready["message"].as_str().is_some_and(|it| it.contains("does not serve") && !defines_it(objects, it));
        status["sync"]["revision"] == commit && (ready["reason"] != "Syncing" || lacks_a_kind)
    });
    let ready = condition(&status, "Ready");
    if status["sync"]["status"] != "Synced" {
        return Err(format!("{}: {}", ready["reason"], ready["message"]));
    }
    let has_hooks =
        objects.iter().any(|it| it.annotation("helm.sh/hook").or(it.annotation("argocd.argoproj.io/hook")).is_some());
    let writes = if has_hooks { Vec::new() } else { writes_of_a_second_sync(scene, "case") };
    assert!(writes.is_empty(), "{writes:#?}");
    until("the controller to fall idle", || {
        requests_during(scene, Duration::from_millis(500)).is_empty().then_some(())
    });
    Ok(())
}

/// Whether the kind that a message misses is one that the case brings, and so only not served yet.
fn defines_it(objects: &[Node], message: &str) -> bool {
    let mut defined = objects.iter().filter_map(|object| object.at(&["spec", "names", "kind"])?.as_str());
    message.lines().all(|line| defined.clone().any(|kind| line.contains(&format!("serve {kind} "))))
        && defined.next().is_some()
}

fn kubectl_applies(scene: &Scene, text: &str) -> bool {
    let file = scene.dir().join("case.yaml");
    fs::write(&file, text).unwrap();
    let mut kubectl = scene.plane().kubectl();
    kubectl
        .args(["apply", "--server-side", "--force-conflicts", "--namespace", &scene.namespace, "--filename"])
        .arg(file);
    kubectl.output().unwrap().status.success()
}

/// Clears the way for the next case. Namespaces and CRDs are slow to go, and are adopted instead.
fn remove(scene: &Scene, objects: &[Node]) {
    scene.plane().delete("Application", HOME, "case");
    let (webhooks, others): (Vec<_>, Vec<_>) =
        objects.iter().partition(|it| it.kind().unwrap().ends_with("WebhookConfiguration"));
    for object in webhooks
        .into_iter()
        .chain(others)
        .filter(|it| !matches!(it.kind(), Some("Namespace" | "CustomResourceDefinition")))
    {
        let (kind, name) = (object.kind().unwrap(), object.name().unwrap_or_default());
        if let Some(path) = scene.plane().path(kind, object.namespace().unwrap_or(&scene.namespace), name) {
            scene.plane().call(reqwest::Method::DELETE, &format!("{path}?propagationPolicy=Background"), "", None);
            let unblock = json!({"metadata": {"finalizers": null}});
            scene.plane().call(reqwest::Method::PATCH, &path, "application/merge-patch+json", Some(&unblock));
        }
    }
}
