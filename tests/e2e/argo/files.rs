//! Argo CD's resources in files, with no cluster.

use std::process::Command;

use holdfast_test_support::Repo;

use super::*;

fn holdfast(repo: &Repo, command: &str) -> (i32, String, String) {
    let mut holdfast = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    holdfast.current_dir(repo.path()).env("HOLDFAST_CACHE_DIR", crate::shared_cache()).env("KUBECONFIG", "none");
    let output = holdfast.args(command.split(' ')).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

fn with_plugin(name: &str, plugin: Value) -> String {
    let mut declared = application(name, "https://git.example.com/a.git", "shop");
    declared["spec"]["source"]["plugin"] = plugin;
    declared.to_string()
}

#[test]
fn an_application_renders_the_same_unedited_and_imported() {
    let repo = Repo::default();
    let plugin = json!({"name": "kustomize-envsubst", "env": [{"name": "HOST", "value": "$ARGOCD_APP_NAME.$$x"}]});
    repo.write("argo.json", with_plugin("web", plugin)).write("web/kustomization.yaml", "resources: [a.yaml]");
    repo.write("web/a.yaml", config_map("a", "${ARGOCD_ENV_HOST} $ARGOCD_APP_NAMESPACE"));
    let (code, unedited, warnings) = holdfast(&repo, "render -f argo.json");
    assert!(code == 0 && unedited.contains("web.$x shop"), "{unedited}{warnings}");
    assert_has(&warnings, &["is taken to run kustomize, then envsubst"]);
    repo.write("imported.yaml", holdfast(&repo, "import argo.json").1);
    assert_eq!(holdfast(&repo, "render -f imported.yaml"), (0, unedited, String::new()));

    repo.write("web/.argocd-source-web.yaml", "kustomize: {images: ['web:2']}");
    let (code, _, why) = holdfast(&repo, "render -f argo.json");
    assert!(code == 3 && why.contains("web/.argocd-source-web.yaml is not read"), "{why}");
}

#[test]
fn a_folder_is_imported_whole_or_not_at_all_and_secrets_only_on_request() {
    let repo = Repo::default();
    let secret = "\u{feff}---\r\n---\r\napiVersion: v1\r\nkind: Secret\r\n\
        metadata: {name: git, labels: {argocd.argoproj.io/secret-type: repo-creds}}\r\n\
        stringData: {url: 'https://git.example.com', password: hunter2}\r\n";
    repo.write("all/secret.yaml", secret).write("all/template.yaml", "{{ not: YAML");
    repo.write("all/a/web.json", with_plugin("web", Value::Null));
    repo.write("all/b/odd.json", with_plugin("odd", json!({"name": "odd\u{1b}[2J"})));

    let (code, printed, report) = holdfast(&repo, "import all");
    assert!(code == 2 && printed.is_empty() && !report.contains('\u{1b}'), "{report}");
    assert_has(&report, &["Application odd (all/b/odd.json:1)", "--plugin"]);

    let (code, printed, report) = holdfast(&repo, "import all --keep-going");
    assert!(code == 2 && printed.contains("name: web") && !printed.contains("odd"), "{printed}");
    assert!(!(printed + &report).contains("hunter2") && report.contains("Secret holdfast-system/git"), "{report}");

    let (code, printed, report) = holdfast(&repo, "import all --plugin odd\u{1b}[2J=jsonnet --show-secrets -o json");
    let objects: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!((code, each(&objects, "kind")), (0, vec!["Secret", "Application", "Application"]), "{report}");
    assert_eq!(objects[0]["stringData"]["password"], "hunter2");
    assert_eq!(objects[1]["spec"]["source"]["plugins"], json!([{"name": "jsonnet"}]));
}

#[test]
fn a_password_in_a_url_is_printed_only_on_request() {
    let repo = Repo::default();
    repo.write("web.json", application("web", "https://ci:hunter2@git.example.com/a.git", "shop").to_string());
    let (code, printed, report) = holdfast(&repo, "import web.json");
    assert!(code != 0 && printed.is_empty() && !report.contains("hunter2"), "{report}");
    assert_has(&report, &["has a credential in its repoURL"]);
    assert_has(&holdfast(&repo, "import web.json --show-secrets").1, &["ci:hunter2@"]);
}
