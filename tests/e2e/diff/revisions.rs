//! Between two revisions, with no cluster.

use holdfast_test_support::{Repo, config_map};
use serde_json::{Value, json};

use super::{CLAIM, assert_says, changes, command, outcome, secret};

const URL: &str = "https://git.example.com/platform.git";

fn application(name: &str, source: Value) -> Value {
    let mut spec =
        json!({"source": source, "destination": {"namespace": "shop"}, "syncPolicy": {"automated": {"prune": true}}});
    for (key, value) in [("repoURL", URL), ("path", name)] {
        spec["source"].as_object_mut().unwrap().entry(key).or_insert(value.into());
    }
    json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": spec})
}

fn declare(repo: &Repo, name: &str, source: Value) {
    repo.write(&format!("apps/{name}.yaml"), application(name, source).to_string());
}

/// `web` and `db`, with four ConfigMaps each.
fn platform() -> Repo {
    let repo = Repo::default();
    for app in ["web", "db"] {
        declare(&repo, app, json!({}));
        (0..4).for_each(|at| _ = repo.write(&format!("{app}/{at}.yaml"), config_map(&format!("{app}-{at}"), "1")));
    }
    repo.commit();
    repo
}

fn diff(repo: &Repo) -> (i32, Vec<String>) {
    changes(&mut command(repo.path(), "--from HEAD"))
}

fn text(repo: &Repo, args: &str) -> (i32, String) {
    outcome(&mut command(repo.path(), &format!("--from HEAD {args}")))
}

fn lines(code: i32, lines: &[&str]) -> (i32, Vec<String>) {
    (code, lines.iter().map(ToString::to_string).collect())
}

#[test]
fn it_shows_what_is_created_changed_and_deleted_in_the_work_tree_or_a_commit() {
    let repo = platform();
    repo.write("README.md", "Not a manifest.");
    repo.write("web/0.yaml", format!("\u{feff}# A comment.\n---\n{}", config_map("web-0", "1")).replace('\n', "\r\n"));
    assert_says(&text(&repo, ""), 0, &["No differences in 2 Applications"], &[]);

    repo.write("web/0.yaml", config_map("web-0", "2"))
        .write("web/new.yaml", config_map("new", "1"))
        .remove("web/1.yaml");
    let expected = lines(1, &["web change web-0", "web create new", "web delete web-1"]);
    assert_eq!(diff(&repo), expected);
    let says = ["~ change ConfigMap shop/web-0", "-  key: \"1\"", "+  key: \"2\"", "1 of 2 Applications: 1 to create"];
    assert_says(&text(&repo, ""), 1, &says, &["Application db", "\x1b"]);
    assert_says(&text(&repo, "db"), 0, &[], &["web"]);
    repo.commit();
    assert_eq!(changes(&mut command(repo.path(), "-f apps --from HEAD~ --to HEAD")), expected);
    assert_says(&outcome(&mut command(repo.path(), "--from nowhere")), 2, &["has no revision nowhere"], &[]);
}

#[test]
fn what_git_ignores_is_not_in_the_work_tree() {
    let repo = platform();
    repo.write(".gitignore", "*.local.yaml\nout/\nweb/3.yaml\n");
    repo.write("web/mine.local.yaml", config_map("mine", "1")).write("web/3.yaml", config_map("web-3", "tracked"));
    repo.write("out/web.yaml", application("web", json!({"path": "db"})).to_string());
    assert_eq!(diff(&repo), lines(1, &["web change web-3"]));

    // A new folder that has both kinds of file.
    declare(&repo, "new", json!({}));
    repo.write("new/a.yaml", config_map("a", "1")).write("new/b.local.yaml", config_map("b", "1"));
    assert_eq!(diff(&repo), lines(1, &["new create a", "web change web-3"]));

    repo.write("db/0.yaml", config_map("db-0", "2"));
    assert_eq!(changes(&mut command(repo.path(), "--from HEAD -f out")), lines(1, &["web change db-0"]));

    // The controller would not find the file either.
    repo.write("web/kustomization.yaml", "resources: [0.yaml, mine.local.yaml]");
    assert_says(&text(&repo, "web"), 3, &["mine.local.yaml"], &[]);
}

#[test]
fn it_says_what_the_guard_would_hold_hand_over_or_refuse() {
    let repo = platform();
    repo.write("web/claim.yaml", CLAIM).commit();
    repo.remove("web/claim.yaml");
    assert_eq!(diff(&repo), lines(4, &["web delete data held"]));
    repo.write("db/claim.yaml", CLAIM);
    assert_eq!(diff(&repo), lines(1, &["db change data", "web keep data"]));
    repo.commit();

    repo.remove("web/1.yaml").remove("web/2.yaml").remove("web/3.yaml");
    assert_says(&text(&repo, "-o markdown"), 4, &["Held for approval (MassDeletion)", "3 of 4 objects"], &[]);
    repo.write("web/0.yaml", "kind: [");
    assert_says(&text(&repo, ""), 3, &["Render refused (PluginError)", "web/0.yaml:"], &["- delete"]);
    repo.commit();
    // An Application that was broken already fails no other change, but any change to it.
    assert_says(&text(&repo, ""), 0, &["renders at neither revision"], &[]);
    repo.write("web/9.yaml", config_map("late", "1"));
    assert_eq!(diff(&repo).0, 3);
}

#[test]
fn a_slip_in_a_shared_base_is_held_across_the_fleet() {
    let repo = Repo::default();
    repo.write("base/a.yaml", config_map("a", "1")).write("base/b.yaml", config_map("b", "1"));
    repo.write("base/kustomization.yaml", "resources: [a.yaml, b.yaml]");
    for app in (0..11).map(|at| format!("app-{at}")) {
        declare(&repo, &app, json!({}));
        repo.write(&format!("{app}/kustomization.yaml"), format!("resources: [../base]\nnamePrefix: {app}-"));
    }
    repo.commit();
    repo.write("base/kustomization.yaml", "resources: [a.yaml]");
    assert_says(&text(&repo, ""), 4, &["deletes from 11 Applications", "11 would be held"], &[]);
}

#[test]
fn secrets_are_masked_and_placeholders_stay() {
    let repo = platform();
    declare(&repo, "web", json!({"plugins": [{"name": "vault", "params": {"store": "prod"}}]}));
    repo.write("web/a.yaml", secret("a", "<path:kv/data/db#old>")).write("db/b.yaml", secret("b", "hunter-2")).commit();
    repo.write("web/a.yaml", secret("a", "<path:kv/data/db#new>")).write("db/b.yaml", secret("b", "hunter-3"));
    repo.write("db/c.yaml", secret("c", "<hunter-4>"));
    let annotated = "name: d\n  annotations: {avp.kubernetes.io/path: kv/data/db}";
    repo.write("web/d.yaml", secret("d", "<short>").replace("name: d", annotated));
    let exported = "name: e\n  annotations: {kubectl.kubernetes.io/last-applied-configuration: 'data: hunter-5'}";
    repo.write("db/e.yaml", secret("e", "x").replace("name: e", exported));
    let child = application("db", json!({"repoURL": "https://me:hunter-6@git.example.com/platform.git"}));
    repo.write(
        "db/child.yaml",
        json!({"apiVersion": "app.k8s.io/v1", "kind": "Application", "metadata": {"name": "f"}, "spec": child["spec"]})
            .to_string(),
    );
    for format in ["text", "json", "markdown"] {
        let says = ["<path:kv/data/db#old>", "<path:kv/data/db#new>", "<short>", "*** (before)", "*** (after)"];
        assert_says(&text(&repo, &format!("-o {format}")), 1, &says, &["hunter", "aHVudGVy"]);
    }
    // As the controller would.
    declare(&repo, "web", json!({}));
    assert_says(&text(&repo, ""), 3, &["UnresolvedSecret"], &[]);
}

#[test]
fn users_text_stays_text_in_markdown_and_on_a_terminal() {
    let repo = platform();
    repo.write(
        "web/0.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: '<b>'}, data: {a: \"x\\n```\\n\\e[2J\"}}",
    );
    assert_says(&text(&repo, "-o markdown"), 1, &["shop/&lt;b&gt;</code>", "````diff"], &["\x1b"]);
}

#[test]
fn it_follows_applications_that_are_added_removed_pinned_or_rendered() {
    let repo = platform();
    repo.git(&["tag", "v1.0.0"]);
    declare(&repo, "db", json!({"targetRevision": "v1.0.0"}));
    // Nothing could be fetched from here, and nothing needs to be.
    declare(&repo, "far", json!({"repoURL": "https://127.0.0.1:1/other.git"}));
    repo.write("db/0.yaml", config_map("db-0", "2")).commit();
    repo.git(&["tag", "v1.1.0"]);
    repo.write("db/1.yaml", config_map("db-1", "2"));
    assert_eq!(diff(&repo), lines(0, &[]));
    declare(&repo, "db", json!({"targetRevision": "v1.1.0"}));
    assert_eq!(diff(&repo), lines(1, &["db change db-0"]));
    repo.commit();

    let mut child = application("blog", json!({}));
    (child["apiVersion"], child["metadata"]["namespace"]) = ("argoproj.io/v1alpha1".into(), "argocd".into());
    child["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
    child["spec"]["destination"]["server"] = "https://kubernetes.default.svc".into();
    repo.write("web/child.yaml", child.to_string()).write("blog/a.yaml", config_map("post", "1"));
    let from_apps = || changes(&mut command(repo.path(), "-f apps --from HEAD"));
    assert_eq!(from_apps(), lines(1, &["blog create post", "web create blog"]));
    repo.commit();
    repo.remove("apps/db.yaml");
    assert_eq!(from_apps(), lines(1, &["db keep db-0", "db keep db-1", "db keep db-2", "db keep db-3"]));
    repo.commit();
    repo.write("web/broken.yaml", "kind: [");
    assert_eq!(from_apps(), lines(3, &[]));
    repo.remove("web/broken.yaml").remove("web/child.yaml");
    assert_eq!(from_apps(), lines(4, &["blog delete post", "web delete blog held"]));
}

#[test]
fn no_way_of_writing_an_application_hides_its_change() {
    let repo = platform();
    repo.git(&["branch", "1.x"]);
    declare(&repo, "db", json!({"targetRevision": "1.x"}));
    let spaced = application("web", json!({})).to_string().replace("\"kind\":", "\"kind\" :\t");
    repo.remove("apps/web.yaml").write("real/web.yaml", spaced);
    std::os::unix::fs::symlink("../real/web.yaml", repo.path().join("apps/web.yaml")).unwrap();
    let mut patch = application("web", json!({}));
    patch["spec"] = json!({"interval": "5m"});
    repo.write("apps/a-patch.yaml", patch.to_string()).commit();

    repo.write("db/0.yaml", config_map("db-0", "2")).write("web/0.yaml", config_map("web-0", "2"));
    let both = lines(1, &["db change db-0", "web change web-0"]);
    assert_eq!(changes(&mut command(repo.path(), "-f apps --from HEAD")), both);
    repo.write("real/web.yaml", application("web", json!({"targetRevision": "main"})).to_string());
    assert_eq!(changes(&mut command(repo.path(), "-f apps --from HEAD")), both);
}

#[test]
fn what_would_make_the_diff_wrong_is_an_error() {
    let repo = platform();
    repo.write("apps/web.yaml", "apiVersion: holdfast.dev/v1alpha1\nkind: Application\nspec: [");
    assert_says(&text(&repo, ""), 2, &["apps/web.yaml:"], &[]);
    declare(&repo, "web", json!({}));
    repo.write("staging/web.yaml", application("web", json!({"path": "db"})).to_string());
    assert_says(&text(&repo, ""), 2, &["apps/web.yaml:1", "staging/web.yaml:1"], &[]);
    declare(&repo, "db", json!({"repoURL": "https://git.example.com/another.git"}));
    assert_says(&text(&repo, "-f apps"), 2, &["--repo-url"], &[]);
    assert_says(&text(&repo, "-f web"), 2, &["neither revision has an Application"], &[]);
}
