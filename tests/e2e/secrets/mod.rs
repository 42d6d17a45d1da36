//! Secrets reach the cluster and nowhere else.

mod canary;
mod command_line;
pub mod evidence;
mod logins;
mod other_stores;
mod rotation;

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_api::HOME;
use holdfast_test_support::{Scene, VaultServer, condition, until};
use serde_json::{Value, json};

fn secret(name: &str, placeholder: &str) -> String {
    format!("apiVersion: v1\nkind: Secret\nmetadata:\n  name: {name}\nstringData:\n  password: {placeholder}\n")
}

/// A Secret in the controller's namespace, and a reference to it.
fn credential(scene: &Scene, name: &str, value: &str) -> Value {
    let metadata = json!({"name": name, "namespace": HOME});
    scene.plane().put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"key": BASE64_STANDARD.encode(value)}}));
    json!({"name": name, "key": "key"})
}

fn store(scene: &Scene, name: &str, spec: Value) {
    let metadata = json!({"name": name, "namespace": HOME});
    scene.plane().put(
        &json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "SecretStore", "metadata": metadata, "spec": spec}),
    );
}

/// The store `default`, logged in as root and read every second.
pub fn root_store(scene: &Scene, vault: &VaultServer) {
    let mut spec = json!({"vault": vault.store(json!({"token": credential(scene, "root", VaultServer::ROOT_TOKEN)})), "refreshInterval": "1s"});
    spec["vault"]["timeout"] = "3s".into();
    store(scene, "default", spec);
}

fn through(plugin: &str, store: &str) -> Value {
    json!({"source": {"plugins": [{"name": "directory"}, {"name": plugin, "params": {"store": store}}]}})
}

#[track_caller]
fn await_password(scene: &Scene, name: &str, expected: &str) {
    let encoded = BASE64_STANDARD.encode(expected);
    until(&format!("Secret {name} to hold its value"), || {
        scene.get("Secret", name).filter(|it| it["data"]["password"] == encoded)
    });
}

/// Waits for a refusal that says this, and returns all that it says.
#[track_caller]
fn await_refusal(scene: &Scene, app: &str, reason: &str, text: &str) -> String {
    let message = |status: &Value| condition(status, "Rendered")["message"].as_str().unwrap_or_default().to_owned();
    let what = format!("refused with {reason}: {text}");
    message(&scene.status_where(app, &what, |status| {
        condition(status, "Rendered")["reason"] == reason && message(status).contains(text)
    }))
}
