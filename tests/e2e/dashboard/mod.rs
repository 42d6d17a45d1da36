//! `holdfast ui`. What is under `browser` runs in Chromium.

mod access;
mod browser;

use std::{fs, path::PathBuf};

use holdfast_api::HOME;
use holdfast_test_support::{Dashboard, Scene, until};

const ROLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/user-roles.yaml");

fn dashboard(scene: &Scene, kubeconfig: PathBuf, args: &[&str]) -> Dashboard {
    Dashboard::start(env!("CARGO_BIN_EXE_holdfast").as_ref(), &kubeconfig, &scene.dir().join("cache"), args)
}

/// The kubeconfig of the user named after the scene, who has no rights until [`grant`] gives some.
fn user_kubeconfig(scene: &Scene) -> PathBuf {
    let admin = fs::read_to_string(scene.plane().kubeconfig()).unwrap();
    let file = scene.dir().join("user.kubeconfig");
    fs::write(&file, admin.replace("user: {", &format!("user: {{as: {}, ", scene.namespace))).unwrap();
    file
}

/// Binds one of Holdfast's roles in its own namespace alone, and waits until the user may do `what`.
fn grant(scene: &Scene, role: &str, what: &str) {
    let (plane, user) = (scene.plane(), &scene.namespace);
    plane.kubectl_on(&["apply", "-f", ROLES], "");
    let binding = format!("-n {HOME} create rolebinding {user}-{role} --clusterrole={role} --user={user}");
    plane.kubectl_on(&binding.split(' ').collect::<Vec<_>>(), "");
    let question = format!("-n {HOME} --as={user} auth can-i {what}");
    until("the role to count", || {
        plane.kubectl().args(question.split(' ')).output().ok()?.status.success().then_some(())
    });
}
