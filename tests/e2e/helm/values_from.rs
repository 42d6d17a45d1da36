//! Values from ConfigMaps, Secrets and SecretStores.

use holdfast_api::HOME;
use holdfast_test_support::VaultServer;
use serde_json::json;

use super::{await_refusal, await_shown, commit_chart, is_seen, scene, showing};
use crate::secrets::root_store;

#[test]
fn they_are_there_before_the_chart_runs_follow_their_source_and_stay_secret() {
    let (scene, vault) = (scene(), VaultServer::start());
    root_store(&scene, &vault);
    vault.put("db", json!({"password": "p@ss word/1,x=y"}));
    let put = |kind, field: &str, text| {
        scene.plane().put(&json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "values", "namespace": HOME}, field: {"values.yaml": text}}));
    };
    put("ConfigMap", "data", "db: {host: from-a-map, user: nobody}\nport: 1");
    put("Secret", "stringData", "\u{feff}db:\r\n  user: quiet-user\r\n");
    let url = showing(
        "url",
        r#"printf "%s:%s@%s:%v" .Values.db.user (urlquery .Values.db.password) .Values.db.host .Values.port"#,
    );
    commit_chart(&scene, "web", &(showing("encoded", "b64enc .Values.db.password") + &url));
    let values_from = json!([
        {"configMapKeyRef": {"name": "values", "key": "values.yaml"}},
        {"secretKeyRef": {"name": "values", "key": "values.yaml"}},
        {"secretKeyRef": {"name": "absent", "key": "values.yaml", "optional": true}},
        {"storeKeyRef": {"store": "default", "path": "secret/data/db", "key": "password"}, "targetPath": "db.password"},
    ]);
    scene.declare("web", json!({"source": {"helm": {"valuesFrom": values_from, "valuesObject": {"port": 5432}}}}));
    await_shown(&scene, "url", "quiet-user:p%40ss+word%2F1%2Cx%3Dy@from-a-map:5432");
    await_shown(&scene, "encoded", "cEBzcyB3b3JkLzEseD15");

    vault.put("db", json!({"password": "rotated-password"}));
    put("ConfigMap", "data", "db: {host: moved}");
    put("Secret", "stringData", "db: {user: other-user}");
    await_shown(&scene, "url", "other-user:rotated-password@moved:5432");

    commit_chart(&scene, "web", &format!("{url}{{{{ fail (toJson .Values.db) }}}}"));
    await_refusal(&scene, "web", "PluginError", &["web/templates/all.yaml:8", "moved", "stand-in"]);
    put("Secret", "stringData", "db: {user: other-user");
    await_refusal(&scene, "web", "SecretUnavailable", &["the key values.yaml of Secret values is not YAML"]);
    scene.plane().delete("Secret", HOME, "values");
    await_refusal(&scene, "web", "SecretUnavailable", &["Secret values, which does not exist"]);
    assert!(["quiet-user", "other-user", "rotated-password", "p%40ss"].iter().all(|value| !is_seen(&scene, value)));
    assert!(is_seen(&scene, "moved"), "what is not secret is found");
}
