use std::{fs, process::Command};

use holdfast_test_support::{Repo, stdout_of};
use serde_json::json;

use super::{await_password, await_refusal, credential, secret, store, through};
use crate::scene;

#[test]
fn a_kubernetes_store_gives_the_secrets_that_it_lists_and_no_credential() {
    let scene = scene();
    credential(&scene, "shared", "first");
    credential(&scene, "private", "not for this store");
    store(&scene, "other", json!({"age": {"keys": credential(&scene, "age-keys", "nor this")}}));
    store(&scene, "local", json!({"kubernetes": {}, "paths": ["shared", "age-keys", "holdfast-hash-key"]}));
    let ask_for = |path: &str| scene.repo.write("web/db.yaml", secret("db", &format!("<path:{path}#key>"))).commit();
    ask_for("shared");
    scene.declare("web", through("vault", "local"));
    await_password(&scene, "db", "first");
    credential(&scene, "shared", "second");
    await_password(&scene, "db", "second");

    ask_for("private");
    await_refusal(&scene, "web", "SecretUnavailable", "not among its `paths`");
    ask_for("age-keys");
    await_refusal(&scene, "web", "SecretUnavailable", "which no plugin may read");
    ask_for("holdfast-hash-key");
    await_refusal(&scene, "web", "PluginError", "holdfast-hash-key");

    // A store of that name in another namespace is not this Application's.
    let metadata = json!({"name": "theirs", "namespace": scene.namespace});
    let spec = json!({"kubernetes": {}, "paths": ["*"]});
    scene.plane().put(
        &json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "SecretStore", "metadata": metadata, "spec": spec}),
    );
    scene.declare("web", through("vault", "theirs"));
    await_refusal(&scene, "web", "SecretUnavailable", "holdfast-system has no SecretStore");
    await_password(&scene, "db", "second");
}

/// Returns the identity file's text and its recipient.
pub fn age_key() -> (String, String) {
    let identity = stdout_of(&mut Command::new("age-keygen"));
    let recipient = identity.split("public key: ").nth(1).unwrap().lines().next().unwrap().to_owned();
    (identity, recipient)
}

pub fn write_encrypted(repo: &Repo, path: &str, content: &str, recipient: &str) {
    let mut sops = Command::new("sops");
    sops.args(["encrypt", "--in-place", "--age", recipient]);
    if path.ends_with(".yaml") {
        sops.args(["--encrypted-regex", "^(data|stringData)$"]);
    }
    stdout_of(sops.arg(repo.write(path, content).path().join(path)));
}

#[test]
fn sops_files_are_decrypted_after_kustomize_and_never_applied_as_ciphertext() {
    let (scene, (identity, recipient)) = (scene(), age_key());
    store(&scene, "keys", json!({"age": {"keys": credential(&scene, "age", &identity)}}));
    write_encrypted(&scene.repo, "web/db.yaml", &secret("db", "from a resource"), &recipient);
    write_encrypted(&scene.repo, "web/api.env", "password=from an env file\n", &recipient);
    let kustomization = "namePrefix: prod-\nresources: [db.yaml]\n\
                         secretGenerator: [{name: api, envs: [api.env], options: {disableNameSuffixHash: true}}]\n";
    scene.repo.write("web/kustomization.yaml", kustomization).commit();
    scene.declare("web", json!({}));
    await_refusal(&scene, "web", "UnresolvedSecret", "a value is still encrypted");

    scene.declare(
        "web",
        json!({"source": {"plugins": [{"name": "kustomize"}, {"name": "sops", "params": {"store": "keys"}}]}}),
    );
    await_password(&scene, "prod-db", "from a resource");
    await_password(&scene, "prod-api", "from an env file");
    assert_eq!(scene.get("Secret", "prod-api").unwrap()["data"].as_object().unwrap().len(), 1);

    let encrypted = fs::read_to_string(scene.repo.path().join("web/db.yaml")).unwrap();
    scene.repo.write("web/db.yaml", encrypted.replace("name: db", "name: stolen")).commit();
    await_refusal(&scene, "web", "PluginError", "MAC");
    write_encrypted(&scene.repo, "web/db.yaml", &secret("db", "for another key"), &age_key().1);
    scene.repo.commit();
    await_refusal(&scene, "web", "PluginError", "key");
    assert_eq!(scene.names("Secret"), ["prod-api", "prod-db"]);
    await_password(&scene, "prod-db", "from a resource");
}
