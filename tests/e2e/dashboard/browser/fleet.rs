use super::*;
use crate::idle_scene;

fn focused(browser: &Browser) -> Value {
    browser.eval("document.activeElement.textContent")
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn the_fleet_puts_trouble_on_top_follows_the_cluster_and_works_by_keyboard() {
    let scene = scene();
    let mut ui = dashboard(&scene, scene.plane().kubeconfig(), &[]);
    let browser = signed_in(&mut ui);
    browser.shows(".empty", "No Applications yet");
    assert_eq!(browser.eval("location.hash + document.cookie"), "");

    let apps = ["api", "blog", "queue", "shop"];
    apps.iter().for_each(|app| write_configs(&scene, app, &["a", "b", "c", "d"]));
    scene.repo.commit();
    apps.iter().for_each(|app| scene.declare(app, json!({})));
    scene.plane().patch("test", "Application", HOME, "blog", &json!({"metadata": {"labels": {"team": "Docs"}}}));
    browser.lists("[data-state=ready] strong", &["4"]);
    browser.lists(NAMES, &apps);

    // The focus stays on its row while others move past it.
    browser.press("jjjk");
    assert_eq!(focused(&browser), "blog");
    write_configs(&scene, "shop", &["a"]);
    scene.repo.write("queue/configs.yaml", "kind: [").commit();
    browser.lists(NAMES, &["shop", "queue", "api", "blog"]);
    browser.lists(".tile strong", &["1", "1", "0", "0", "0", "0", "2"]);
    assert_has(&browser.texts(".detail").join("\n"), &["3 objects held", "PluginError: ", "configs.yaml"]);
    assert_eq!(focused(&browser), "blog");
    assert_sound(&browser);

    browser.press(Browser::ENTER);
    browser.shows("h1", "blog");
    browser.press(Browser::ESCAPE);
    browser.shows("h1", "Applications");
    assert_eq!(focused(&browser), "blog");

    browser.press("/team=docs");
    browser.lists(NAMES, &["blog"]);
    browser.press("x");
    browser.shows(".empty", "No Application matches");
    browser.press(&format!("{}/P", Browser::ESCAPE));
    browser.click("[data-state=held]");
    let address = browser.eval("location.href");
    assert!(address.as_str().unwrap().ends_with("/?q=P&state=held"), "{address}");
    browser.open(address.as_str().unwrap());
    browser.lists(NAMES, &["shop"]);
    browser.press(&format!("{}?", Browser::ESCAPE));
    browser.shows("dialog[open]", "Next and previous row");
    browser.press(Browser::ESCAPE);

    let background = || browser.eval("getComputedStyle(document.documentElement).backgroundColor");
    let [dark, light] = ["dark", "light"].map(|scheme| {
        browser.prefer(scheme);
        background()
    });
    browser.press("t");
    assert!(dark != light && background() == dark);

    scene.plane().delete("Application", HOME, "api");
    browser.lists(NAMES, &["shop", "queue", "blog"]);

    // The next server on the same port does not know this browser until it opens a new link.
    let port = browser.eval("location.port");
    drop(ui);
    browser.shows("#connection", "is lost");
    let mut ui = dashboard(&scene, scene.plane().kubeconfig(), &["--port", port.as_str().unwrap()]);
    browser.shows("main", "not signed in");
    browser.open(&ui.link());
    browser.lists(NAMES, &["shop", "queue", "blog"]);
    assert_sound(&browser);
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn a_long_fleet_has_only_the_rows_in_sight_and_a_broken_watch_is_shown() {
    let mut scene = idle_scene();
    (0..120).for_each(|number| scene.declare(&format!("app-{number:03}"), json!({})));
    let mut ui = dashboard(&scene, scene.plane().kubeconfig(), &["-n", HOME]);
    let browser = signed_in(&mut ui);
    browser.shows("#count", "120 in holdfast-system");
    assert!(browser.texts(NAMES).len() < 40);

    browser.press(&"j".repeat(45));
    let is_in_sight = "(box => document.elementFromPoint(box.x + 2, box.y + 2) === document.activeElement)\
                       (document.activeElement.getBoundingClientRect())";
    assert_eq!((focused(&browser), browser.eval(is_in_sight)), (json!("app-044"), json!(true)));
    browser.eval("scrollTo(0, document.body.scrollHeight)");
    browser.shows(NAMES, "app-119");
    assert!(browser.texts(NAMES).len() < 40);
    assert_eq!(focused(&browser), "app-044");

    // Whatever was drawn before, a patch gives what a fresh draw would, in the same keyed elements.
    assert_eq!(browser.eval(include_str!("patch.js").split_once("\n\n").unwrap().1), Value::Null);

    // The watch fails while its resource is not served, and begins again when it is.
    scene.spoils_plane = true;
    scene.plane().delete("CustomResourceDefinition", "", "applications.holdfast.dev");
    browser.shows("#connection", "The cluster cannot be followed");
    holdfast_api::crds().into_iter().for_each(|(_, crd)| drop(scene.plane().put(&crd)));
    browser.lists("#connection, .connection", &["Live", ""]);
    browser.shows(".empty", "No Applications yet");
}
