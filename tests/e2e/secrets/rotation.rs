use holdfast_test_support::{VaultServer, config_map};
use serde_json::{Value, json};

use super::{await_password, await_refusal, root_store, secret, through};
use crate::scene;

#[test]
fn a_rotated_value_arrives_with_no_commit_and_only_its_object_is_written() {
    let (scene, vault) = (scene(), VaultServer::start());
    root_store(&scene, &vault);
    vault.put("db", json!({"password": "first"}));
    vault.post("old/api", json!({"key": "steady"}));
    scene.repo.write("web/db.yaml", secret("db", "<path:secret/data/db#password>"));
    scene
        .repo
        .write("web/api.yaml", secret("api", "<path:old/api#key>"))
        .write("web/plain.yaml", config_map("plain", "1"));
    let commit = scene.repo.write("web/pinned.yaml", secret("pinned", "<path:secret/data/db#password#1>")).commit();
    scene.declare("web", through("vault", "default"));
    scene.synced("web", &commit);
    [("db", "first"), ("api", "steady"), ("pinned", "first")]
        .iter()
        .for_each(|(name, value)| await_password(&scene, name, value));

    let mark = scene.plane().audit_mark();
    vault.put("db", json!({"password": "second"}));
    await_password(&scene, "db", "second");
    scene.status_where("web", "synced twice", |status| {
        status["history"].as_array().is_some_and(|history| history.len() == 2)
    });
    let writes = scene.plane().requests_since(mark).into_iter().filter(|request| request.writes_managed_object());
    assert_eq!(writes.map(|request| request.name).collect::<Vec<_>>(), ["db"]);
    let runs = |plugin: &str| scene.logged("ran plugin").iter().filter(|line| line["plugin"] == plugin).count();
    assert!(runs("directory") == 1 && runs("vault") > 1, "the stage before vault stays cached");
}

#[test]
fn a_vault_that_is_sealed_slow_or_lacks_the_key_refuses_the_render_and_recovers_unaided() {
    let (scene, vault) = (scene(), VaultServer::start());
    root_store(&scene, &vault);
    vault.put("db", json!({"password": "first"}));
    let commit = scene.repo.write("web/db.yaml", secret("db", "<path:secret/data/db#password>")).commit();
    scene.declare("web", through("vault", "default"));
    scene.synced("web", &commit);
    let mark = scene.plane().audit_mark();

    vault.post("sys/seal", Value::Null);
    await_refusal(&scene, "web", "SecretUnavailable", "secret/data/db: SecretStore default: Vault is sealed");
    vault.unseal();
    scene.synced("web", &commit);

    vault.signal("STOP");
    await_refusal(&scene, "web", "SecretUnavailable", "Vault did not answer within 3s");
    vault.signal("CONT");
    scene.synced("web", &commit);

    vault.put("db", json!({"passwort": "misplaced"}));
    let message = await_refusal(&scene, "web", "PluginError", "web/db.yaml:6");
    assert!(
        ["Secret db", "stringData.password", "secret/data/db#password"].iter().all(|part| message.contains(part)),
        "{message}"
    );
    assert!(!scene.plane().requests_since(mark).iter().any(|request| request.writes_managed_object()));
    vault.put("db", json!({"password": "second"}));
    await_password(&scene, "db", "second");
}

#[test]
fn a_placeholder_that_no_stage_fills_refuses_the_render() {
    let scene = scene();
    let plain = secret("db", "<path:secret/data/db#password>");
    let encoded = secret("db", "PHBhdGg6c2VjcmV0L2RhdGEvZGIjcGFzc3dvcmQ+").replace("stringData", "data");
    scene.declare("web", json!({}));
    for manifest in [plain, encoded] {
        scene.reaches("web", &scene.repo.write("web/db.yaml", manifest).commit(), "UnresolvedSecret");
        await_refusal(
            &scene,
            "web",
            "UnresolvedSecret",
            "web/db.yaml:6: a `<path:…#…>` placeholder is left in a Secret",
        );
    }
    assert_eq!(scene.names("Secret"), [""; 0]);
}
