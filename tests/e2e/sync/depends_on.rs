//! `dependsOn` orders Applications.

use super::*;

fn after(name: &str) -> Value {
    json!({"dependsOn": [{"name": name}]})
}

#[test]
fn an_application_waits_until_its_dependency_is_ready_at_the_same_commit() {
    let scene = scene();
    scene.repo.write("db/all.yaml", deployment("db", "db:1"));
    let commit = scene.push(&[&config_map("a", "1")]);
    scene.declare("web", after("db"));
    assert_eq!(scene.why(&commit, "DependencyNotReady"), "Application db does not exist");
    scene.declare("db", json!({}));
    scene.reaches("db", &commit, "Progressing");
    scene.says("db is not Ready");
    assert_eq!(scene.names("ConfigMap"), [""; 0]);
    scene.make_ready("db");
    scene.synced("web", &commit);

    scene.repo.write("db/all.yaml", deployment("db", "db:2"));
    let commit = scene.push(&[&config_map("a", "2")]);
    scene.reaches("db", &commit, "Progressing");
    scene.reaches("web", &commit, "DependencyNotReady");
    assert_eq!(scene.value("a"), "1");
    scene.make_ready("db");
    scene.synced("web", &commit);
}

#[test]
fn a_cycle_is_named_and_clears_when_it_is_broken() {
    let scene = scene();
    scene.repo.write("db/all.yaml", config_map("db", "1")).write("cache/all.yaml", config_map("cache", "1"));
    let commit = scene.push(&[&config_map("a", "1")]);
    for (name, dependency) in [("web", "db"), ("db", "cache"), ("cache", "web")] {
        scene.declare(name, after(dependency));
    }
    assert_eq!(scene.why(&commit, "InvalidDependency"), "dependsOn forms a cycle: web → db → cache → web");
    let mark = scene.plane().audit_mark();
    scene.declare("cache", json!({}));
    scene.synced("web", &commit);
    assert_eq!(scene.writes(mark), ["patch cache", "patch db", "patch a"]);
}
