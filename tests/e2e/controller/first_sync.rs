use holdfast_test_support::{condition, config_map, until};
use serde_json::json;

use crate::scene;

#[test]
fn commits_are_applied_and_removals_pruned_last() {
    let scene = scene();
    for name in ["a", "b", "c"] {
        scene.repo.write(&format!("web/{name}.yaml"), config_map(name, "1"));
    }
    let first = scene.repo.commit();
    scene.declare("web", json!({}));
    let status = scene.synced("web", &first);
    assert_eq!(status["health"]["status"], "Healthy");
    let conditions = ["Ready", "Rendered", "DeletionHeld"].map(|kind| condition(&status, kind)["status"].clone());
    assert_eq!(conditions, ["True", "True", "False"]);
    assert_eq!(scene.names("ConfigMap"), ["a", "b", "c"]);

    let mark = scene.plane().audit_mark();
    let second = scene.repo.write("web/a.yaml", config_map("a", "2")).remove("web/c.yaml").commit();
    scene.synced("web", &second);
    assert_eq!(scene.get("ConfigMap", "a").unwrap()["data"]["key"], "2");
    let writes = scene.plane().requests_since(mark).into_iter().filter(|request| request.writes_managed_object());
    assert_eq!(
        writes.map(|request| format!("{} {}", request.verb, request.name)).collect::<Vec<_>>(),
        ["patch a", "delete c"]
    );
    assert!(scene.event("web", "Deleted").contains(&format!("/c: no longer rendered at commit {second:.10}")));
}

#[test]
fn variables_come_from_the_application_its_config_maps_and_argo_cds_set() {
    let scene = scene();
    let settings = |zone| {
        let metadata = json!({"name": "settings", "namespace": "holdfast-system"});
        scene
            .plane()
            .put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"ZONE": zone}}))
    };
    let commit = scene
        .repo
        .write("web/a.yaml", config_map("a", "$CLUSTER ${ZONE} ${ARGOCD_APP_NAME} ${KUBE_VERSION%.*}"))
        .commit();
    let stage = json!({"name": "envsubst", "env": [{"name": "CLUSTER", "value": "prod"}], "envFrom": [{"configMapRef": {"name": "settings"}}]});
    scene.declare("web", json!({"source": {"plugins": [stage]}}));
    let status = scene.reaches("web", &commit, "InvalidSpec");
    assert!(condition(&status, "Rendered")["message"].as_str().unwrap().contains("ConfigMap settings"));

    for zone in ["a", "b"] {
        settings(zone);
        let expected = format!("prod {zone} web 1.34");
        until("the variable to arrive with no commit", || {
            scene.get("ConfigMap", "a").filter(|it| it["data"]["key"] == expected)
        });
    }
}

#[test]
fn branches_tags_and_commits_are_followed() {
    let scene = scene();
    let first = scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    scene.repo.git(&["tag", "--annotate", "--message=one", "v1"]);
    let second = scene.repo.write("web/a.yaml", config_map("a", "2")).commit();
    for (revision, commit, value) in [("v1", &first, "1"), ("main", &second, "2"), (&first, &first, "1")] {
        scene.declare("web", json!({"source": {"targetRevision": revision}}));
        scene.synced("web", commit);
        assert_eq!(scene.get("ConfigMap", "a").unwrap()["data"]["key"], value);
    }
    scene.declare("web", json!({"source": {"targetRevision": "mian"}}));
    let status =
        scene.status_where("web", "refused", |status| condition(status, "Rendered")["reason"] == "SourceUnavailable");
    assert!(condition(&status, "Rendered")["message"].as_str().unwrap().contains("mian"));
    assert_eq!((&status["sync"]["status"], scene.names("ConfigMap")), (&json!("Unknown"), vec!["a".to_owned()]));
}

#[test]
fn a_force_push_and_a_moved_tag_are_followed_although_the_synced_commit_is_gone() {
    let mut scene = scene();
    let folders = [("branch", "main"), ("tag", "stable")];
    for (app, name) in folders.iter().flat_map(|(app, _)| ["a", "b", "c"].map(|name| (app, name))) {
        scene.repo.write(&format!("{app}/{name}.yaml"), config_map(&format!("{app}-{name}"), "1"));
    }
    let old = scene.repo.commit();
    scene.repo.git(&["tag", "stable"]);
    for (app, revision) in folders {
        scene.declare(app, json!({"source": {"targetRevision": revision}}));
        scene.synced(app, &old);
    }

    scene.controller = None;
    scene.repo.remove("branch/c.yaml").remove("tag/c.yaml");
    for command in
        ["commit --all --amend --no-edit", "tag --force stable", "reflog expire --expire=now --all", "gc --prune=now"]
    {
        scene.repo.git(&command.split(' ').collect::<Vec<_>>());
    }
    assert!(!scene.repo.git(&["cat-file", "--batch-all-objects", "--batch-check"]).contains(&old));
    scene.start_controller();
    for (app, _) in folders {
        scene.synced(app, &scene.repo.git(&["rev-parse", "HEAD"]));
    }
    assert_eq!(scene.names("ConfigMap"), ["branch-a", "branch-b", "tag-a", "tag-b"]);
}
