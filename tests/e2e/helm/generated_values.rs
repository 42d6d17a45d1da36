//! Random values, certificates and the time are the same on every render, until the user renews them.

use std::fs;

use holdfast_api::HOME;
use holdfast_test_support::{Scene, condition, until};
use serde_json::{Value, json};

use super::{await_refusal, chart_yaml, commit_chart, decoded, is_seen, scene, showing};

const SECRET: &str = r#"apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ randAlphaNum 24 | b64enc }}
"#;

const WORKLOAD: &str = r#"apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 0
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {app: web}
      annotations:
        checksum: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      containers: [{name: web, image: web}]
"#;

fn commit_shop(scene: &Scene, more: &str) -> String {
    scene.repo.write("shop/templates/secret.yaml", SECRET);
    commit_chart(scene, "shop", &format!("{more}{WORKLOAD}"))
}

fn password(scene: &Scene, name: &str) -> String {
    decoded(&scene.get("Secret", name).unwrap()["data"]["password"])
}

fn generation(scene: &Scene) -> Value {
    scene.get("Deployment", "shop").unwrap()["metadata"]["generation"].take()
}

#[test]
fn they_outlast_the_cache_the_controller_edits_and_the_application_until_they_are_renewed() {
    let mut scene = scene();
    let others = [showing("made", "now | unixEpoch"), showing("authority", r#"(genCA "shop" 365).Cert"#)].concat();
    let commit = commit_shop(&scene, &others);
    scene.declare("shop", json!({}));
    scene.synced("shop", &commit);
    let values =
        |scene: &Scene| [password(scene, "shop").into(), scene.get("ConfigMap", "authority").unwrap()["data"].take()];
    let (first, rollouts) = (values(&scene), generation(&scene));

    // A commit elsewhere runs nothing, although the render is not on disk.
    until("the renders to settle", || {
        let runs = scene.logged("ran plugin").len();
        scene.synced("shop", &scene.repo.write("README", runs.to_string()).commit());
        (scene.logged("ran plugin").len() == runs).then_some(())
    });
    assert!(!is_seen(&scene, &password(&scene, "shop")));

    let mark = scene.plane().audit_mark();
    scene.controller = None;
    fs::remove_dir_all(scene.dir().join("cache/renders")).unwrap();
    scene.start_controller();
    scene.synced("shop", &scene.repo.commit());
    assert!(!scene.plane().requests_since(mark).iter().any(|request| request.writes_managed_object()));

    commit_shop(&scene, &[&showing("earlier", "randAlphaNum 24"), &*others].concat());
    scene.synced("shop", &scene.repo.write("shop/Chart.yaml", chart_yaml("shop", "2.0.0")).commit());
    assert_eq!((values(&scene), generation(&scene)), (first.clone(), rollouts.clone()));

    // With the Secret gone too, only the seed can bring the password back.
    scene.plane().delete("Application", HOME, "shop");
    scene.plane().delete("Secret", &scene.namespace, "shop");
    scene.declare("shop", json!({}));
    scene.synced("shop", &scene.repo.commit());
    assert_eq!(values(&scene), first);

    assert!(scene.holdfast(&["renew", "shop"]).status.success());
    let renewed = values(&scene);
    assert!(renewed[0] != first[0] && renewed[1] != first[1] && generation(&scene) != rollouts);
    let seed = format!("holdfast-seed-{HOME}.shop");
    until("the renewal to end", || {
        (decoded(&scene.plane().get("Secret", HOME, &seed)?["data"]["renewing"]) == "false").then_some(())
    });
    scene.synced("shop", &scene.repo.commit());
    assert_eq!(values(&scene), renewed);
}

#[test]
fn git_and_the_names_do_not_give_away_a_password() {
    let scene = scene();
    let commit = commit_shop(&scene, "");
    let passwords = [(), ()].map(|()| {
        scene.declare("shop", json!({}));
        scene.synced("shop", &commit);
        let made = password(&scene, "shop");
        scene.plane().delete("Application", HOME, "shop");
        scene.plane().delete("Secret", HOME, &format!("holdfast-seed-{HOME}.shop"));
        scene.plane().delete("Secret", &scene.namespace, "shop");
        made
    });
    assert_ne!(passwords[0], passwords[1]);
}

#[test]
fn a_live_password_survives_adoption_and_nothing_rolls_out() {
    let scene = scene();
    let commit = commit_shop(&scene, "");
    // Helm gives the checksum a password of its own, so the two are made to agree here.
    let secret = SECRET
        .replace("{{ .Release.Name }}", "shop")
        .replace("{{ randAlphaNum 24 | b64enc }}", "Y2hvc2VuQnlIZWxtMDEyMzQ1Njc4OWFi");
    let checksum = holdfast_source::Digest::of(secret.as_bytes()).to_string().replace("sha256:", "");
    let (before, after) = WORKLOAD.split_once("{{ include").unwrap();
    let workload =
        format!("{before}{checksum}{}", after.split_once("}}").unwrap().1).replace("{{ .Release.Name }}", "shop");
    scene.kubectl(&["create", "--field-manager=helm", "-f", "-"], &format!("{secret}---\n{workload}"));
    let (live, template) =
        (password(&scene, "shop"), scene.get("Deployment", "shop").unwrap()["spec"]["template"].take());

    scene.declare("shop", json!({}));
    scene.synced("shop", &commit);
    assert_eq!(
        (password(&scene, "shop"), &scene.get("Deployment", "shop").unwrap()["spec"]["template"]),
        (live.clone(), &template)
    );
    assert!(!is_seen(&scene, &live));
    assert!(scene.holdfast(&["renew", "shop"]).status.success());
    assert_ne!(password(&scene, "shop"), live);
}

#[test]
fn errors_stay_readable_and_hold_no_generated_value() {
    let scene = scene();
    scene.declare("shop", json!({}));
    scene.synced("shop", &commit_shop(&scene, ""));
    let include =
        r#"include (print $.Template.BasePath "/secret.yaml") . | fromYaml | dig "data" "password" "" | b64dec"#;
    commit_shop(&scene, &format!("{{{{ fail (print \"too weak: \" ({include})) }}}}\n"));
    await_refusal(&scene, "shop", "PluginError", &["shop/templates/all.yaml:1", "too weak", "stand-ins"]);

    let service = format!(
        "{{apiVersion: v1, kind: Service, metadata: {{name: a}}, spec: {{type: '{{{{ {include} }}}}', ports: [{{port: 80}}]}}}}\n---\n"
    );
    let status = scene.reaches("shop", &commit_shop(&scene, &service), "SyncFailed");
    assert!(
        condition(&status, "Ready")["message"].as_str().unwrap().contains(r#"spec.type: Unsupported value: "***""#),
        "{status}"
    );
    assert!(!is_seen(&scene, &password(&scene, "shop")));
}

#[test]
fn a_certificate_that_will_expire_is_announced() {
    let scene = scene();
    let commit = commit_chart(&scene, "shop", &showing("authority", r#"(genCA "shop" 365).Cert"#));
    scene.declare("shop", json!({}));
    assert!(condition(&scene.synced("shop", &commit), "Expiring").is_null());

    let made_at = holdfast_sync::now() / 1000 - 340 * 86_400;
    scene.plane().patch(
        "test",
        "Secret",
        HOME,
        &format!("holdfast-seed-{HOME}.shop"),
        &json!({"stringData": {"madeAt": made_at.to_string()}}),
    );
    assert!(scene.event("shop", "Expiring").contains("holdfast renew shop"));
    assert!(scene.holdfast(&["renew", "shop"]).status.success());
    assert!(condition(&scene.synced("shop", &commit), "Expiring").is_null());
}
