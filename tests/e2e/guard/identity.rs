use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn another_api_version_or_group_is_the_same_object() {
    let scene = scene();
    let scaler = |version| {
        let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
        object(
            version,
            "HorizontalPodAutoscaler",
            "scaler",
            json!({"spec": {"scaleTargetRef": target, "maxReplicas": 3}}),
        )
    };
    let about = json!({"kind": "ConfigMap", "namespace": scene.namespace, "name": "a"});
    let event = object("v1", "Event", "note", json!({"involvedObject": about, "reason": "Noted"}));
    scene.add("web", [scaler("autoscaling/v1"), event]).deploy("web", json!({}));
    let uids = || (scene.uid("HorizontalPodAutoscaler", "scaler"), scene.uid("Event", "note"));
    let (before, mark) = (uids(), scene.plane().audit_mark());

    let event = object("events.k8s.io/v1", "Event", "note", json!({"regarding": about, "reason": "Noted"}));
    scene.synced("web", &scene.add("web", [scaler("autoscaling/v2"), event]).commit());
    assert_eq!((uids(), scene.deletes_since(mark).len()), (before, 0));
}

#[test]
fn an_object_that_only_looks_like_ours_survives() {
    let mut scene = scene();
    scene.add("web", configs(&["a", "b", "copied", "replaced"])).deploy("web", json!({}));
    scene.controller = None;
    let lookalike = |of: &str, name: &str| {
        let (ours, mut theirs) = (scene.get("ConfigMap", of).unwrap(), placed(config(name), &scene.namespace));
        for marks in ["labels", "annotations"] {
            theirs["metadata"][marks] = ours["metadata"][marks].clone();
        }
        theirs
    };
    let (copy, replacement) = (lookalike("copied", "copy"), lookalike("replaced", "replaced"));
    scene.plane().delete("ConfigMap", &scene.namespace, "replaced");
    scene.plane().put(&copy);
    scene.plane().put(&replacement);

    let commit = scene.remove("web", &["copied", "replaced"]).commit();
    scene.start_controller();
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["a", "b", "copy", "replaced"]);
    assert_says(&scene.why("cm/replaced"), &["not deleted", "UID differs"]);
}
