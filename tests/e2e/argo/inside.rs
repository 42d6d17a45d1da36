//! deploy/argocd. The command in plugin.yaml is run as argocd-cmp-server runs it: with no shell, in the Application's
//! folder of a copy of the repository, and with only the image's variables and Argo CD's.

use std::{fs, path::Path, process::Command};

use holdfast_manifest::yaml;
use holdfast_test_support::stdout_of;
use tempfile::TempDir;

use super::*;

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../deploy/argocd");

fn documents(text: &str) -> Vec<Value> {
    yaml::parse("output", text).unwrap().iter().map(|node| json!(node)).collect()
}

fn write(root: &Path, path: &str, content: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), content).unwrap();
}

/// The objects, or the message that Argo CD would show.
fn generate(folder: &Path, source_path: &str, parameters: Value) -> Result<Vec<Value>, String> {
    let plugin = documents(&fs::read_to_string(format!("{DEPLOY}/plugin.yaml")).unwrap()).remove(0);
    let words: Vec<String> = serde_json::from_value(plugin["spec"]["generate"]["command"].clone()).unwrap();
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(folder).env_clear();
    command.env("PATH", Path::new(env!("CARGO_BIN_EXE_holdfast")).parent().unwrap());
    command.env("HOLDFAST_CACHE_DIR", crate::shared_cache()).envs([
        ("ARGOCD_APP_NAME", "team_web"),
        ("ARGOCD_APP_NAMESPACE", "shop"),
        ("ARGOCD_APP_PROJECT_NAME", "team"),
        ("ARGOCD_APP_REVISION", "0123456789abcdef"),
        ("ARGOCD_APP_SOURCE_PATH", source_path),
        ("ARGOCD_APP_SOURCE_REPO_URL", "https://git.example.com/a.git"),
        ("ARGOCD_APP_SOURCE_TARGET_REVISION", "main"),
        ("ARGOCD_APP_PARAMETERS", &parameters.to_string()),
        ("ARGOCD_ENV_PRICE", "$ARGOCD_APP_NAME"),
        ("ARGOCD_ENV_EMPTY", ""),
        ("KUBE_VERSION", "1.33.2"),
        ("KUBE_API_VERSIONS", "v1,example.com/v1,example.com/v1/Widget"),
        ("VAULT_TOKEN", "hunter2"),
    ]);
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.success(), !stdout.is_empty(), "{stdout}{stderr}");
    output.status.success().then(|| documents(&stdout)).ok_or(stderr)
}

fn pipeline(stages: &[&str]) -> Value {
    json!([{"name": "plugins", "array": stages}])
}

#[test]
fn the_plugin_renders_with_argo_cds_variables_and_parameters() {
    let scratch = TempDir::new().unwrap();
    let uses = "${ARGOCD_APP_NAME} ${ARGOCD_APP_PROJECT_NAME} ${ARGOCD_APP_REVISION_SHORT} ${ARGOCD_APP_SOURCE_PATH} \
                ${ARGOCD_ENV_PRICE} ${PRICE}${EMPTY} ${VAULT_TOKEN:-unseen}";
    // In the second, Argo CD has sent only the folder `deploy`.
    for (root, path) in [("copy", "./apps/web/"), ("_cmp_server/request", "deploy/apps/web")] {
        let root = scratch.path().join(root);
        write(&root, "base/a.yaml", &config_map("a", uses));
        write(&root, "base/kustomization.yaml", "resources: [a.yaml]");
        write(&root, "apps/web/kustomization.yaml", "resources: [../../base]");
        let objects = generate(&root.join("apps/web"), path, pipeline(&["kustomize", "envsubst"])).unwrap();
        let expected = format!("team_web team 0123456 {path} $ARGOCD_APP_NAME $ARGOCD_APP_NAME unseen");
        assert_eq!(objects[0]["data"]["key"], expected);
    }

    let chart = scratch.path().join("chart");
    let uses = "{{ .Release.Name }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} \
                {{ .Capabilities.APIVersions.Has `example.com/v1/Widget` }} {{ .Values.size | default 1 }}";
    write(&chart, "Chart.yaml", "apiVersion: v2\nname: other\nversion: 1.0.0\n");
    write(&chart, "templates/a.yaml", &config_map("a", uses));
    write(&chart, "prod.yaml", "size: 9");
    for (parameters, size) in [(Value::Null, 1), (json!([{"name": "helm.valueFiles", "array": ["prod.yaml"]}]), 9)] {
        assert_eq!(generate(&chart, ".", parameters).unwrap()[0]["data"]["key"], format!("web shop 33 true {size}"));
    }
}

#[test]
fn the_plugin_fails_rather_than_print_less() {
    let scratch = TempDir::new().unwrap();
    let root = scratch.path().join("_cmp_server/request");
    write(&root, "empty/a.yaml", "# nothing\n");
    write(&root, "partial/a.yaml", &config_map("a", "1"));
    write(&root, "partial/b.yaml", &config_map("b", "${UNSET}"));
    write(&root, "../another/kustomization.yaml", "configMapGenerator: [{name: theirs}]");
    write(&root, "escape/kustomization.yaml", "resources: [../../another]");
    for (path, parameters, why) in [
        ("empty", Value::Null, "EmptyRender"),
        ("partial", pipeline(&["envsubst"]), "partial/b.yaml"),
        ("partial", pipeline(&["./own.wasm"]), "is a file"),
        ("partial", json!([{"name": "recurse", "string": "true"}]), "there is no parameter \"recurse\""),
        ("escape", Value::Null, "render refused"),
    ] {
        assert_has(&generate(&root.join(path), path, parameters).unwrap_err(), &[why]);
    }
}

#[test]
fn the_component_adds_a_sidecar_whose_volumes_all_exist() {
    let scratch = TempDir::new().unwrap();
    for file in fs::read_dir(DEPLOY).unwrap().map(Result::unwrap) {
        let name = format!("holdfast/{}", file.file_name().display());
        write(scratch.path(), &name, &fs::read_to_string(file.path()).unwrap());
    }
    let server = deployment("argocd-repo-server", "argocd") + "      volumes: [{name: var-files}, {name: plugins}]\n";
    write(scratch.path(), "server.yaml", &server);
    write(scratch.path(), "kustomization.yaml", "resources: [server.yaml]\ncomponents: [holdfast]\n");
    let built = documents(&stdout_of(Command::new("kustomize").arg("build").arg(scratch.path())));
    let [settings, server] = &built[..] else { panic!("{built:?}") };
    let pod = &server["spec"]["template"]["spec"];
    assert_eq!(each(&pod["containers"], "name"), ["holdfast", "main"]);
    let volumes = each(&pod["volumes"], "name");
    assert!(each(&pod["containers"][0]["volumeMounts"], "name").iter().all(|name| volumes.contains(name)));
    assert_eq!(pod["volumes"][0]["configMap"]["name"], settings["metadata"]["name"]);
    assert_eq!(pod["containers"][0]["image"], concat!("localhost/holdfast:", env!("CARGO_PKG_VERSION")));
}
