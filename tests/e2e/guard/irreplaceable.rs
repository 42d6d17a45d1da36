use serde_json::json;

use super::{manifests::*, steps::*};
use crate::scene;

#[test]
fn removing_or_renaming_an_operators_resource_is_held_naming_the_claims_that_it_owns() {
    let scene = scene();
    scene.plane().put(&crd("storage.example.com", "Warehouse", "Namespaced"));
    let warehouse = |name| object("storage.example.com/v1", "Warehouse", name, json!({}));
    scene.add("db", [warehouse("orders"), warehouse("empty")]).add("db", configs(&["a", "b"])).deploy("db", json!({}));
    // As an operator would: one claim directly, and one through an object in between.
    let (orders, here) = (scene.get("Warehouse", "orders").unwrap(), |object| placed(object, &scene.namespace));
    let between = scene.plane().put(&owned_by(here(config("instance")), &orders));
    scene.plane().put(&owned_by(here(claim("orders-log")), &orders));
    scene.plane().put(&owned_by(here(claim("orders-data")), &between));

    scene.synced("db", &scene.remove("db", &["empty"]).commit());
    let removed = scene.held("db", &scene.remove("db", &["orders"]).commit());
    let commit = scene.add("db", [warehouse("sales")]).commit();
    let renamed = scene.held("db", &commit);
    for hold in [&removed, &renamed] {
        assert_eq!((&hold["rules"], listed(&hold["objects"])), (&json!(["Irreplaceable"]), vec!["orders"]));
        assert_says(text(&hold["objects"][0]["message"]), &["/orders-log", "/orders-data"]);
    }
    assert_eq!(scene.names("Warehouse"), ["orders", "sales"]);
    scene.approve(&renamed);
    scene.synced("db", &commit);
    assert_eq!(scene.names("Warehouse"), ["sales"]);
}

#[test]
fn a_crd_a_namespace_a_volume_and_a_claim_are_each_held_with_what_would_go_along() {
    let scene = scene();
    let (definition, team) = ("sprockets.parts.example.com", format!("{}-team", scene.namespace));
    let volume =
        json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}});
    let volume = object("v1", "PersistentVolume", "disk", json!({"spec": volume}));
    scene.add("infra", [crd("parts.example.com", "Sprocket", "Namespaced"), namespace(&team), volume, claim("data")]);
    scene.add("infra", configs(&numbered("c", 4))).deploy("infra", json!({}));
    for name in ["a", "b", "c"] {
        scene.plane().put(&placed(object("parts.example.com/v1", "Sprocket", name, json!({})), &scene.namespace));
    }
    scene.plane().put(&placed(claim("theirs"), &team));
    let mark = scene.plane().audit_mark();

    let commit = scene.remove("infra", &[definition, &team, "disk", "data"]).commit();
    let hold = scene.held("infra", &commit);
    assert_eq!(hold["rules"], json!(["Irreplaceable"]));
    assert_eq!(listed(&hold["objects"]), [&team, "disk", "data", definition]);
    for (at, loss) in
        ["1 PersistentVolumeClaim", "data would be lost", "data would be lost", "3 Sprocket"].iter().enumerate()
    {
        assert_says(text(&hold["objects"][at]["message"]), &[loss]);
    }
    assert_eq!(scene.deletes_since(mark), [""; 0]);

    let commit = scene.add("infra", [namespace(&team)]).commit();
    scene.approve(&scene.held("infra", &commit));
    for (kind, name) in
        [("PersistentVolume", "disk"), ("PersistentVolumeClaim", "data"), ("CustomResourceDefinition", definition)]
    {
        scene.await_deleted(kind, name);
    }
    assert!(scene.alive("Namespace", &team).is_some());
}

#[test]
fn no_approval_deletes_a_namespace_while_something_in_it_is_rendered() {
    let scene = scene();
    let team = format!("{}-team", scene.namespace);
    scene.add("web", [namespace(&team), placed(config("inside"), &team), config("outside")]).deploy("web", json!({}));
    let commit = scene.remove("web", &[&team]).commit();
    scene.approve(&scene.held("web", &commit));
    assert_says(text(&scene.synced("web", &commit)["kept"][0]["message"]), &["/inside is still rendered"]);
    assert!(scene.alive("Namespace", &team).is_some());
}
