use holdfast_api::HOME;
use holdfast_test_support::{Scene, until};
use serde_json::{Value, json};

use super::{manifests::*, steps::*};
use crate::scene;

fn state_of(scene: &Scene, approval: &str) -> Value {
    let state = || Some(scene.plane().get("Approval", HOME, approval)?["status"]["state"].take());
    until("the Approval to be settled", || state().filter(Value::is_string))
}

#[test]
fn an_approval_releases_exactly_the_set_that_it_names_and_only_once() {
    let scene = scene();
    let names = numbered("c", 6);
    scene.add("web", configs(&names)).deploy("web", json!({}));
    let first = scene.held("web", &scene.remove("web", &names[2..]).commit());
    assert_eq!(scene.held("web", &scene.add("web", [config_with("c00", "2")]).commit())["id"], first["id"]);

    let commit = scene.remove("web", &["c01"]).commit();
    let second = scene.held("web", &commit);
    let stale = scene.holdfast(&["approve", "web", "--id", text(&first["id"])]);
    assert_eq!(stale.status.code(), Some(2));
    assert_says(&String::from_utf8_lossy(&stale.stderr), &["not the current hold", text(&second["id"])]);
    scene.plane().put(&approval("stale", &scene.app_uid("web"), &first));
    scene.plane().put(&approval("for-another", "another-uid", &second));
    assert_eq!(state_of(&scene, "stale"), "Lapsed");
    assert_eq!((scene.look_again("web"), scene.names("ConfigMap")), (4, names.clone()));

    scene.approve(&second);
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["c00"]);
    assert_eq!(state_of(&scene, &format!("web-{}", text(&second["id"]))), "Used");
    assert_says(&scene.why("cm/c03"), &["deleted: no longer rendered", "approved"]);

    scene.synced("web", &scene.add("web", configs(&names)).commit());
    let third = scene.held("web", &scene.remove("web", &names[1..]).commit());
    assert_eq!(third["objects"], second["objects"]);
    scene.plane().put(&approval("replayed", &scene.app_uid("web"), &second));
    state_of(&scene, "replayed");
    assert_eq!((scene.look_again("web"), scene.names("ConfigMap")), (4, names));
}

#[test]
fn kubectl_alone_approves_for_someone_who_may_do_nothing_else() {
    let scene = scene();
    scene.add("web", configs(&numbered("c", 4))).deploy("web", json!({}));
    let commit = scene.remove("web", &numbered("c", 3)).commit();
    let hold = scene.held("web", &commit);

    let kubectl = |line: &str, input: &str| {
        scene.plane().kubectl_on(&["-n", HOME].into_iter().chain(line.split(' ')).collect::<Vec<_>>(), input)
    };
    kubectl("create role approver --verb=create --resource=approvals.holdfast.dev", "");
    kubectl("create rolebinding approver --role=approver --user=dana", "");
    let may_approve = ["-n", HOME, "auth", "can-i", "create", "approvals.holdfast.dev", "--as=dana"];
    until("the role to count", || {
        scene.plane().kubectl().args(may_approve).output().ok()?.status.success().then_some(())
    });
    kubectl("create --as=dana -f -", &approval("by-dana", &scene.app_uid("web"), &hold).to_string());
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["c03"]);
}

#[test]
fn a_repository_cannot_approve_its_own_hold_by_any_application() {
    let scene = scene();
    scene.add("web", configs(&numbered("c", 4))).add("root", [scene.manifest("web", json!({}))]);
    scene.synced("web", &scene.deploy("root", json!({})));
    let hold = scene.held("web", &scene.remove("web", &numbered("c", 3)).commit());

    let approval = approval("from-git", &scene.app_uid("web"), &hold);
    let in_a_list = json!({"apiVersion": "v1", "kind": "List", "items": [annotated(approval.clone(), "helm.sh/hook", "pre-upgrade")]});
    scene.repo.write("helper/list.yaml", in_a_list.to_string());
    scene.synced("root", &scene.add("root", [scene.manifest("helper", json!({}))]).commit());
    let commit = scene.add("web", [approval.clone()]).add("root", [approval]).commit();
    for app in ["web", "root", "helper"] {
        scene.reaches(app, &commit, "ForbiddenObject");
    }
    assert!(scene.plane().list("Approval", HOME).is_empty());
    assert_eq!(scene.names("ConfigMap").len(), 4);
}

#[test]
fn a_commit_that_loosens_a_childs_guard_is_held_and_so_is_the_deletion_that_it_would_allow() {
    let scene = scene();
    scene.add("web", configs(&numbered("c", 4))).add("root", [scene.manifest("web", json!({}))]);
    scene.synced("web", &scene.deploy("root", json!({})));
    let stricter = scene.manifest("web", json!({"guard": {"maxDeletions": 10}}));
    scene.synced("root", &scene.add("root", [stricter]).commit());

    let looser = scene.manifest("web", json!({"guard": {"maxDeletions": 10, "maxPercent": 100}}));
    let commit = scene.add("root", [looser]).remove("web", &numbered("c", 3)).commit();
    let hold = scene.held("root", &commit);
    assert_eq!(hold["rules"], json!(["GuardLoosened"]));
    assert_says(text(&hold["objects"][0]["message"]), &["maxPercent to 100"]);
    assert_eq!(scene.held("web", &commit)["rules"], json!(["MassDeletion"]));
    assert!(scene.plane().get("Application", HOME, "web").unwrap()["spec"]["guard"]["maxPercent"].is_null());

    scene.approve(&hold);
    scene.synced("root", &commit);
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["c03"]);
}
