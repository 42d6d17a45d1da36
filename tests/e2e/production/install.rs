use std::process::Command;

use holdfast_api::HOME;
use holdfast_manifest::yaml;
use holdfast_test_support::{ControlPlane, stdout_of, until};
use serde_json::{Value, json};

use super::{BINARY, DEPLOY, assert_refused, holdfast};

const IMAGE: &str = "/spec/template/spec/containers/0/image";

fn objects(command: &mut Command) -> Vec<Value> {
    let mut objects: Vec<_> = yaml::parse("output", &stdout_of(command)).unwrap().iter().map(|it| json!(it)).collect();
    objects.sort_by_key(|object| format!("{} {}", object["kind"], object["metadata"]["name"]));
    objects
}

fn dry_run(args: &[&str]) -> Vec<Value> {
    objects(Command::new(BINARY).args(["install", "--dry-run"]).args(args).env("KUBECONFIG", "/nowhere"))
}

fn images(objects: &[Value]) -> Vec<&str> {
    objects.iter().filter_map(|object| object.pointer(IMAGE)?.as_str()).collect()
}

#[test]
fn the_command_and_the_kustomization_give_the_same_objects() {
    let printed = dry_run(&[]);
    assert_eq!(printed, objects(Command::new("kubectl").args(["kustomize", DEPLOY])));
    assert_eq!(images(&printed), [concat!("localhost/holdfast:", env!("CARGO_PKG_VERSION"))]);
    assert_eq!(images(&dry_run(&["--image=registry.example.com/hf:1"])), ["registry.example.com/hf:1"]);
}

#[test]
fn an_empty_cluster_gets_restricted_pods_and_an_upgrade_undoes_nothing_unasked() {
    let plane = ControlPlane::without_holdfast();
    let install = |args: &[&str]| holdfast(&plane, &[&["install"], args].concat());
    let deployment = || plane.get("Deployment", HOME, "holdfast").unwrap();

    let said = stdout_of(&mut install(&["--image=registry.example.com/holdfast:1"]));
    assert!(said.contains("kubectl rollout status deployment/holdfast"), "{said}");
    plane.kubectl_on(&["get", "--raw", "/apis/holdfast.dev/v1alpha1/secretstores"], "");
    until("both pods to be admitted", || (plane.list("Pod", HOME).len() == 2).then_some(()));
    let unrestricted =
        ["run", "plain", "-n", HOME, "--image=plain", r#"--overrides={"spec": {"serviceAccountName": "holdfast"}}"#];
    assert_refused(&plane.kubectl().args(unrestricted).output().unwrap(), "violates PodSecurity \"restricted");

    stdout_of(&mut install(&["--image=registry.example.com/holdfast:1"]));
    assert_eq!(deployment()["metadata"]["generation"], 1);
    assert_refused(&install(&[]).output().unwrap(), "the installed image is registry.example.com/holdfast:1");

    plane.patch("someone", "Deployment", HOME, "holdfast", &json!({"spec": {"replicas": 3}}));
    let upgrade = "--image=registry.example.com/holdfast:2";
    assert_refused(&install(&[upgrade]).output().unwrap(), ".spec.replicas");
    assert_eq!(images(&[deployment()]), ["registry.example.com/holdfast:1"]);
    stdout_of(&mut install(&[upgrade, "--force-conflicts"]));
    assert_eq!(images(&[deployment()]), ["registry.example.com/holdfast:2"]);
}
