//! The API server does not answer, or says no.

use holdfast_test_support::{condition, until};
use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn while_a_groups_discovery_fails_its_scope_is_not_guessed_and_nothing_is_deleted() {
    let mut scene = scene();
    scene.plane().put(&crd("coast.example.com", "Lighthouse", "Cluster"));
    let lighthouse = |name| object("coast.example.com/v1", "Lighthouse", name, json!({}));
    scene.add("keeps", [lighthouse("north"), config("a"), config("b")]).deploy("keeps", json!({}));
    scene.add("drops", [lighthouse("south"), config("c")]).deploy("drops", json!({}));
    scene.add("asks", [config_with("apis", "${KUBE_API_VERSIONS}")]);
    scene.deploy("asks", json!({"source": {"plugins": [{"name": "envsubst"}]}}));
    scene.add("apart", configs(&["d", "e"])).deploy("apart", json!({}));
    // A claim whose owner is of the failing group, so that it is not known who owns it in turn.
    let team = format!("{}-team", scene.namespace);
    scene.plane().put(&namespace(&team));
    scene.plane().put(&owned_by(placed(claim("lamp"), &team), &scene.get("Lighthouse", "north").unwrap()));
    scene.add("beside", configs(&["f", "g"])).deploy("beside", json!({"destination": {"namespace": team}}));
    let (north, mark) = (scene.uid("Lighthouse", "north"), scene.plane().audit_mark());

    let unmanaged = json!({"labels": {"kube-aggregator.kubernetes.io/automanaged": null}});
    let nowhere = json!({"service": {"namespace": scene.namespace, "name": "missing"}, "insecureSkipTLSVerify": true});
    scene.plane().patch(
        "test",
        "APIService",
        "",
        "v1.coast.example.com",
        &json!({"metadata": unmanaged, "spec": nowhere}),
    );
    scene.status_where("keeps", "in the dark", |status| condition(status, "Ready")["reason"] == "DiscoveryFailed");
    // A new controller has no memory of the kind's scope.
    scene.start_controller();
    scene.remove("beside", &["g"]).add("beside", [config("h")]);
    let commit = scene.remove("keeps", &["b"]).remove("drops", &["south"]).remove("apart", &["e"]).commit();
    scene.reaches("keeps", &commit, "DiscoveryFailed");
    assert_says(text(&scene.reaches("drops", &commit, "OutOfSync")["outOfSync"][0]["message"]), &["cannot say"]);
    scene.synced("apart", &commit);
    assert_says(text(&scene.held("beside", &commit)["objects"][0]["message"]), &["perhaps", "/lamp"]);
    assert!(scene.plane().get("ConfigMap", &team, "h").is_some());
    let asks = scene.status_where("asks", "refused", |status| condition(status, "Rendered")["status"] == "False");
    assert_says(text(&condition(&asks, "Rendered")["message"]), &["discovery failed for coast.example.com"]);
    assert_says(text(&scene.get("ConfigMap", "apis").unwrap()["data"]["key"]), &["coast.example.com/v1"]);
    assert_eq!(scene.deletes_since(mark), ["e"]);

    // The API server registers the CRD's own again.
    scene.plane().delete("APIService", "", "v1.coast.example.com");
    for app in ["keeps", "drops", "asks", "beside"] {
        scene.synced(app, &commit);
    }
    assert_eq!(scene.deletes_since(mark), ["b", "e", "g", "south"]);
    assert_eq!(scene.uid("Lighthouse", "north"), north);
}

#[test]
fn a_delete_that_admission_denies_stays_on_record_and_is_tried_again() {
    let mut scene = scene();
    scene.add("web", configs(&["a", "b", "guarded", "other"])).deploy("web", json!({}));
    let (api, name) = ("admissionregistration.k8s.io/v1", scene.namespace.clone());
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["configmaps"]});
    let validation = json!({"expression": "oldObject.metadata.name != 'guarded'", "message": "not during the freeze"});
    let policy = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]});
    scene.plane().put(&object(api, "ValidatingAdmissionPolicy", &name, json!({"spec": policy})));
    let here = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}});
    let binding = json!({"policyName": name, "validationActions": ["Deny"], "matchResources": here});
    scene.plane().put(&object(api, "ValidatingAdmissionPolicyBinding", &name, json!({"spec": binding})));
    let dry_run = ["-n", &name, "delete", "configmap", "guarded", "--dry-run=server"];
    until("the policy to count", || {
        scene.plane().kubectl().args(dry_run).output().ok().filter(|it| !it.status.success())
    });

    let commit = scene.remove("web", &["guarded", "other"]).commit();
    let status = scene.reaches("web", &commit, "PruneFailed");
    assert_eq!((text(&status["sync"]["status"]), listed(&status["outOfSync"])), ("OutOfSync", vec!["guarded"]));
    scene.start_controller();
    scene.look_again("web");
    assert_says(&scene.why("cm/guarded"), &["belongs to Application web", "not during the freeze"]);

    scene.plane().delete("ValidatingAdmissionPolicyBinding", "", &name);
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["a", "b"]);
}
