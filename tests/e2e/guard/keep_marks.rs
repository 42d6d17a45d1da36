use holdfast_api::HOME;
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

const OPTIONS: &str = "argocd.argoproj.io/sync-options";

#[test]
fn what_is_marked_to_be_kept_or_is_a_system_namespace_is_let_go_and_counts_toward_no_hold() {
    let scene = scene();
    let marked = [
        annotated(config("argo"), OPTIONS, "Prune=false"),
        annotated(config("helm"), "helm.sh/resource-policy", "keep"),
        annotated(config("flux"), "kustomize.toolkit.fluxcd.io/prune", "disabled"),
        annotated(claim("data"), "holdfast.dev/sync-options", "Prune=false"),
    ];
    scene.add("web", marked).add("web", configs(&["by-hand", "plain", "stays"])).add("web", [namespace("default")]);
    scene.deploy("web", json!({}));
    let keep = json!({"metadata": {"annotations": {OPTIONS: "Prune=false"}}});
    scene.plane().patch("backup-tool", "ConfigMap", &scene.namespace, "by-hand", &keep);
    let mark = scene.plane().audit_mark();

    let commit = scene.remove("web", &["argo", "helm", "flux", "data", "by-hand", "plain", "default"]).commit();
    scene.reaches("web", &commit, "Synced");
    assert_eq!(scene.deletes_since(mark), ["plain"]);
    assert_says(&scene.why("cm/helm"), &["not deleted", "marked to be kept"]);
    assert_says(&scene.why("ns/default"), &["never deletes this Namespace"]);
    assert_eq!(scene.logged("LetGo").len(), 6);
}

#[test]
fn confirm_asks_for_an_approval_and_a_cascade_honours_every_mark() {
    let scene = scene();
    let marked = [
        annotated(config("asks"), OPTIONS, "Prune=confirm"),
        annotated(config("not-deleted"), OPTIONS, "Delete=false"),
        annotated(config("not-pruned"), OPTIONS, "Prune=false"),
        annotated(config("helm"), "helm.sh/resource-policy", "keep"),
    ];
    let commit = scene.add("web", marked).add("web", [config("plain")]).commit();
    scene.plane().put(&cascading(scene.manifest("web", json!({}))));
    scene.synced("web", &commit);

    let commit = scene.remove("web", &["asks"]).commit();
    let hold = scene.held("web", &commit);
    assert_eq!(hold["rules"], json!(["NeedsConfirmation"]));
    scene.approve(&hold);
    scene.synced("web", &commit);

    scene.plane().delete("Application", HOME, "web");
    scene.await_application_gone("web");
    assert_eq!(scene.names("ConfigMap"), ["helm", "not-deleted", "not-pruned"]);
}
