use super::*;

const HELD: &str = "#held .object-name";

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn a_hold_is_approved_only_as_it_was_seen_and_only_by_an_approver() {
    let scene = scene();
    write_configs(&scene, "shop", &["a", "b", "c", "d", "e"]);
    let commit = scene.repo.commit();
    scene.declare("shop", json!({}));
    scene.synced("shop", &commit);
    write_configs(&scene, "shop", &["a", "b"]);
    let first = scene.held("shop", &scene.repo.commit());
    let held = |names: &[&str]| names.iter().map(|name| format!("{}/shop-{name}", scene.namespace)).collect::<Vec<_>>();
    let approvals = || scene.plane().list("Approval", HOME);

    // A viewer of one namespace, who does not say which.
    grant(&scene, "holdfast-viewer", "watch applications.holdfast.dev");
    let mut ui = dashboard(&scene, user_kubeconfig(&scene), &[]);
    let browser = signed_in(&mut ui);
    browser.shows("#count", "1 in holdfast-system");
    browser.click(NAMES);
    browser.shows(".rules", "MassDeletion");
    assert_eq!(browser.texts(HELD), held(&["c", "d", "e"]));
    assert_sound(&browser);

    browser.click("#approve");
    browser.click("#confirm");
    let refusal = browser.shows("[role=alert]", "not approved");
    assert_has(&refusal, &["cannot create resource \"approvals\"", &scene.namespace, "holdfast-approver"]);

    // The hold grows while an approver is being asked to confirm it.
    grant(&scene, "holdfast-approver", "create approvals.holdfast.dev");
    browser.click("#approve");
    browser.shows("dialog[open]", first["id"].as_str().unwrap());
    write_configs(&scene, "shop", &["a"]);
    let commit = scene.repo.commit();
    let second = scene.held("shop", &commit);
    browser.shows("[role=alert]", "This hold has changed");
    assert_eq!(browser.texts("dialog[open], #approve:enabled"), [] as [&str; 0]);
    assert_eq!(browser.texts(HELD), held(&["c", "d", "e"]));

    // A click that was already on its way names the old hold.
    browser.eval("document.getElementById('confirm').click()");
    let answer = "performance.getEntriesByName(`${origin}/api/apps/holdfast-system/shop/approve`)[1]?.responseStatus";
    assert_eq!(until("the late click's answer", || browser.eval(answer).as_u64()), 409);
    assert_eq!((approvals().len(), scene.names("ConfigMap").len()), (0, 5));

    browser.click("#show-latest");
    assert_eq!(browser.texts(HELD), held(&["b", "c", "d", "e"]));
    assert_eq!(browser.texts("#held .object-name:has(+ .pill)"), held(&["b"]));

    // Enter alone cancels.
    browser.click("#approve");
    browser.press(Browser::ENTER);
    assert_eq!((browser.texts("dialog[open]").len(), approvals().len()), (0, 0));
    browser.press(&[Browser::ENTER, Browser::TAB, Browser::ENTER].concat());
    browser.shows("[role=alert]", "Approved and released");
    scene.synced("shop", &commit);
    assert_eq!(scene.names("ConfigMap"), ["shop-a"]);
    assert_eq!(approvals().iter().map(|it| &it["spec"]["holdID"]).collect::<Vec<_>>(), [&second["id"]]);

    browser.click("[role=alert] a");
    browser.shows(".tree-note", "You may not list kind ConfigMap");
    browser.click(".actions .button");
    browser.shows("[role=alert]", "holdfast-editor");
    assert_sound(&browser);
}

#[test]
#[ignore = "needs system packages: ./dev test --system"]
fn a_hold_longer_than_its_status_is_listed_whole_or_says_what_is_missing() {
    let scene = scene();
    let names: Vec<_> = (0..206).map(|number| format!("{number:03}")).collect();
    write_configs(&scene, "shop", &names.iter().map(String::as_str).collect::<Vec<_>>());
    let commit = scene.repo.commit();
    scene.declare("shop", json!({}));
    scene.synced("shop", &commit);
    write_configs(&scene, "shop", &["000"]);
    scene.held("shop", &scene.repo.commit());

    let mut admin = dashboard(&scene, scene.plane().kubeconfig(), &[]);
    let browser = signed_in(&mut admin);
    browser.click(NAMES);
    browser.shows(HELD, "shop-205");
    assert_eq!((browser.texts(HELD).len(), browser.texts(".notice").len()), (205, 0));
    browser.click(".heading .button");
    browser.click(".tree-note .button");
    assert_eq!(browser.texts(".node").len(), 206);
    browser.press("/map 205");
    browser.lists(".node .object-name", &["shop-205"]);

    grant(&scene, "holdfast-viewer", "watch applications.holdfast.dev");
    let mut viewer = dashboard(&scene, user_kubeconfig(&scene), &[]);
    browser.open(&viewer.link());
    browser.click(NAMES);
    browser.shows(".notice", "5 of the 205 objects are not listed");
    assert_eq!(browser.texts(HELD).len(), 200);
}
