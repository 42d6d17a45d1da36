//! Charts, bases and submodules that are not in the Application's own repository.

use std::{fs, process::Command};

use holdfast_test_support::{Scene, config_map, stdout_of, until};
use serde_json::json;

use super::{await_refusal, await_shown, chart_yaml, commit_chart, idle_scene, showing};
use crate::{
    production::team::credentials,
    servers::{
        authority,
        charts::{Shop, helm},
        http,
        origin::Origin,
        web::{Behaviour, Web},
    },
};

/// Packs the chart `db` with real Helm. Its ConfigMap shows its version and its value `size`.
fn publish(shop: &Shop, version: &str, more: &str) {
    fs::create_dir_all(shop.dir.path().join("db/templates")).unwrap();
    shop.write("db/Chart.yaml", chart_yaml("db", version));
    shop.write("db/values.yaml", "size: small");
    shop.write(
        "db/templates/all.yaml",
        showing("'{{ .Release.Name }}-db'", r#"print .Chart.Version " " .Values.size"#) + more,
    );
    stdout_of(helm(shop.dir.path()).args(["package", "db"]));
    shop.index(&[]);
}

/// The controller has the credentials for this server, and may follow a repository's contents to it.
fn scene_with(url: &str) -> Scene {
    let mut scene = idle_scene();
    scene.controller_args.push(format!("--allow-address={}", authority(url)));
    scene.start_controller();
    scene.plane().put(&login(url));
    scene
}

fn login(url: &str) -> serde_json::Value {
    credentials(
        "repo-creds",
        "login",
        json!({"url": url, "username": "deploy", "password": http::PASSWORD, "ca.crt": http::trusting().ca_pem}),
    )
}

#[test]
fn a_chart_follows_its_range_takes_values_from_another_source_and_can_be_rolled_back() {
    let shop = Shop::private();
    publish(&shop, "1.0.0", "");
    let scene = scene_with(&shop.url);
    let commit =
        scene.repo.write("env/prod.yaml", "size: large").write("extra/a.yaml", config_map("extra", "1")).commit();
    let sources = |file| {
        json!({"source": null, "sources": [
            {"repoURL": shop.url, "chart": "db", "targetRevision": "1.x", "helm": {"valueFiles": [file]}},
            {"repoURL": scene.repo.url(), "ref": "values"},
            {"repoURL": scene.repo.url(), "path": "extra"},
        ]})
    };
    scene.declare("shop", sources("$values/env/prod.yaml"));
    scene.synced("shop", &format!("1.0.0,{commit},{commit}"));
    await_shown(&scene, "shop-db", "1.0.0 large");

    publish(&shop, "2.0.0", "");
    publish(&shop, "1.1.0", &config_map("only-in-1-1", "1"));
    scene.synced("shop", &format!("1.1.0,{commit},{commit}"));
    // A new version is a cause in the source, so what it drops is pruned with no hold.
    publish(&shop, "1.2.0", "");
    let commit = scene.repo.write("env/prod.yaml", "size: huge").commit();
    scene.synced("shop", &format!("1.2.0,{commit},{commit}"));
    assert_eq!(scene.names("ConfigMap"), ["extra", "shop-db"]);

    let file = scene.dir().join("app.yaml");
    fs::write(
        &file,
        format!("{}\n---\n{}", scene.manifest("shop", sources("$values/env/prod.yaml")), login(&shop.url)),
    )
    .unwrap();
    let mut render = Command::new(env!("CARGO_BIN_EXE_holdfast"));
    render
        .env("HOLDFAST_CACHE_DIR", scene.dir().join("cache"))
        .current_dir(scene.repo.path())
        .arg("render")
        .arg("-f")
        .arg(file);
    assert!(stdout_of(&mut render).contains("1.2.0 huge"));

    assert!(scene.holdfast(&["rollback", "shop", "1"]).status.success());
    await_shown(&scene, "shop-db", "1.0.0 large");
    scene.declare("shop", sources("$valuse/env/prod.yaml"));
    await_refusal(&scene, "shop", "PluginError", &["sources[0]", "$valuse"]);
}

#[test]
fn dependencies_keep_to_the_lock_and_are_fetched_for_a_chart_that_holds_secrets() {
    let shop = Shop::private();
    publish(&shop, "1.0.0", "");
    let scene = scene_with(&shop.url);
    commit_chart(&scene, "shop", "");
    let dependencies = format!("dependencies: [{{name: db, version: 1.x, repository: '{}'}}]", shop.url);
    scene.repo.write("shop/Chart.yaml", chart_yaml("shop", "1.0.0") + &dependencies);
    shop.write("ca.crt", http::trusting().ca_pem.unwrap());
    let in_shop = || helm(shop.dir.path());
    stdout_of(
        in_shop()
            .args(["repo", "add", "shop", &shop.url, "--username=deploy", "--password", http::PASSWORD, "--ca-file"])
            .arg(shop.dir.path().join("ca.crt")),
    );
    stdout_of(in_shop().args(["dependency", "update"]).arg(scene.repo.path().join("shop")));
    let commit = scene.repo.remove("shop/charts").commit();
    publish(&shop, "1.1.0", "");

    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "size", "namespace": "holdfast-system"}, "stringData": {"size": "secret"}});
    scene.plane().put(&secret);
    scene.declare("shop", json!({"source": {"helm": {"valuesFrom": [{"secretKeyRef": {"name": "size", "key": "size"}, "targetPath": "db.size"}]}}}));
    scene.synced("shop", &commit);
    await_shown(&scene, "shop-db", "1.0.0 secret");
    scene.repo.remove("shop/Chart.lock").commit();
    await_shown(&scene, "shop-db", "1.1.0 secret");
    publish(&shop, "1.2.0", "");
    await_shown(&scene, "shop-db", "1.2.0 secret");
}

#[test]
fn a_kustomization_patches_charts_that_generate_passwords() {
    let shop = Shop::private();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: '{{ .Release.Name }}'}, stringData: {password: '{{ randAlphaNum 24 }}'}}";
    ["1.0.0", "2.0.0"].iter().for_each(|version| publish(&shop, version, secret));
    let scene = scene_with(&shop.url);
    let chart = |release, version| json!({"name": "db", "repo": shop.url, "version": version, "releaseName": release, "namespace": scene.namespace, "valuesInline": {"size": release}});
    let commit_with = |team| {
        let kustomization =
            json!({"helmCharts": [chart("old", "1.0.0"), chart("new", "2.0.0")], "commonAnnotations": {"team": team}});
        scene.repo.write("web/kustomization.yaml", kustomization.to_string()).commit()
    };
    let commit = commit_with("red");
    scene.declare("web", json!({}));
    scene.synced("web", &commit);
    [("old-db", "1.0.0 old"), ("new-db", "2.0.0 new")]
        .iter()
        .for_each(|(name, value)| await_shown(&scene, name, value));
    let passwords = || ["old", "new"].map(|name| scene.get("Secret", name).unwrap()["data"].take());
    let first = passwords();
    assert_ne!(first[0], first[1]);
    scene.synced("web", &commit_with("blue"));
    assert_eq!(
        (passwords(), &scene.get("Secret", "old").unwrap()["metadata"]["annotations"]["team"]),
        (first, &json!("blue"))
    );
}

#[test]
fn a_remote_base_that_advances_behind_an_unchanged_commit_is_noticed() {
    let base = Origin::empty();
    base.write("base/kustomization.yaml", "resources: [a.yaml, b.yaml]");
    ["a", "b"].iter().for_each(|name| base.write(format!("base/{name}.yaml"), config_map(name, "1")));
    base.commit();
    let web = Web::serve(&base, Behaviour { needs_login: true, ..Behaviour::default() });
    let mut scene = scene_with(&web.url);
    let commit = scene
        .repo
        .write("web/kustomization.yaml", format!("namePrefix: prod-\nresources: ['{}//base']", web.url))
        .commit();
    scene.declare("web", json!({}));
    scene.synced("web", &commit);
    base.write("base/a.yaml", config_map("a", "2"));
    base.commit();
    await_shown(&scene, "prod-a", "2");

    base.write("base/a.yaml", "kind: [");
    base.commit();
    await_refusal(&scene, "web", "PluginError", &["/repo~", "/base/a.yaml:"]);
    // Nobody in this repository asked for the deletion.
    base.write("base/kustomization.yaml", "resources: [b.yaml]");
    base.commit();
    assert_eq!(scene.held("web", &commit)["objects"][0]["name"], "prod-a");

    scene.controller_args.pop();
    scene.start_controller();
    await_refusal(&scene, "web", "HostCallFailed", &["--allow-address"]);
}

#[test]
fn a_submodule_is_read_and_one_that_cannot_be_fetched_is_no_empty_folder() {
    let inner = Origin::empty();
    inner.write("a.yaml", config_map("inner", "1"));
    let pinned = inner.commit();
    let web = Web::serve(&inner, Behaviour { needs_login: true, ..Behaviour::default() });
    let scene = scene_with(&web.url);
    scene
        .repo
        .write("web/own.yaml", config_map("own", "1"))
        .write(".gitmodules", format!("[submodule \"lib\"]\npath = web/lib\nurl = {}\n", web.url))
        .commit();
    let link = |commit: &str| {
        scene.repo.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{commit},web/lib")]);
        scene.repo.git(&["commit", "--quiet", "--message=link"]);
    };
    link(&pinned);
    scene.declare("web", json!({"source": {"directory": {"recurse": true}}}));
    until("the submodule's object", || scene.get("ConfigMap", "inner"));
    link(&"1".repeat(40));
    await_refusal(&scene, "web", "HostCallFailed", &["web/lib"]);
    assert_eq!(scene.names("ConfigMap"), ["inner", "own"]);
}
