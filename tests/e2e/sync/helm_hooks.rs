//! Helm's install hooks run on a first install, and its upgrade hooks at all other times.

use super::*;

fn hooks() -> String {
    let names = ["pre-install", "post-install", "pre-upgrade", "post-upgrade", "test", "pre-rollback"];
    names.map(|name| annotated(&config_map(name, "1"), &[("helm.sh/hook", name)])).join("---\n")
}

#[test]
fn a_first_install_skips_the_upgrade_hooks_although_its_namespace_exists() {
    let scene = scene();
    let namespace = object("v1", "Namespace", &scene.namespace, "");
    let early = [
        ("helm.sh/hook", "pre-install"),
        ("helm.sh/hook-weight", "-5"),
        ("helm.sh/hook-delete-policy", "hook-succeeded"),
    ];
    let fixed = [namespace, annotated(&config_map("weighted", "1"), &early), hooks()].join("---\n");
    let mark = scene.plane().audit_mark();
    scene.deploy(&[&fixed, &config_map("a", "1")], json!({}));
    let writes = |mark| scene.writes(mark).into_iter().filter(|write| !write.contains("scene")).collect::<Vec<_>>();
    assert_eq!(
        writes(mark),
        ["patch weighted", "patch pre-install", "patch a", "patch post-install", "delete weighted"]
    );

    let mark = scene.plane().audit_mark();
    scene.update(&[&fixed, &config_map("a", "2")]);
    assert_eq!(writes(mark), ["patch pre-upgrade", "patch a", "patch post-upgrade"]);
}

#[test]
fn adopting_a_live_release_skips_the_install_hooks() {
    let scene = scene();
    scene.kubectl(&["create", "--field-manager=helm", "-f", "-"], &config_map("a", "1"));
    scene.deploy(&[&hooks(), &config_map("a", "1")], json!({}));
    assert_eq!(scene.names("ConfigMap"), ["a", "post-upgrade", "pre-upgrade"]);
}

#[test]
fn an_install_that_needed_a_fix_is_still_an_install() {
    let scene = scene();
    let commit = scene.push(&[&hooks(), &deployment("api", "api:typo")]);
    scene.declare("web", json!({}));
    scene.reaches("web", &commit, "Syncing");
    let commit = scene.push(&[&hooks(), &deployment("api", "api:1")]);
    scene.reaches("web", &commit, "Syncing");
    scene.make_ready("api");
    scene.synced("web", &commit);
    assert_eq!(scene.names("ConfigMap"), ["post-install", "pre-install"]);
}
