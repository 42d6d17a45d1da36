//! Where charts and values come from: archives, other folders, remotes and the Application.

use std::{fs, io::Read};

use flate2::{Compression, write::GzEncoder};
use holdfast_plugin_helm::Helm;
use holdfast_sdk::{Remote, testing::MemoryHost};
use serde_json::{Value as Json, json};

use crate::compare::{self, Files, TEMPLATE, chart, host, ours};

const VALUES: (&str, &str) = ("templates/a.yaml", "{kind: A, values: {{ toJson .Values }} }");

fn values(host: &MemoryHost, params: &Json) -> Result<Json, String> {
    ours(host, &params.to_string()).map(|objects| objects[0]["values"].clone())
}

fn with_dependency(repository: &str) -> Files {
    let dependency = json!({"name": "db", "version": "^1", "repository": repository, "alias": "store", "tags": ["a<b"], "import-values": [{"child": "a", "parent": "b"}]});
    chart(&[
        ("Chart.yaml", &format!("{}dependencies: [{dependency}]", compare::CHART)),
        ("../db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.2.0}"),
        ("../db/.helmignore", "skipped.yaml"),
        ("../db/templates/skipped.yaml", "kind: Skipped"),
        ("../db/templates/a.yaml", "{kind: Db, name: {{ .Chart.Name }} }"),
    ])
}

#[test]
fn a_local_dependency_is_as_helm_builds_it() {
    let mut files = with_dependency("file://../db");
    let (printed, home) = compare::helm(&files, &[&["dependency", "build"], &TEMPLATE]).unwrap();
    let expected = Ok(compare::objects(&printed));
    assert_eq!(ours(&host(&files), "{}"), expected);

    let built = |name: &str| (name.to_owned(), fs::read(home.path().join("app").join(name)).unwrap());
    files.extend([built("Chart.lock")]);
    assert_eq!(ours(&host(&files), "{}"), expected, "with Helm's lock");

    let mut edited = files.clone();
    edited.insert("Chart.yaml".to_owned(), String::from_utf8_lossy(&files["Chart.yaml"]).replace("^1", "^1.1").into());
    assert!(ours(&host(&edited), "{}").unwrap_err().starts_with("app/Chart.lock: it is out of step"));

    files.retain(|name, _| !name.starts_with(".."));
    files.extend([built("charts/db-1.2.0.tgz")]);
    assert_eq!(ours(&host(&files), "{}"), expected, "from Helm's archive");
}

#[test]
fn a_remote_dependency_is_fetched_by_its_range_or_at_its_locked_version() {
    use sha2::Digest;
    let repository = "https://charts.example.com";
    let entry = |version: &str| format!(r#"[{{"name":"db","version":"{version}","repository":"{repository}"}}]"#);
    let digest = sha2::Sha256::digest(format!("[{},{}]", entry("^1"), entry("1.1.0")));
    let lock = format!("digest: sha256:{digest:x}\ndependencies: {}", entry("1.1.0"));
    let description = format!("{}dependencies: {}", compare::CHART, entry("^1"));
    for (lock_name, expected) in [("other", "1.2.0"), ("Chart.lock", "1.1.0")] {
        let mut host = host(&chart(&[("Chart.yaml", &description), (lock_name, &lock)]));
        for (version, found) in [("^1", "1.2.0"), ("1.1.0", "1.1.0")] {
            host = host
                .remote(Remote::Chart { repository, name: "db", version }, &format!("/{found}/db"))
                .file(&format!("/{found}/db/Chart.yaml"), format!("{{name: db, version: {found}}}"))
                .file(&format!("/{found}/db/templates/a.yaml"), "version: {{ .Chart.Version }}");
        }
        assert_eq!(ours(&host, "{}").unwrap(), [json!({"version": expected})]);
    }
}

#[test]
fn a_dependency_that_cannot_be_had_is_named() {
    for (repository, expected) in [
        ("file://../../db", "is outside the repository"),
        ("@stable", "give the URL"),
        ("file://../no", "no such folder"),
    ] {
        assert!(ours(&host(&with_dependency(repository)), "{}").unwrap_err().contains(expected), "{repository}");
    }
}

#[test]
fn an_archive_cannot_escape_or_flood() {
    let refusal = |name: &str, size: u64| {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(size);
        header.set_cksum();
        let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
        archive.append(&header, std::io::repeat(0).take(size)).unwrap();
        let host = host(&chart(&[])).file("app/charts/a.tgz", archive.into_inner().unwrap().finish().unwrap());
        ours(&host, "{}").unwrap_err()
    };
    assert!(refusal("a/../../x", 1).contains("is outside the chart's folder"));
    assert!(refusal("a/big", 101 << 20).contains("unpack to more than 100 MiB"));
}

#[test]
fn each_kind_of_values_wins_over_the_one_before() {
    let from = |first: usize, name: &str| Json::from_iter((first..7).map(|at| (format!("k{at}"), name)));
    let files = chart(&[
        VALUES,
        ("values.yaml", &from(0, "chart").to_string()),
        ("v.yaml", &from(1, "file").to_string()),
        ("f.txt", "content"),
    ]);
    let mut params = json!({
        "valueFiles": ["v.yaml"],
        "extraValues": [{"name": "a", "text": from(2, "text").to_string()}, {"name": "b", "path": "k3", "value": {"a": ["1,2"]}}, {"name": "c", "path": "k4", "value": 1}],
        "values": from(4, "values").to_string(),
        "parameters": [{"name": "k5", "value": "$ARGOCD_APP_NAME-${ARGOCD_APP_NAMESPACE}$UNKNOWN$$x"}, {"name": "k6", "value": "x"}],
        "fileParameters": [{"name": "k6", "path": "f.txt"}],
    });
    let mut expected = json!({"k0": "chart", "k1": "file", "k2": "text", "k3": {"a": ["1,2"]}, "k4": "values", "k5": "rel-ns$x", "k6": "content"});
    assert_eq!(values(&host(&files), &params).unwrap(), expected);
    params["valuesObject"] = json!({"k4": "object"});
    expected["k4"] = "object".into();
    assert_eq!(values(&host(&files), &params).unwrap(), expected);
}

#[test]
fn value_files_are_found_as_in_argo_cd() {
    let files = [
        "top.yaml",
        "/$config/env/ref.yaml",
        "app/rel.yaml",
        "app/envs/b.yaml",
        "app/envs/a.yaml",
        "app/envs/0/c.yaml",
    ];
    let host = files.iter().fold(host(&chart(&[VALUES])), |host, file| host.file(file, format!("last: {file}")));
    let last = |names: &[&str]| values(&host, &json!({"valueFiles": names})).map(|values| values["last"].clone());
    assert_eq!(last(&["/top.yaml"]).unwrap(), "top.yaml");
    assert_eq!(last(&["../top.yaml"]).unwrap(), "top.yaml");
    assert_eq!(last(&["$config/env/ref.yaml"]).unwrap(), "/$config/env/ref.yaml");
    assert_eq!(last(&["$config/*/*.yaml"]).unwrap(), "/$config/env/ref.yaml");
    assert_eq!(last(&["$ARGOCD_APP_NAME.yaml"]).unwrap(), "app/rel.yaml");
    assert_eq!(last(&["envs/*.yaml"]).unwrap(), "app/envs/b.yaml");
    assert_eq!(last(&["envs/b.yaml", "envs/*.yaml"]).unwrap(), "app/envs/a.yaml");
    assert_eq!(last(&["envs/**/*.yaml"]).unwrap(), "app/envs/0/c.yaml");
    for (name, expected) in [
        ("$other/a.yaml", "needs a source with `ref: other`"),
        ("$config/../top.yaml", "outside the repository"),
        ("../../a.yaml", "outside the repository"),
        ("https://example.com/a.yaml", "is a URL"),
        ("no/*.yaml", "no value file matches"),
    ] {
        assert!(last(&[name]).unwrap_err().contains(expected), "{name}");
    }
    assert_eq!(
        values(&host, &json!({"valueFiles": ["no.yaml", "no/*"], "ignoreMissingValueFiles": true})),
        Ok(json!({}))
    );
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let host = host(&chart(&[VALUES]));
    for (params, expected) in [
        (json!({"passCredentials": true}), "passCredentials"),
        (json!({"version": "v2"}), "v3 or v4"),
        (json!({"valuesFiles": []}), "valuesFiles"),
        (json!({"releaseName": "Upper"}), "release name"),
        (json!({"extraValues": [{"name": "ConfigMap a", "text": "a: ["}]}), "ConfigMap a:"),
    ] {
        assert!(values(&host, &params).unwrap_err().contains(expected), "{params}");
    }
    assert!(host.render::<Helm>("app", "{}", Some(Vec::new())).unwrap_err()[0].message.contains("first stage"));
}

#[test]
fn the_cluster_answers_lookups_and_capabilities() {
    let template = r#"{{ $one := lookup "v1" "Service" "ns" "a" }}
        facts: {{ list (typeOf $one.spec.port) (len (lookup "v1" "Service" "" "").items) (lookup "v1" "Service" "ns" "no") .Capabilities.KubeVersion.Version .Capabilities.APIVersions | toJson }}"#;
    let service = |namespace| json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a", "namespace": namespace}, "spec": {"port": 80}});
    let host = host(&chart(&[("templates/a.yaml", template)])).live(service("ns")).live(service("other"));
    let host = host.env("KUBE_VERSION", "1.34.3").env("KUBE_API_VERSIONS", "v1,v1/Pod");
    assert_eq!(ours(&host, "{}").unwrap()[0]["facts"], json!(["int64", 2, {}, "v1.34.3", ["v1", "v1/Pod"]]));
}

#[test]
fn the_first_copy_of_a_definition_wins() {
    let definition = |copy| format!("{{kind: CustomResourceDefinition, metadata: {{name: a}}, copy: {copy}}}");
    let files = chart(&[
        ("crds/a.yaml", &definition(1)),
        ("charts/b/Chart.yaml", "{name: b, version: 1.0.0}"),
        ("charts/b/crds/a.yaml", &definition(2)),
    ]);
    let objects = ours(&host(&files), "{}").unwrap();
    assert_eq!((objects.len(), &objects[0]["copy"]), (1, &json!(1)));
}

#[test]
fn a_schema_on_the_web_is_passed_over_with_a_warning_and_the_rest_is_checked() {
    let rules = json!({"pod": {"$ref": "schemas/pod.json#/options"}, "size": {"type": "integer"}});
    let schema = json!({"$id": "https://example.com/values.schema.json", "properties": rules});
    let host = MemoryHost::default()
        .file("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}")
        .file("values.schema.json", schema.to_string());
    let render = |size| {
        let params = json!({"valuesObject": {"pod": {}, "size": size}});
        host.render::<Helm>("", &params.to_string(), None)
    };
    assert!(render(json!(1)).is_ok() && host.logs()[0].1.contains("not checked against schemas/pod.json"));
    assert!(render(json!("large")).unwrap_err()[0].message.contains("do not fit the schema"));
}
