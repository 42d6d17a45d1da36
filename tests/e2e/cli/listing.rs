//! Lists, formats, selectors, errors and completion. There is no controller, so the statuses stay as they are written.

use holdfast_test_support::{fill_with_applications, stdout_of};

use super::*;
use crate::idle_scene;

fn set_status(scene: &Scene, app: &str, status: Value) {
    scene.plane().patch("test", "Application", HOME, &format!("{app}/status"), &json!({"status": status}));
}

fn declare_in_own_namespace(scene: &Scene, name: &str) {
    let mut application =
        scene.manifest(name, json!({"source": {"repoURL": "https://me:hunter2@git.example.com/a.git"}}));
    application["metadata"]["namespace"] = scene.namespace.as_str().into();
    scene.plane().put(&application);
}

#[test]
fn get_lists_what_kubectl_lists_in_each_format() {
    let scene = idle_scene();
    scene.exits("get", 0, "there is no Application in holdfast-system. Try -n");
    fill_with_applications(scene.plane(), 12);
    declare_in_own_namespace(&scene, "tenant");
    let kubectl =
        |args: &str| scene.plane().kubectl_on(&Vec::from_iter(["get", "hfapp"].into_iter().chain(args.split(' '))), "");

    let (ours, theirs) = (printed(&scene, "get"), kubectl("-n holdfast-system"));
    let columns = |table| Vec::from_iter(words(table).into_iter().map(|row| row[..4].to_vec()));
    assert_eq!((columns(&ours), ours.lines().count()), (columns(&theirs), 13));
    assert_eq!(words(&ours)[4][4], words(&theirs)[4][4], "the hold's id");
    assert_eq!(printed(&scene, "get -A -o name"), kubectl("-A -o name"));
    assert_eq!(printed(&scene, "get -l team=team-1 -o name"), kubectl("-n holdfast-system -l team=team-1 -o name"));
    assert_eq!(printed(&scene, "get hfapp/app-0002 app-0001 --no-headers").lines().count(), 2);
    let wide = printed(&scene, &format!("get -n {} -o wide", scene.namespace));
    assert_has(&wide, &["Pending", "https://***@git.example.com/a.git//tenant"]);
    assert_eq!(words(&printed(&scene, "get -A --show-labels -l team=team-4"))[1].last(), Some(&"team=team-4"));

    // What a terminal would obey is spelled out in every format, and the formats for programs lose nothing by that.
    let hostile = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\rno";
    let ready = json!({"type": "Ready", "status": "False", "reason": "Odd", "message": hostile, "lastTransitionTime": "2026-01-01T00:00:00Z"});
    set_status(&scene, "app-0000", json!({"conditions": [ready], "sync": {"revision": hostile}}));
    for command in
        ["get -o wide", "get app-0000", "why app-0000", "get -o json", "get -o yaml", "wait app-0000 --timeout 0s"]
    {
        let (_, output) = scene.run(command);
        assert!(
            output.contains("title") && !output.contains(['\u{1b}', '\u{7}', '\u{9b}', '\r']),
            "{command}: {output:?}"
        );
        assert!(command.ends_with("yaml") || !output.contains('\u{202e}'), "{command} can reorder a line");
    }
    let json = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    assert_eq!(json(printed(&scene, "get -A -o json"))["items"], json(kubectl("-A -o json"))["items"]);
    let yaml = printed(&scene, "get app-0000 -o yaml");
    let read_back = scene.plane().kubectl_on(&["label", "--local", "-f", "-", "none-", "-o", "json"], &yaml);
    assert_eq!(json(read_back), json(kubectl("-n holdfast-system app-0000 -o json")));

    assert!(on_a_terminal(&scene, "$holdfast get").contains("\u{1b}[31mDeletionHeld"));
    assert!(!on_a_terminal(&scene, "NO_COLOR=1 $holdfast get").contains("\u{1b}[31m"));

    // The schema admits both of these, and Holdfast's types do not.
    set_status(&scene, "app-0001", json!({"objects": 1_u64 << 40}));
    scene.declare("endless", json!({"interval": "99999999999999999999h"}));
    let table = printed(&scene, "get");
    assert_eq!((words(&table)[2][3], table.lines().count()), ("Unreadable", 14));
    scene.exits("get endless", 2, "kubectl edit hfapp endless -n holdfast-system");

    let mut watch = Running::start(&scene, "get --watch --no-headers -l team=team-1");
    assert_has(&[watch.line(), watch.line()].concat(), &["app-0001", "app-0011"]);
    set_status(&scene, "app-0002", json!({"health": {"status": "Missing"}}));
    set_status(&scene, "app-0011", json!({"objects": 3}));
    set_status(&scene, "app-0011", json!({"health": {"status": "Progressing"}}));
    assert_eq!(words(&watch.line())[0][..3], ["app-0011", "Synced", "Progressing"]);
    scene.plane().delete("Application", HOME, "app-0001");
    assert_has(&watch.line(), &["app-0001", "Gone"]);
    assert_eq!(Running::start(&scene, "get app-0002 -w -o yaml").line(), "---");
}

#[test]
fn each_error_says_what_to_do_and_names_are_completed() {
    let scene = idle_scene();
    fill_with_applications(scene.plane(), 4);
    declare_in_own_namespace(&scene, "checkout");
    let (viewer, namespace) = (viewer(&scene), &scene.namespace);

    scene.exits("get app-0O01", 2, "lower-case letters");
    scene.exits("history apq-0001", 2, "Did you mean `app-0001`");
    scene.exits("sync checkout", 2, &format!("Did you mean `checkout -n {namespace}`?"));
    scene.exits(&format!("why checkout {viewer}"), 2, "`holdfast get -n holdfast-system` lists");
    scene.exits(&format!("get -A {viewer}"), 2, "Choose one namespace with -n");
    scene.exits(
        &format!("get -n {namespace} --watch {viewer}"),
        2,
        &format!("the role holdfast-viewer in {namespace}"),
    );
    scene.exits(&format!("sync app-0000 {viewer}"), 2, "--clusterrole=holdfast-editor");
    let id = words(&printed(&scene, "get app-0003 --no-headers"))[0][4].to_owned();
    scene.exits(&format!("approve app-0003 --id {id} {viewer}"), 2, "--clusterrole=holdfast-approver");
    scene.exits("approve app-0003", 2, &format!("holdfast approve app-0003 --id {id}"));
    assert_eq!(scene.plane().list("Approval", HOME), [Value::Null; 0]);

    scene.exits("get --context prod", 2, "no context prod. It has: test");
    let stranger = kubeconfig_with(&scene, "stranger", "token", "expired");
    scene.exits(&format!("get --kubeconfig {}", stranger.display()), 2, "Log in again");
    // The API server answers 404 for all that is under a path which it does not have, as it does without the CRD.
    let bare = kubeconfig_with(&scene, "bare", "server", &format!("{}/apis/absent.example.com", scene.plane().server));
    for command in ["get", "get web"] {
        scene.exits(&format!("{command} --kubeconfig {}", bare.display()), 2, "Run `holdfast install`");
    }
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mute = kubeconfig_with(&scene, "mute", "server", &format!("https://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || drop(listener.accept()));
    scene.exits(&format!("get --kubeconfig {}", mute.display()), 2, "kubectl cluster-info");

    // A slip must not reach every Application.
    scene.exits("suspend", 2, "name an Application");
    scene.exits("suspend -A", 2, "name an Application");
    scene.exits("suspend --selector=", 2, "it is empty");
    scene.exits("suspend -l team=(", 2, "Write a selector like");
    scene.exits("suspend -l team=nobody", 2, "no Application that matches team=nobody");
    scene.exits("suspend app-0000 absent", 2, "there is no Application absent");
    assert!(!printed(&scene, "get -A -o json").contains("suspend"));
    scene.exits(&format!("suspend --all -n {namespace}"), 0, &format!("suspended {namespace}/checkout"));
    scene.exits(&format!("sync checkout -n {namespace}"), 2, &format!("`holdfast resume checkout -n {namespace}`"));

    let complete = |line: &str| {
        let script = r#"source <(holdfast completion bash); COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
            _clap_complete_holdfast holdfast "${COMP_WORDS[-1]}"; echo "${COMPREPLY[@]}""#;
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-c", script, "-"])
            .args(line.split(' '))
            .env("PATH", path)
            .env("KUBECONFIG", scene.plane().kubeconfig());
        stdout_of(&mut bash).trim().to_owned()
    };
    assert_eq!(complete("holdfast rol"), "rollback");
    assert_eq!(complete("holdfast sync app-0000 app"), "app-0000 app-0001 app-0002 app-0003");
    assert_eq!(complete(&format!("holdfast get -n {namespace} c")), "checkout");
    assert_eq!(complete("holdfast get -n sc"), *namespace);
    assert_eq!(complete("holdfast get --context t"), "test");
    assert_eq!(complete(&format!("holdfast get --kubeconfig {} app", stranger.display())), "");
}
