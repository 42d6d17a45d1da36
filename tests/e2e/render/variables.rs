//! Where variables come from, and what `envsubst` does with them inside a pipeline.

use std::sync::Arc;

use holdfast_objects::Reason;
use holdfast_render::{ClusterFacts, Context, Job, UseCache};
use serde_json::json;

use super::project::{Project, assert_mentions, config_map, to_json};

#[test]
fn quoting_and_lines_survive_an_earlier_stage() {
    let project = Project::new();
    let text = format!("{}spec:\n  replicas: ${{COUNT}}\n  note: ${{NOTE}}\n", config_map("a", "${COUNT}"));
    project.repo.write("app/a.yaml", text);
    let after = |env| format!("plugins: [{{name: directory}}, {{name: envsubst, env: {env}}}]");
    let object = &project.objects(&after(r#"[{name: COUNT, value: "3"}, {name: NOTE, value: "x\nkind: Secret"}]"#))[0];
    assert_eq!(object["data"], json!({"value": "3"}));
    assert_eq!(object["spec"], json!({"replicas": 3, "note": "x\nkind: Secret"}));
    let message = project.refusal(&after(r#"[{name: COUNT, value: "3"}]"#), Reason::PluginError);
    assert_mentions(&message, &["envsubst: app/a.yaml:8: `${NOTE}` is not declared"]);
}

#[test]
fn names_that_become_equal_conflict() {
    let project = Project::with_two_objects();
    project.repo.write("app/c.yaml", config_map("'${NAME:-a}'", "3"));
    let message = project.refusal("plugins: [{name: envsubst}]", Reason::ConflictingDuplicates);
    assert_mentions(&message, &["app/a.yaml:1", "app/c.yaml:1"]);
}

fn in_cluster(job: Job, cluster: ClusterFacts) -> Job {
    Job { context: Context { cluster, ..Arc::into_inner(job.context).unwrap() }.into(), ..job }
}

#[test]
fn argo_cds_variables_are_set() {
    let project = Project::new();
    let names = "APP_NAME APP_NAMESPACE APP_PROJECT_NAME APP_SOURCE_PATH APP_SOURCE_REPO_URL APP_SOURCE_TARGET_REVISION \
                 APP_REVISION APP_REVISION_SHORT APP_REVISION_SHORT_8 APP_PARAMETERS ENV_HOST";
    let uses: String = names.split(' ').map(|name| format!("$ARGOCD_{name} ")).collect();
    project.repo.write("app/a.yaml", config_map("a", &format!("{uses}$KUBE_VERSION $KUBE_API_VERSIONS")));
    let job = project.job_at_new_commit(
        "targetRevision: main\nplugin: {name: envsubst, parameters: [{name: keep, array: [X]}], \
         env: [{name: HOST, value: '$ARGOCD_APP_NAME.${ARGOCD_APP_NAMESPACE}/$$ARGOCD_APP_NAME/$other'}]}",
    );
    let api_versions = Ok(Some(["v1".to_owned(), "apps/v1".to_owned()].into()));
    let job = in_cluster(job, ClusterFacts { version: Some("1.34.3".to_owned()), api_versions });
    let objects = to_json(&project.renderer.render(&job, UseCache::Yes).result.unwrap());
    let commit = project.repo.git(&["rev-parse", "HEAD"]);
    let expected = format!(
        "web shop default app https://***@git.example.com/platform.git main {commit} {commit:.7} {commit:.8} \
         [{{\"array\":[\"X\"],\"name\":\"keep\"}}] web.shop/$ARGOCD_APP_NAME/$other 1.34.3 v1,apps/v1"
    );
    assert_eq!(objects[0]["data"]["value"], expected);
}

#[test]
fn failed_discovery_fails_only_a_plugin_that_asks() {
    let project = Project::with_two_objects();
    let render = || {
        let cluster = ClusterFacts { version: None, api_versions: Err("discovery answered 503".to_owned()) };
        project.renderer.render(&in_cluster(project.job_in_folder("plugin: {name: envsubst}"), cluster), UseCache::Yes)
    };
    assert_eq!(render().result.unwrap().objects().len(), 2);
    project.repo.write("app/c.yaml", config_map("c", "${KUBE_API_VERSIONS:-none}"));
    assert_eq!(render().result.unwrap_err(), Reason::HostCallFailed.because("envsubst: discovery answered 503"));
}

#[test]
fn env_overrides_config_maps_whose_values_are_literal() {
    let mut project = Project::new();
    let data = [("A", "from-map"), ("B", "overridden"), ("D", "$ARGOCD_APP_NAME")];
    project.config_maps.insert("vars".to_owned(), data.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
    project.repo.write("app/a.yaml", config_map("a", "$A $B $C $D"));
    let objects = project.objects(
        "plugins: [{name: envsubst, envFrom: [{configMapRef: {name: vars}}, {configMapRef: {name: x, optional: true}}], \
         env: [{name: B, value: inline}, {name: C, valueFrom: {configMapKeyRef: {name: vars, key: A}}}]}]",
    );
    assert_eq!(objects[0]["data"]["value"], "from-map inline from-map $ARGOCD_APP_NAME");
}

#[test]
fn a_stage_sees_neither_another_stages_variables_nor_the_processs() {
    let project = Project::new();
    project.repo.write("app/a.yaml", config_map("a", "${A:-unset} ${PATH:-unset}"));
    let objects = project.objects("plugins: [{name: directory, env: [{name: A, value: set}]}, {name: envsubst}]");
    assert_eq!(objects[0]["data"]["value"], "unset unset");
}
