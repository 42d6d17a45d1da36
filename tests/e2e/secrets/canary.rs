//! One value goes down the path to success and down every path to failure. It must turn up nowhere but in its objects.

use std::{fs, path::Path};

use holdfast_api::HOME;
use holdfast_test_support::{Collector, VaultServer, condition, config_map, misbehaving, until};
use serde_json::{Value, json};

use super::{
    await_password, await_refusal,
    command_line::{render, with_vault},
    credential,
    evidence::{CANARY, Evidence, PLACEHOLDER},
    other_stores::{age_key, write_encrypted},
    root_store, secret, store, through,
};
use crate::idle_scene;

fn object(kind: &str, rest: &str) -> String {
    format!("apiVersion: v1\nkind: {kind}\nmetadata: {{name: leaky}}\n{rest}\n")
}

#[test]
fn the_canary_is_found_nowhere_and_a_planted_one_is() {
    let (mut scene, vault, mut evidence) = (idle_scene(), VaultServer::start(), Evidence::default());
    scene.controller_args.extend(["--log-level=trace".to_owned(), "--grant=misbehaving=secrets".to_owned()]);
    let collector = Collector::start();
    scene.controller_args.extend(["--listen=127.0.0.1:0".to_owned(), format!("--otlp-endpoint={}", collector.url)]);
    scene.install_plugin("misbehaving", misbehaving());
    scene.start_controller();
    root_store(&scene, &vault);
    vault.put("db", json!({"password": CANARY}));

    scene
        .repo
        .write("web/db.yaml", secret("db", PLACEHOLDER))
        .write("web/url.yaml", config_map("url", &format!("db://me:{PLACEHOLDER}@db")));
    let good = scene.repo.commit();
    let pipeline = json!({"source": {"plugins": [{"name": "directory"}, {"name": "vault"}, {"name": "envsubst"}]}});
    scene.declare("web", pipeline);
    scene.synced("web", &good);
    await_password(&scene, "db", CANARY);
    scene.plane().patch(
        "meddler",
        "ConfigMap",
        &scene.namespace,
        "url",
        &json!({"data": {"key": format!("{CANARY}!")}}),
    );
    scene.event("web", "Healed");
    evidence.collect(&scene);

    let failures = [
        // The API server quotes the value, as it is and transformed.
        ("SyncFailed", object("Service", &format!("spec: {{type: '{PLACEHOLDER}'}}"))),
        ("SyncFailed", object("Service", "spec: {type: '<path:secret/data/db#password | base64encode>'}")),
        ("SyncFailed", object("Service", &format!("spec: {{ports: [{{port: '{PLACEHOLDER}'}}]}}"))),
        (
            "SyncFailed",
            object(
                "Service",
                &format!("spec: {{externalName: '{}', type: ExternalName}}", format!("{PLACEHOLDER}-").repeat(90)),
            ),
        ),
        ("SyncFailed", object("Secret", &format!("data: {{password: '{PLACEHOLDER}'}}"))),
        (
            "SyncFailed",
            object(
                "Secret",
                &format!("type: kubernetes.io/dockerconfigjson\nstringData: {{.dockerconfigjson: '{PLACEHOLDER}'}}"),
            ),
        ),
        // Holdfast's own checks quote it.
        ("MalformedObject", object("ConfigMap", "").replace("leaky", &format!("'a/{PLACEHOLDER}'"))),
        (
            "MalformedObject",
            object("ConfigMap", "")
                .replace("leaky", &format!("a, annotations: {{holdfast.dev/sync-wave: '{PLACEHOLDER}'}}")),
        ),
        // Plugins fail while they hold it.
        ("PluginError", secret("leaky", "<path:secret/data/db#password | jsonParse>")),
        ("PluginError", secret("leaky", "<path:secret/data/db#missing>")),
        ("PluginError", config_map("leaky", &format!("${{UNSET:?{PLACEHOLDER}}}"))),
    ];
    for (reason, manifest) in failures {
        scene.reaches("web", &scene.repo.write("web/leaky.yaml", manifest).commit(), reason);
        evidence.collect(&scene);
        evidence.command(scene.holdfast(&["why", "web"]));
        evidence.command(
            with_vault(
                &mut render(&scene.repo, "--plugin vault --param vault.recurse=true --plugin envsubst", true),
                &vault,
            )
            .output()
            .unwrap(),
        );
    }
    evidence.command(scene.holdfast(&["sync", "web"]));
    scene.repo.remove("web/leaky.yaml").commit();

    let careless = [
        ("leak-error", "PluginError"),
        ("leak-panic", "PluginTrapped"),
        ("leak-file", "HostCallFailed"),
        ("leak-path", "SecretUnavailable"),
        ("leak-name", "MalformedObject"),
        ("leak-object", "SyncFailed"),
    ];
    for (mode, reason) in careless {
        let stage = json!({"name": "misbehaving", "params": {"mode": mode, "path": "secret/data/db"}});
        scene.declare("careless", json!({"source": {"path": "web", "plugins": [stage]}}));
        scene.status_where("careless", reason, |status| condition(status, "Ready")["reason"] == reason);
        evidence.collect(&scene);
    }

    let (identity, recipient) = age_key();
    store(&scene, "keys", json!({"age": {"keys": credential(&scene, "age", &identity)}}));
    write_encrypted(
        &scene.repo,
        "sealed/a.yaml",
        &object("Secret", &format!("data: {{password: {CANARY}}}")),
        &recipient,
    );
    scene.declare("sealed", through("sops", "keys"));
    scene.reaches("sealed", &scene.repo.commit(), "SyncFailed");
    scene.declare("remote", json!({"source": {"repoURL": format!("https://me:{CANARY}@127.0.0.1:1/repo.git")}}));
    let status =
        scene.status_where("remote", "refused", |status| condition(status, "Ready")["reason"] == "SourceUnavailable");
    scene.event("remote", "RenderRefused");
    evidence.0.push(("status".to_owned(), status.to_string().into()));
    // Its spec holds the value, because this test wrote it there.
    scene.plane().delete("Application", HOME, "remote");
    vault.post("sys/seal", Value::Null);
    await_refusal(&scene, "web", "SecretUnavailable", "sealed");

    evidence.collect(&scene);
    evidence.files(&scene.dir().join("cache/renders"));
    evidence.files(&scene.dir().join("cache/sources"));
    evidence.files(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("secrets-cli/renders"));
    evidence.0.push(("log".to_owned(), fs::read(scene.dir().join("controller.log")).unwrap()));
    assert_eq!(evidence.leaks(), [""; 0]);

    // A value that is simply written in git is no secret, so the same search finds it in each kind of place.
    let mut planted = Evidence::default();
    scene.declare("planted", json!({}));
    scene.reaches(
        "planted",
        &scene.repo.write("planted/a.yaml", object("Service", &format!("spec: {{type: {CANARY}}}"))).commit(),
        "SyncFailed",
    );
    scene.event("planted", "SyncFailed");
    planted.collect(&scene);
    planted.0.push(("log".to_owned(), fs::read(scene.dir().join("controller.log")).unwrap()));
    assert_eq!(planted.leaks(), ["Application", "Event", "inventory", "log"]);
    planted.files(&scene.dir().join("cache/renders"));
    assert_eq!(planted.leaks().len(), 5);

    // These two carry no free text, so not even the planted one.
    until("the last pass to be exported", || collector.has("planted").then_some(()));
    let metrics = scene.controller.as_ref().unwrap().metrics();
    assert!(metrics.contains("PluginTrapped") && collector.has("PluginTrapped"));
    let exported = Evidence(vec![("metrics".to_owned(), metrics.into()), ("traces".to_owned(), collector.bytes())]);
    assert_eq!(exported.leaks(), [""; 0]);
}
