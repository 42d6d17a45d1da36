//! The steps of docs/argocd.md, on objects that Argo CD deployed.

use std::process::Command;

use holdfast_manifest::yaml;
use holdfast_test_support::stdout_of;

use super::*;

const TRACKING_ID: &str = "argocd.argoproj.io/tracking-id";
const INSTANCE: &str = "app.kubernetes.io/instance";
const LEGACY: &str = "applications.argoproj.io/app-name";

/// Each Application, the label that Argo CD tracks it by if any, and how it applies.
const STYLES: [(&str, &str, &str); 4] = [
    ("annotated", "", "apply --field-manager=argocd-controller"),
    ("labelled", INSTANCE, "apply --server-side --field-manager=argocd-controller"),
    ("legacy", LEGACY, "apply --field-manager=argocd-application-controller"),
    ("chart", INSTANCE, "apply --field-manager=argocd-controller"),
];

const CHART_DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: '{{ .Release.Name }}', labels: {app.kubernetes.io/instance: '{{ .Release.Name }}'}}
spec:
  replicas: 0
  selector: {matchLabels: {app.kubernetes.io/instance: '{{ .Release.Name }}'}}
  template:
    metadata: {labels: {app.kubernetes.io/instance: '{{ .Release.Name }}'}}
    spec: {containers: [{name: main, image: 'web:{{ .Values.tag }}'}]}
";

fn write_sources(scene: &Scene) {
    for (app, ..) in &STYLES[..3] {
        let workload = deployment_with(app, "name: main, image: web, ports: [{containerPort: 80}]", "replicas: 0");
        let secret = object("v1", "Secret", app, "stringData: {password: hunter2}");
        let all = [workload, service(app, "ports: [{port: 80}]"), config_map(app, "1"), secret];
        scene.repo.write(&format!("{app}/all.yaml"), all.join("---\n"));
    }
    scene.repo.write("chart/Chart.yaml", "apiVersion: v2\nname: other\nversion: 1.0.0\n");
    scene.repo.write("chart/templates/deployment.yaml", CHART_DEPLOYMENT);
}

/// Renders with the real Helm, and adds the marks where Argo CD does.
fn deploy_as_argo(scene: &Scene, (app, label, command): (&str, &str, &str)) {
    let mut declared = application(app, &scene.repo.url(), &scene.namespace);
    let folder = scene.repo.path().join(app);
    let manifests = if app == "chart" {
        declared["spec"]["source"]["helm"] = json!({"parameters": [{"name": "tag", "value": "v2"}]});
        stdout_of(Command::new("helm").args(["template", app, "--set=tag=v2"]).arg(folder))
    } else {
        std::fs::read_to_string(folder.join("all.yaml")).unwrap()
    };
    let mark = |mut object: Value| {
        let kind = object["kind"].as_str().unwrap().to_owned();
        let group = if kind == "Deployment" { "apps" } else { "" };
        match label {
            "" => {
                let id = format!("{app}:{group}/{kind}:{}/{app}", scene.namespace);
                object["metadata"]["annotations"][TRACKING_ID] = id.into();
            }
            _ => object["metadata"]["labels"][label] = app.into(),
        }
        if label == LEGACY && kind == "Deployment" {
            object["spec"]["template"]["metadata"]["labels"][label] = app.into();
        }
        object
    };
    let items: Vec<_> = yaml::parse(app, &manifests).unwrap().iter().map(|node| mark(json!(node))).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    scene.kubectl(&command.split(' ').chain(["-f", "-"]).collect::<Vec<_>>(), &list.to_string());
    in_argocd(scene, "create -f -", &declared.to_string());
}

fn objects(scene: &Scene) -> Vec<Value> {
    let all = ["Deployment", "Service", "ConfigMap", "Secret"].map(|kind| scene.plane().list(kind, &scene.namespace));
    all.concat().into_iter().filter(|it| STYLES.iter().any(|(app, ..)| it["metadata"]["name"] == *app)).collect()
}

#[test]
fn an_imported_application_is_taken_over_with_every_uid_and_pod_template_unchanged() {
    let scene = argo_scene();
    write_sources(&scene);
    let commit = scene.repo.commit();
    STYLES.into_iter().for_each(|style| deploy_as_argo(&scene, style));
    STYLES.iter().for_each(|(app, ..)| assert_eq!(scene.rollouts(app), 1));
    let (before, mark) = (objects(&scene), scene.plane().audit_mark());
    assert_eq!(before.len(), 13);

    scene.exits("import", 0, "Converted 4 Applications, and changed nothing");
    assert_eq!(scene.plane().kubectl_on(&["get", "hfapp", "-A", "-o=name"], ""), "");
    scene.exits("import --apply", 0, "Application holdfast-system/chart created");
    for (app, ..) in STYLES {
        scene.reaches(app, &commit, "OutOfSync");
    }
    scene.exits("diff --all", 0, "");
    assert_eq!((scene.writes(mark), objects(&scene)), (vec![], before.clone()));

    for (app, ..) in STYLES {
        let argos = format!("applications.argoproj.io/{app}");
        in_argocd(&scene, &format!("annotate {argos} argocd.argoproj.io/skip-reconcile=true"), "");
        in_argocd(&scene, &format!(r#"patch {argos} --type=merge -p {{"metadata":{{"finalizers":null}}}}"#), "");
        in_argocd(&scene, &format!("delete {argos}"), "");
        scene.exits(&format!("sync {app}"), 0, "");
        enable_automation(&scene, app);
    }
    let after = objects(&scene);
    assert_eq!(after.len(), before.len());
    for (before, after) in before.iter().zip(&after) {
        for field in ["/metadata/uid", "/spec", "/data"] {
            assert_eq!(before.pointer(field), after.pointer(field), "{field} of {after}");
        }
        let (was, metadata) = (&before["metadata"], &after["metadata"]);
        assert!([INSTANCE, LEGACY].iter().all(|label| was["labels"][label] == metadata["labels"][label]), "{after}");
        assert!(!metadata["annotations"].to_string().contains("last-applied"), "{after}");
        assert!(metadata["annotations"][TRACKING_ID].is_null(), "{after}");
        let managers = each(&metadata["managedFields"], "manager");
        assert!(managers.contains(&"holdfast") && !managers.concat().contains("argocd"), "{after}");
    }
    STYLES.iter().for_each(|(app, ..)| assert_eq!(scene.rollouts(app), 1, "{app}"));
    assert!(scene.plane().requests_since(mark).iter().all(|request| request.verb != "delete"));

    // It is in charge now, and the diff that was empty can tell.
    scene.repo.write("chart/templates/new.yaml", config_map("new", "1"));
    scene.exits(&format!("diff chart --root {}", scene.repo.url()), 1, "ConfigMap");
    scene.repo.commit();
    until("the new object", || scene.get("ConfigMap", "new"));

    // The way back leaves the objects too.
    scene.plane().kubectl_on(&["delete", "hfapp", "--all", "-n", HOME], "");
    STYLES.into_iter().for_each(|style| deploy_as_argo(&scene, style));
    let uids = |objects: &[Value]| objects.iter().map(|it| it["metadata"]["uid"].clone()).collect::<Vec<_>>();
    assert_eq!(uids(&objects(&scene)), uids(&before));
    STYLES.iter().for_each(|(app, ..)| assert_eq!(scene.rollouts(app), 1, "{app}"));
}

#[test]
fn a_restricted_project_gets_only_the_rights_that_it_is_granted() {
    let scene = argo_scene();
    let url = scene.repo.url();
    scene.repo.write("web/a.yaml", config_map("a", "1")).write("db/b.yaml", config_map("b", "1")).commit();
    scene.plane().put(&project("shop", &scene.namespace));
    for (name, project) in [("web", "shop"), ("db", "default")] {
        let mut declared = application(name, &url, &scene.namespace);
        declared["spec"]["project"] = project.into();
        declared["spec"]["syncPolicy"]["syncOptions"] = json!(["CreateNamespace=true"]);
        in_argocd(&scene, "create -f -", &declared.to_string());
    }
    let metadata = json!({"name": "git", "labels": {"argocd.argoproj.io/secret-type": "repository"}});
    let login = json!({"url": url, "username": "deploy", "password": "hunter2"});
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": login});
    in_argocd(&scene, "create -f -", &secret.to_string());

    scene.plane().kubectl_on(&["create", "secret", "generic", "git", "-n", HOME], "");
    scene.exits("import --apply", 2, "these names are taken: Secret holdfast-system/git");
    assert_eq!(scene.plane().get("Namespace", "", "project-shop"), None);
    scene.plane().delete("Secret", HOME, "git");

    let shared_with = || {
        let mut secret = scene.plane().get("Secret", HOME, "git").unwrap();
        assert_eq!(secret["data"]["password"], "aHVudGVyMg==");
        secret["metadata"]["annotations"]["holdfast.dev/shared-with"].take()
    };
    scene.exits("import --apply --app db", 0, "Secret holdfast-system/git created");
    assert_eq!(shared_with(), Value::Null);
    enable_automation(&scene, "db");
    let (code, report) = scene.run("import --apply");
    assert!(code == 0 && !report.contains("hunter2"), "{report}");
    assert_has(
        &report,
        &["holdfast-system/db exists", "project-shop/web created", "AppProject shop\n    spec.destinations"],
    );
    assert_eq!(shared_with(), "project-shop");
    let enabled = ["get", "hfapp", "db", "-n", HOME, "-o=jsonpath={.spec.syncPolicy.automated.enabled}"];
    assert_eq!(scene.plane().kubectl_on(&enabled, ""), "true");

    scene.exits("sync web -n project-shop", 2, "system:serviceaccount:project-shop:holdfast-shop");
    scene.kube(concat!("create -f ", env!("CARGO_MANIFEST_DIR"), "/../../deploy/user-roles.yaml"));
    for command in report.lines().filter_map(|line| line.trim().strip_prefix("kubectl ")) {
        scene.plane().kubectl_on(&command.split(' ').collect::<Vec<_>>(), "");
    }
    until("the rights to take effect", || (scene.run("sync web -n project-shop").0 == 0).then_some(()));
    assert_eq!(scene.value("a"), "1");
}
