//! Moving in from Argo CD, and running inside it. Argo CD itself does not run: kubectl writes what it would.

mod app_of_apps;
mod files;
mod hand_over;
mod inside;

use holdfast_api::HOME;
use holdfast_test_support::{Scene, config_map, until};
use serde_json::{Value, json};

use crate::sync::{manifests::*, steps::*};

const CASCADE: &str = "resources-finalizer.argocd.argoproj.io";

/// A scene with Argo CD's namespace, its kinds and its default project. As in Argo CD, status is no subresource.
fn argo_scene() -> Scene {
    let mut scene = crate::idle_scene();
    scene.spoils_plane = true;
    scene.controller_args.push(format!("--allow-address={}", scene.repo.url()));
    scene.start_controller();
    // The scene knows a kind by its name alone, and keeps the first that it meets.
    scene.plane().list("Application", HOME);
    for kind in ["Application", "AppProject"] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let crd = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.argoproj.io")},
            "spec": {
                "group": "argoproj.io", "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
            },
        });
        scene.kubectl(&["create", "-f", "-"], &crd.to_string());
    }
    scene.kube("create namespace argocd");
    scene.plane().put(&project("default", "*"));
    scene
}

fn argo(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "argocd"});
    json!({"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec})
}

fn project(name: &str, namespaces: &str) -> Value {
    let spec = json!({
        "sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": namespaces}],
        "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
    });
    argo("AppProject", name, spec)
}

/// For the folder of its name, with automation and a cascade.
fn application(name: &str, url: &str, namespace: &str) -> Value {
    let spec = json!({
        "project": "default", "source": {"repoURL": url, "path": name, "targetRevision": "HEAD"},
        "destination": {"server": "https://kubernetes.default.svc", "namespace": namespace},
        "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
    });
    let mut application = argo("Application", name, spec);
    application["metadata"]["finalizers"] = json!([CASCADE]);
    application
}

/// kubectl in Argo CD's namespace, on arguments that have no spaces in them.
#[track_caller]
fn in_argocd(scene: &Scene, command: &str, input: &str) -> String {
    let args: Vec<_> = ["--namespace", "argocd"].into_iter().chain(command.split(' ')).collect();
    scene.plane().kubectl_on(&args, input)
}

#[track_caller]
fn enable_automation(scene: &Scene, app: &str) {
    let patch = json!({"spec": {"interval": "100ms", "syncPolicy": {"automated": {"enabled": true}}}});
    scene.plane().patch("test", "Application", HOME, app, &patch);
}
