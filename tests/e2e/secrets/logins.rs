use std::fs;

use holdfast_api::HOME;
use holdfast_test_support::{Scene, VaultServer, until};
use serde_json::{Value, json};

use super::{await_password, await_refusal, credential, secret, store, through};
use crate::scene;

/// A team has a policy, a secret, a folder, an Application and a store, all of its name.
fn team(scene: &Scene, vault: &VaultServer, name: &str, auth: Value) {
    vault.policy(name);
    vault.put(&format!("{name}/db"), json!({"password": format!("{name}'s own")}));
    let placeholder = format!("<path:secret/data/{name}/db#password>");
    scene
        .repo
        .write(&format!("{name}/db.yaml"), secret(name, &placeholder) + &format!("  again: {placeholder}\n"))
        .commit();
    store(scene, name, json!({"vault": vault.store(auth), "refreshInterval": "1h"}));
    scene.declare(name, through("vault", name));
}

fn app_role(scene: &Scene, vault: &VaultServer, name: &str, seconds: [u32; 2]) -> Value {
    let role = format!("auth/roles/role/{name}");
    vault.post(&role, json!({"token_policies": [name], "token_ttl": seconds[0], "token_max_ttl": seconds[1]}));
    vault.post(&format!("{role}/role-id"), json!({"role_id": name}));
    let secret_id = vault.post(&format!("{role}/secret-id"), json!({}))["data"]["secret_id"].take();
    json!({"appRole": {"mount": "roles", "roleID": name, "secretID": credential(scene, name, &format!("{}\n", secret_id.as_str().unwrap()))}})
}

#[test]
fn each_store_reads_as_its_own_identity_and_each_path_once() {
    let (scene, vault) = (scene(), VaultServer::start());
    vault.post("sys/auth/roles", json!({"type": "approle"}));
    vault.post("sys/auth/userpass", json!({"type": "userpass"}));
    vault.post("auth/userpass/users/green", json!({"password": "green's login", "token_policies": ["green"]}));
    let logins = [
        ("blue", app_role(&scene, &vault, "blue", [3600; 2])),
        ("red", app_role(&scene, &vault, "red", [3600; 2])),
        ("green", json!({"userpass": {"username": "green", "password": credential(&scene, "green", "green's login")}})),
    ];
    logins.iter().for_each(|(name, auth)| team(&scene, &vault, name, auth.clone()));
    let commit = scene.repo.commit();
    for (name, _) in &logins {
        scene.synced(name, &commit);
        await_password(&scene, name, &format!("{name}'s own"));
    }

    vault.start_auditing();
    let requests_after = |commit: String| {
        logins.iter().for_each(|(name, _)| drop(scene.synced(name, &commit)));
        let mut requests = vault.requests();
        requests.retain(|(path, _)| !path.starts_with("sys/audit"));
        requests.sort();
        requests
    };
    assert_eq!(requests_after(scene.repo.write("README.md", "No Application reads this.").commit()), []);

    // One commit has all three render at once, with the tokens that they already have.
    for (name, _) in &logins {
        scene.repo.write(&format!("{name}/empty.yaml"), "# Nothing yet.\n");
    }
    let own = |name: &str| {
        let mut policies = ["default", name];
        policies.sort_unstable();
        (format!("secret/data/{name}/db"), json!(policies).to_string())
    };
    assert_eq!(requests_after(scene.repo.commit()), ["blue", "green", "red"].map(own));

    scene.repo.write("red/db.yaml", secret("red", "<path:secret/data/blue/db#password>")).commit();
    await_refusal(&scene, "red", "SecretUnavailable", "secret/data/blue/db: SecretStore red: Vault denied permission");
    await_password(&scene, "red", "red's own");
    scene.repo.write("red/db.yaml", secret("red", "<path:auth/token/lookup-self#id>")).commit();
    await_refusal(&scene, "red", "SecretUnavailable", "one of Vault's own");

    credential(&scene, "green", "a wrong password");
    await_refusal(&scene, "green", "SecretUnavailable", "Vault refused the login");
    credential(&scene, "green", "green's login");
    scene.status_where("green", "Synced again", |status| status["sync"]["status"] == "Synced");
    store(&scene, "blue", json!({"vault": vault.store(logins[0].1.clone()), "paths": ["secret/data/*/cache"]}));
    await_refusal(&scene, "blue", "SecretUnavailable", "the path is not among its `paths`");
}

#[test]
fn a_token_is_renewed_between_reads_and_replaced_at_its_maximum_age() {
    let (scene, vault) = (scene(), VaultServer::start());
    vault.post("sys/auth/roles", json!({"type": "approle"}));
    let auth = app_role(&scene, &vault, "blue", [6, 11]);
    vault.start_auditing();
    team(&scene, &vault, "blue", auth);
    await_password(&scene, "blue", "blue's own");
    until("a renewal and a second login", || {
        let count = |wanted: &str| vault.requests().iter().filter(|(path, _)| path == wanted).count();
        (count("auth/token/renew-self") > 0 && count("auth/roles/login") > 1).then_some(())
    });
    vault.put("blue/db", json!({"password": "rotated"}));
    assert!(scene.holdfast(&["refresh", "blue"]).status.success());
    await_password(&scene, "blue", "rotated");
}

#[test]
fn kubernetes_login_needs_an_account_that_opted_in_and_an_audience_of_its_own() {
    let (scene, vault) = (scene(), VaultServer::start());
    scene.kubectl(&["create", "serviceaccount", "reviewer"], "");
    let reviewer = format!("--serviceaccount={}:reviewer", scene.namespace);
    scene.kubectl(
        &["create", "clusterrolebinding", &scene.namespace, "--clusterrole=system:auth-delegator", &reviewer],
        "",
    );
    vault.post("sys/auth/kubernetes", json!({"type": "kubernetes"}));
    let (ca, jwt) = (
        fs::read_to_string(scene.plane().dir().join("ca.crt")).unwrap(),
        scene.kubectl(&["create", "token", "reviewer"], ""),
    );
    vault.post(
        "auth/kubernetes/config",
        json!({"kubernetes_host": scene.plane().server, "kubernetes_ca_cert": ca, "token_reviewer_jwt": jwt.trim()}),
    );
    let role = json!({"bound_service_account_names": "blue", "bound_service_account_namespaces": HOME, "audience": "vault", "token_policies": "blue"});
    vault.post("auth/kubernetes/role/blue", role);
    let account = |opt_in: &str| {
        let metadata = json!({"name": "blue", "namespace": HOME, "annotations": {"holdfast.dev/vault-login": opt_in}});
        scene.plane().put(&json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
    };

    account("false");
    let auth = |audience: &str| json!({"kubernetes": {"role": "blue", "serviceAccount": "blue", "audience": audience}});
    team(&scene, &vault, "blue", auth("https://kubernetes.default.svc"));
    await_refusal(&scene, "blue", "SecretUnavailable", "it lacks the annotation holdfast.dev/vault-login");
    account("true");
    await_refusal(&scene, "blue", "SecretUnavailable", "the API server accepts the audience");
    store(&scene, "blue", json!({"vault": vault.store(auth("vault"))}));
    await_password(&scene, "blue", "blue's own");
}
