//! The tree of one Application's objects, and its hold, for an administrator and for a viewer.

use super::*;

/// The words of the tree's line for an object.
#[track_caller]
fn line<'a>(tree: &'a str, object: &str) -> Vec<&'a str> {
    let line = words(tree).into_iter().find(|words| words.get(1).is_some_and(|word| word.starts_with(object)));
    line.unwrap_or_else(|| panic!("there is no {object} in:\n{tree}"))[2..].to_vec()
}

#[test]
fn the_tree_shows_health_owners_and_marks_and_admits_what_it_cannot_see() {
    let scene = scene();
    let (viewer, namespace) = (viewer(&scene), &scene.namespace);
    let secret = object("v1", "Secret", "login", "stringData: {password: hunter2}");
    let check = json!({"kind": "ConfigMap", "expression": r#"if .data.key == "bad" then {status: "Degraded", message: "a bad key"} else "Healthy" end"#});
    let lasting =
        [deployment("api", "api:1"), secret, config_map("broken", "bad"), config_map("lost", "1")].join("---\n");
    scene.push(&[&lasting, &config_map("dropped", "1")]);
    scene.declare("web", json!({"syncPolicy": null, "healthChecks": [check]}));
    scene.exits("sync web", 0, "web is Synced");
    until("its Pod", || scene.names("Pod").pop());
    assert_eq!(line(&printed(&scene, "get web"), "Deployment/api")[..2], ["Synced", "Progressing"]);
    scene.make_ready("api");

    scene.kube("create configmap stranger");
    scene.kube("delete configmap lost");
    let commit = scene.push(&[&lasting, &config_map("new", "1")]);
    let status = scene.status_where("web", "out of sync thrice", |it| each(&it["outOfSync"], "name").len() == 3);
    assert_eq!(status["kinds"][0], json!({"kind": "ConfigMap", "namespaces": [namespace], "count": 3}));

    let tree = printed(&scene, "get web");
    assert_has(&tree, &["web is OutOfSync and Degraded", &commit, "a bad key", "pruning is off"]);
    assert_eq!(line(&tree, "Deployment/api")[..2], ["Synced", "Healthy"]);
    assert_eq!(line(&tree, "└─ReplicaSet/api-")[1], "Healthy");
    assert_eq!(line(&tree, "└─Pod/api-")[1], "Healthy");
    assert_eq!(line(&tree, "Secret/login")[..2], ["Synced", "-"]);
    assert_eq!(line(&tree, "ConfigMap/broken")[..2], ["Synced", "Degraded"]);
    assert_eq!(line(&tree, "ConfigMap/dropped")[..2], ["OutOfSync", "Healthy"]);
    for name in ["ConfigMap/lost", "ConfigMap/new"] {
        assert_eq!(line(&tree, name)[..2], ["OutOfSync", "Missing"]);
    }
    assert!(!tree.contains("stranger") && !tree.contains("Note:"), "{tree}");
    let json: Value = serde_json::from_str(&printed(&scene, "get web --objects -o json")).unwrap();
    assert_eq!(each(&json["objects"], "name"), ["broken", "dropped", "lost", "new", "api", "login"]);
    assert_eq!(json["objects"][4]["children"][0]["children"][0]["kind"], "Pod");

    // A label can be copied, so the count is checked.
    scene.kube("create secret generic copy");
    scene.kube("label secret copy holdfast.dev/application=web");
    scene.exits("get web", 0, "Of kind Secret, 2 have its label and 1 are its own");

    let tree = printed(&scene, &format!("get web {viewer}"));
    assert_has(
        &tree,
        &["ConfigMap", "Secret", "Deployment"]
            .map(|kind| format!("You may not list kind {kind} in {namespace}"))
            .each_ref()
            .map(String::as_str),
    );
    assert_eq!(line(&tree, "ConfigMap/dropped")[..2], ["OutOfSync", "Unknown"]);
    assert!(!tree.contains("Secret/"), "{tree}");

    // What is in this cluster says nothing about an Application that deploys to another.
    scene.declare("web", json!({"syncPolicy": null, "destination": {"name": "edge"}}));
    let tree = printed(&scene, "get web");
    assert!(tree.contains("are in the cluster edge") && !tree.contains("Pod/"), "{tree}");
}

#[test]
fn a_hold_is_listed_as_far_as_the_user_may_see() {
    let scene = scene();
    let viewer = viewer(&scene);
    let configs = Vec::from_iter((0..204).map(|number| config_map(&format!("c{number:03}"), "1")));
    scene.deploy(&[&configs.join("---\n")], json!({}));
    let hold = scene.held("web", &scene.push(&[&configs[0]]));
    let approve = hold["approve"].as_str().unwrap();
    let listed = |text: &str| text.lines().filter(|line| line.starts_with("  ConfigMap ")).count();

    let whole = printed(&scene, "why web");
    assert_eq!(printed(&scene, "why application.holdfast.dev/web").lines().count(), whole.lines().count());
    assert!(listed(&whole) == 203 && whole.contains("/c203:") && !whole.contains("only those who"), "{whole}");
    let part = printed(&scene, &format!("why web {viewer}"));
    assert_eq!(listed(&part), 200);
    assert_has(&part, &["MassDeletion", "and 3 more, which only", approve]);
    scene.exits(&format!("why cm/c007 {viewer}"), 0, approve);
    scene.exits(&format!("why cm/c000 {viewer}"), 2, "list Secrets in holdfast-system");

    let tree = printed(&scene, "get web");
    assert_eq!((line(&tree, "ConfigMap/c001")[0], line(&tree, "ConfigMap/c203")[0]), ("Held", "-"));
    assert_has(&tree, &["lists are full"]);
}
