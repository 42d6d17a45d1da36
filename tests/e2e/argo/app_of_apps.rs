use super::*;

#[test]
fn a_parent_keeps_argo_cds_children_until_git_replaces_them() {
    let scene = argo_scene();
    let url = scene.repo.url();
    let mut child = application("web", &url, &scene.namespace);
    scene.repo.write("web/a.yaml", config_map("a", "1")).write("root/web.json", child.to_string());
    let commit = scene.repo.write("root/other.yaml", config_map("other", "1")).commit();
    in_argocd(&scene, "create -f -", &application("root", &url, "argocd").to_string());
    in_argocd(&scene, "apply --field-manager=argocd-controller -f -", &child.to_string());
    let patch = "patch applications.argoproj.io/web --type=merge --field-manager=argocd-application-controller -p";
    let status = json!({"health": {"status": "Healthy"}, "history": [{"id": 1}]});
    in_argocd(&scene, &format!("{patch} {}", json!({"status": status})), "");
    let live = || -> Option<Value> {
        serde_json::from_str(&in_argocd(&scene, "get applications.argoproj.io/web -o=json --ignore-not-found", "")).ok()
    };
    let uid = live().unwrap()["metadata"]["uid"].take();

    scene.exits("import --apply --app root", 0, "Application holdfast-system/root created");
    enable_automation(&scene, "root");
    scene.reaches("root", &commit, "Synced");
    child["spec"]["revisionHistoryLimit"] = 3.into();
    scene.reaches("root", &scene.repo.write("root/web.json", child.to_string()).commit(), "Synced");
    let now = live().unwrap();
    assert_eq!((&now["metadata"]["uid"], &now["spec"], &now["status"]), (&uid, &child["spec"], &status));

    let converted = scene.holdfast(&["import", &format!("{url}/root/web.json")]).stdout;
    let replaced = scene.repo.remove("root/web.json").write("root/web.yaml", converted).commit();
    assert_has(&scene.held("root", &replaced).to_string(), &["it would delete its own objects"]);
    assert_eq!(live().unwrap()["metadata"]["deletionTimestamp"], Value::Null);

    in_argocd(&scene, &format!("{patch} {}", json!({"metadata": {"finalizers": null}})), "");
    until("Argo CD's Application to go", || live().is_none().then_some(()));
    scene.exits("sync web", 0, "");
    assert_eq!(scene.value("a"), "1");
}
