//! Against a real cluster.

use std::process::Command;

use holdfast_test_support::{Scene, VaultServer, config_map};
use serde_json::json;

use super::{CLAIM, assert_says, changes, command, outcome, secret};
use crate::{idle_scene, scene};

fn diff(scene: &Scene, args: &str) -> Command {
    let mut command = command(scene.repo.path(), args);
    command.env("KUBECONFIG", scene.plane().dir().join("controller.kubeconfig"));
    command
}

fn deployment(image: &str, selector: &str) -> String {
    let labels = json!({"app": selector});
    let container = json!({"name": "main", "image": image, "resources": {"requests": {"cpu": "1000m"}}});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}).to_string()
}

#[test]
fn it_foretells_a_sync_and_its_hold_and_writes_nothing() {
    let mut scene = scene();
    scene.repo.write("web/web.yaml", deployment("web:1", "web")).write("web/claim.yaml", CLAIM);
    let commit =
        scene.repo.write("web/a.yaml", config_map("a", "1")).write("web/s.yaml", secret("s", "hunter-2")).commit();
    scene.declare("web", json!({}));
    scene.synced("web", &commit);
    scene.controller = None;
    let mark = scene.plane().audit_mark();
    assert_says(&outcome(&mut diff(&scene, "web")), 0, &["No differences in 1 Application"], &[]);

    scene.plane().patch("kubectl-edit", "ConfigMap", &scene.namespace, "a", &json!({"data": {"extra": "by hand"}}));
    assert_says(&outcome(&mut diff(&scene, "--all")), 1, &["-  extra: by hand"], &[]);

    scene.repo.write("web/web.yaml", deployment("web:2", "web")).write("web/s.yaml", secret("s", "hunter-3"));
    scene.repo.write("web/b.yaml", config_map("b", "1")).remove("web/claim.yaml");
    let expected = ["web change a", "web change s", "web change web", "web create b", "web delete data held"];
    assert_eq!(changes(&mut diff(&scene, "web --root .")), (4, expected.map(String::from).into()));
    let says =
        ["-      - image: web:1", "*** (after)", "its data would be lost"].map(|it| it.trim_start_matches(['-', ' ']));
    assert_says(
        &outcome(&mut diff(&scene, "web --root .")),
        4,
        &says,
        &["hunter", "aHVudGVy", "managedFields", "nonce"],
    );
    scene.repo.write("web/web.yaml", deployment("web:2", "other"));
    assert_says(&outcome(&mut diff(&scene, "web --root .")), 4, &["needs re-creation", "image: web:2"], &[]);

    let requests = scene.plane().requests_since(mark);
    assert!(requests.iter().any(|request| request.uri.contains("dryRun")));
    assert!(requests.iter().all(|it| matches!(&*it.verb, "get" | "list" | "watch") || it.uri.contains("dryRun")));
    let commit = scene.repo.write("web/web.yaml", deployment("web:2", "web")).commit();
    scene.start_controller();
    assert_eq!(scene.held("web", &commit)["rules"], json!(["Irreplaceable"]));
}

#[test]
fn before_a_takeover_it_shows_what_would_be_removed_and_no_defaults() {
    let scene = idle_scene();
    let applied = deployment("web:1", "web");
    scene.kubectl(&["apply", "-f", "-"], &applied.replace(r#""name":"main""#, r#""name":"main","workingDir":"/old""#));
    scene.repo.write("web/web.yaml", &applied).write("app.yaml", scene.manifest("web", json!({})).to_string());
    let shown = outcome(&mut diff(&scene, "-f app.yaml"));
    assert_says(&shown, 1, &["workingDir: /old"], &["last-applied"]);
    assert_eq!(
        shown.1.lines().filter(|line| line.trim_start().starts_with(['-', '+']) && !line.starts_with("     ")).count(),
        1
    );
    scene.kubectl(&["apply", "-f", "-"], &applied);
    assert_says(&outcome(&mut diff(&scene, "-f app.yaml")), 0, &[], &[]);
}

#[test]
fn no_value_from_vault_is_shown_with_or_without_a_token() {
    let (scene, vault) = (scene(), VaultServer::start());
    crate::secrets::root_store(&scene, &vault);
    vault.put("db", json!({"old": "first-canary", "new": "second-canary"}));
    let files = |key: &str, image: &str| {
        let placeholder = format!("<path:secret/data/db#{key}>");
        scene.repo.write("web/c.yaml", config_map("c", &format!("url={placeholder}")) + &format!("  image: {image}\n"));
        scene.repo.write("web/s.yaml", secret("s", &placeholder));
    };
    files("old", "web-1");
    let commit = scene.repo.commit();
    scene.declare("web", json!({"source": {"plugins": [{"name": "vault"}]}}));
    scene.synced("web", &commit);
    let with_token = || {
        let mut command = diff(&scene, "web --root .");
        command.env("VAULT_ADDR", &vault.address).env("VAULT_TOKEN", VaultServer::ROOT_TOKEN);
        outcome(command.env("VAULT_CACERT", vault.ca_file()))
    };
    let without = || outcome(&mut diff(&scene, "web --root ."));
    assert_says(&with_token(), 0, &[], &["not compared"]);
    assert_says(&without(), 0, &["Secret values are not compared"], &[]);

    let hidden = ["canary", "Zmlyc3Q", "c2Vjb25k"];
    files("new", "web-2");
    assert_says(&with_token(), 1, &["-  image: web-1", "+  image: web-2", "*** (before)", "Secret scene"], &hidden);
    assert_says(&without(), 1, &["-  image: web-1", "+  image: web-2"], &hidden);
    // The live value is a secret although nothing in git says so any more.
    scene.repo.write("web/c.yaml", config_map("c", "plain")).remove("web/s.yaml");
    assert_says(&without(), 1, &["+  key: plain", "-  image: web-1"], &hidden);
    scene.declare("web", json!({"suspend": true}));
    assert_says(&without(), 1, &["+  key: plain", "-  image: web-1"], &hidden);
}

#[test]
fn a_generated_value_is_not_shown_once_the_chart_drops_it() {
    let scene = scene();
    scene.repo.write("web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    let commit = scene.repo.write("web/templates/c.yaml", config_map("c", "{{ randAlpha 24 }}")).commit();
    scene.declare("web", json!({}));
    scene.synced("web", &commit);
    let generated = scene.get("ConfigMap", "c").unwrap()["data"]["key"].as_str().unwrap().to_owned();
    assert_says(&outcome(&mut diff(&scene, "web")), 0, &[], &["not compared"]);
    scene.repo.write("web/templates/c.yaml", config_map("c", "plain"));
    assert_says(&outcome(&mut diff(&scene, "web --root .")), 1, &["+  key: plain", "*** (before)"], &[&generated]);
}
