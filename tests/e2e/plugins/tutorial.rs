//! Runs the tutorial's own commands, and looks for the output that it shows.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use holdfast_api::HOME;
use holdfast_test_support::stdout_of;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::workshop::{copy_folder, digest, exits, kept, plugin_reaches, shell};
use crate::{
    render::project::assert_mentions,
    scene,
    servers::{http::PASSWORD, registry::Registry},
};

const TUTORIAL: &str = include_str!("../../../docs/plugin-tutorial.md");

/// The project `mirror`, as the first part leaves it. It is made and built outside our checkout, once.
pub static PROJECT: LazyLock<PathBuf> = LazyLock::new(|| {
    let dir = TempDir::new().unwrap();
    follow(parts().0, dir.path(), &[]);
    copy_folder(&dir.path().join("mirror"), &kept("mirror"));
    kept("mirror")
});

/// What needs no cluster, and the rest.
fn parts() -> (&'static str, &'static str) {
    TUTORIAL.split_once("## Run it in a cluster").unwrap()
}

/// Returns what the commands printed.
fn follow(part: &str, dir: &Path, variables: &[(&str, &str)]) -> String {
    let blocks = |fence| part.split(fence).skip(1).map(|rest| rest.split_once("```").unwrap().0).collect::<Vec<_>>();
    let printed = stdout_of(shell(dir, &blocks("```sh\n").concat()).envs(variables.iter().copied()));
    assert_mentions(&printed, &blocks("```text\n"));
    printed
}

#[test]
fn a_new_project_builds_and_passes_its_tests_with_nothing_from_our_checkout() {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().display();
    exits(1, &PROJECT, &format!("grep -rlF '{checkout}/' ."));
    let source = fs::read_to_string(PROJECT.join("src/lib.rs")).unwrap();
    assert!(source.split("\n#[cfg(test)]").next().unwrap().lines().count() <= 30);
    assert!(fs::read(PROJECT.join("mirror.wasm")).unwrap().starts_with(b"\0asm\x0d\0\x01\0"), "a component");
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn a_plugin_goes_from_new_through_a_registry_into_the_cluster_and_is_upgraded() {
    let first = fs::read(PROJECT.join("mirror.wasm")).unwrap();
    let scene = scene();
    let (project, registry) = (scene.dir().join("mirror"), Registry::with_passwords());
    copy_folder(&PROJECT, &project);
    scene
        .repo
        .write("web/web.yaml", fs::read(project.join("fixtures/mirrors-images/files/web.yaml")).unwrap())
        .commit();
    let (host, logins) = (&registry.host, scene.dir().display().to_string());
    let logged_in = |script: String| exits(0, &project, &format!("export DOCKER_CONFIG='{logins}'; {script}"));
    // With an entry there, oras does not look for the machine's keychain.
    fs::write(scene.dir().join("config.json"), r#"{"auths": {"unused.test": {}}}"#).unwrap();
    logged_in(format!("oras login --plain-http --username deploy --password '{PASSWORD}' {host}"));
    scene.plane().put(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "registry", "namespace": HOME, "labels": {"holdfast.dev/secret-type": "repo-creds"}},
        "stringData": {"url": format!("oci://{host}"), "username": "deploy", "password": PASSWORD},
    }));
    let (repo, kubeconfig) = (scene.repo.url(), scene.plane().kubeconfig().display().to_string());
    let variables = [
        ("REGISTRY", &*registry.host),
        ("REPO", &repo),
        ("NAMESPACE", &scene.namespace),
        ("KUBECONFIG", &kubeconfig),
        ("DOCKER_CONFIG", &logins),
    ];
    follow(parts().1, &project, &variables);

    let status = plugin_reaches(&scene, "mirror", "Loaded");
    let second = fs::read(project.join("mirror.wasm")).unwrap();
    assert_eq!((&status["version"], &status["digest"]), (&json!("0.2.0"), &json!(digest(&second))));
    let pod = scene.get("Deployment", "web").unwrap()["spec"]["template"]["spec"].take();
    assert_eq!(pod["containers"][0]["image"], "mirror.example.com/cache/nginx");

    let reference = format!("{}/plugins/mirror:0.1.0", registry.host);
    let shown = logged_in(format!("holdfast plugin inspect {reference}"));
    assert_mentions(&shown, &["mirror 0.1.0", &digest(&first)]);
    let manifest = logged_in(format!("oras manifest fetch --plain-http {reference}"));
    let layer = serde_json::from_str::<Value>(&manifest).unwrap()["layers"][0].take();
    assert_eq!((&layer["mediaType"], &layer["digest"]), (&json!("application/wasm"), &json!(digest(&first))));
}
