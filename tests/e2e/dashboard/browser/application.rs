use super::*;
use crate::sync::{
    manifests::*,
    steps::{Steps, scene},
};

const MARKUP: &str = "<img src=x onerror=alert(1)><b>bold";

fn secret(value: &str) -> String {
    object("v1", "Secret", "login", &format!("stringData: {{password: {value}}}"))
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn an_application_shows_its_objects_drift_diff_and_history_with_all_text_as_text() {
    let scene = scene();
    // RBAC's names may hold almost anything.
    let role = object("rbac.authorization.k8s.io/v1", "Role", &format!("\"{MARKUP}\""), "");
    let push = |value: &str, password: &str| {
        let objects = [deployment("api", "api:1"), config_map("settings", value), secret(password), role.clone()];
        scene.repo.write("shop/all.yaml", objects.join("---\n")).commit()
    };
    let first = push("one", "first-password");
    let stages =
        json!([{"name": "directory"}, {"name": "envsubst", "env": [{"name": "REGION", "value": "hidden-value"}]}]);
    scene.declare("shop", json!({"source": {"plugins": stages}, "syncPolicy": {"automated": null}}));
    let locked = json!({"repoURL": "https://deploy:url-password@git.example.com/a.git"});
    scene.declare("locked", json!({"source": locked, "suspend": true}));

    let mut ui = dashboard(&scene, scene.plane().kubeconfig(), &[]);
    let browser = signed_in(&mut ui);
    let assert_only_text = || {
        assert_eq!(browser.texts("main img, main b"), [] as [&str; 0]);
        let page = browser.eval("document.documentElement.outerHTML").to_string();
        assert!(!page.contains("-password") && !page.contains("hidden-value"), "{page}");
    };
    browser.shows("#rows", "***@git.example.com/a");
    assert_only_text();
    browser.click("a[href$='/locked']");
    browser.shows(".pipeline", "https://***@git.example.com/a.git");
    assert_only_text();

    browser.press(Browser::ESCAPE);
    browser.click("a[href$='/shop']");
    browser.lists(".stage .step", &["directorystage 1", "envsubst$REGION"]);
    browser.click(".actions .primary");
    browser.click("#confirm");
    browser.shows(".tree ul ul .node", "Pod api-");
    browser.shows(".node", "Progressing");
    scene.make_ready("api");
    browser.shows(".heading .pill", "Ready");
    browser.lists(".node .mark.good", &["Healthy"; 3]);
    browser.shows(".node", MARKUP);
    assert_only_text();
    assert_sound(&browser);

    scene.plane().patch("<b>bold", "ConfigMap", &scene.namespace, "settings", &json!({"data": {"key": "edited"}}));
    browser.press("3");
    assert_has(&browser.shows("#panel tr", "settings"), &["data.key", "<b>bold", "Still there"]);

    let second = push(&format!("{MARKUP}\u{202e}"), "second-password");
    scene.reaches("shop", &second, "OutOfSync");
    browser.press("2");
    browser.click("#compare");
    browser.shows(".diff del", "edited");
    assert!(!browser.shows(".diff ins", MARKUP).contains('\u{202e}'));
    browser.shows(".change summary", "login");
    assert_only_text();
    assert_sound(&browser);

    browser.click(".actions .primary");
    browser.click("#confirm");
    browser.click("#tab-history");
    browser.lists("#panel .commit", &[&second[..7], &first[..7]]);
    browser.click("#panel .button");
    browser.click("#confirm");
    browser.shows(".notice", "Rolled back");
    assert_eq!(scene.get("ConfigMap", "settings").unwrap()["data"]["key"], "one");

    scene.repo.write("shop/<b>bold.yaml", "kind: [").commit();
    assert_has(&browser.shows(".notice", "The render was refused"), &["PluginError", "<b>bold.yaml"]);
    browser.press("5");
    browser.shows("#panel tr", "<b>bold.yaml");
    assert_only_text();
    assert_sound(&browser);

    scene.plane().delete("Application", HOME, "shop");
    browser.shows(".empty", "There is no Application shop");
}
