//! Each rule of tenancy, with two tenants.

use holdfast_api::HOME;
use holdfast_source::Digest;
use holdfast_test_support::{Scene, VaultServer, condition, config_map, misbehaving, until};
use serde_json::{Value, json};

use super::team::{Team, credentials, shared_with};
use crate::{
    idle_scene,
    servers::{
        self, http,
        origin::Origin,
        web::{Behaviour, Web},
    },
};

/// The operator lets tenants use the scene's repository, and these.
fn scene_allowing(addresses: &[&str]) -> Scene {
    let mut scene = idle_scene();
    let repository = scene.repo.url();
    scene
        .controller_args
        .extend(addresses.iter().chain([&&*repository]).map(|address| format!("--allow-address={address}")));
    scene.start_controller();
    scene
}

fn in_namespace(namespace: &str, name: &str, value: &str) -> String {
    config_map(name, value).replace("metadata:\n", &format!("metadata:\n  namespace: {namespace}\n"))
}

#[test]
fn an_application_can_do_only_what_its_service_account_can() {
    let scene = scene_allowing(&[]);
    let (red, blue) = (Team::new(&scene, "red"), Team::new(&scene, "blue"));
    let mark = scene.plane().audit_mark();
    ["a", "b", "c", "d"]
        .iter()
        .for_each(|name| _ = scene.repo.write(&format!("web/{name}.yaml"), config_map(name, "1")));
    scene.repo.commit();
    red.declare("web", json!({}));
    blue.declare("web", json!({}));
    red.reaches("web", "Synced", "");
    scene.repo.remove("web/d.yaml").commit();
    until("the prune", || red.get("ConfigMap", "d").is_none().then_some(()));

    let about_red = scene
        .plane()
        .requests_since(mark)
        .into_iter()
        .filter(|it| it.uri.contains(&format!("/namespaces/{}/", red.namespace)));
    let (as_red, as_controller): (Vec<_>, Vec<_>) =
        about_red.partition(|it| it.acting_as == format!("system:serviceaccount:{}:default", red.namespace));
    assert!(
        ["patch", "get", "list", "delete"].iter().all(|verb| as_red.iter().any(|it| it.verb == *verb)),
        "{as_red:#?}"
    );
    let is_bookkeeping = |it: &&holdfast_test_support::Request| {
        let is_input = matches!(&*it.verb, "list" | "watch") && matches!(&*it.resource, "secrets" | "configmaps");
        it.acting_as.is_empty() && (is_input || it.resource == "events" || it.uri.contains("/status"))
    };
    assert_eq!(as_controller.iter().filter(is_bookkeeping).count(), as_controller.len(), "{as_controller:#?}");

    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: grab}}";
    for (folder, manifest) in [("theirs", &*in_namespace(&blue.namespace, "planted", "1")), ("wide", role)] {
        scene.repo.write(&format!("{folder}/a.yaml"), manifest).commit();
        red.declare(folder, json!({}));
        red.reaches(folder, "SyncFailed", "is forbidden");
    }
    assert!(blue.get("ConfigMap", "planted").is_none());
    red.declare("web", json!({"serviceAccountName": "powerless"}));
    red.reaches("web", "Synced", "");
    scene.repo.write("web/a.yaml", config_map("a", "2")).commit();
    red.reaches("web", "SyncFailed", "powerless");
}

#[test]
fn an_object_that_one_tenant_holds_is_never_anothers_even_where_both_may_write() {
    let scene = scene_allowing(&[]);
    let (red, blue) = (Team::new(&scene, "red"), Team::new(&scene, "blue"));
    [&red, &blue].iter().for_each(|team| team.may_edit(&scene.namespace));
    let common = json!({"destination": {"namespace": scene.namespace}});
    scene.repo.write("reds/a.yaml", config_map("wanted", "red")).write("blues/a.yaml", config_map("wanted", "blue"));
    ["b", "c", "d"].iter().for_each(|name| _ = scene.repo.write(&format!("reds/{name}.yaml"), config_map(name, "1")));
    scene.repo.commit();
    red.declare("reds", common.clone());
    red.reaches("reds", "Synced", "");
    let uid = scene.uid("ConfigMap", "wanted");

    // Nor does a forged inventory help, whether it is put beside the Application or rendered.
    blue.declare("blues", common);
    let status = until("a conflict", || {
        Some(blue.get("Application", "blues")?["status"].take())
            .filter(|it| condition(it, "Conflict")["status"] == "True")
    });
    assert!(
        condition(&status, "Conflict")["message"].as_str().unwrap().starts_with("Application of another namespace"),
        "{status}"
    );
    assert_eq!(status["health"]["status"], "Missing", "the controller's watch says nothing to blue about red's object");
    let uid_of =
        |team: &Team, app| team.get("Application", app).unwrap()["metadata"]["uid"].as_str().unwrap().to_owned();
    let reds = scene.plane().get("Secret", HOME, &format!("holdfast-inventory-{}", uid_of(&red, "reds"))).unwrap();
    let labels = reds["metadata"]["labels"].to_string().replace(&uid_of(&red, "reds"), &uid_of(&blue, "blues"));
    let metadata = json!({"name": format!("holdfast-inventory-{}", uid_of(&blue, "blues")), "labels": labels.parse::<Value>().unwrap()});
    let mut forged = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": reds["data"]});
    blue.put(forged.clone());
    forged["metadata"]["namespace"] = HOME.into();
    scene.repo.write("blues/forged.yaml", forged.to_string()).commit();
    blue.reaches("blues", "ForbiddenObject", "the controller's own");
    scene.repo.remove("blues/forged.yaml").commit();
    until("the refusal to end", || {
        (condition(&blue.get("Application", "blues")?["status"], "Rendered")["status"] == "True").then_some(())
    });
    assert_eq!(scene.get("ConfigMap", "wanted").unwrap()["data"]["key"], "red");
    assert!(condition(&red.reaches("reds", "Synced", ""), "Conflict").is_null());

    // There is no handover between tenants: the object is deleted, and the other's is a new one.
    scene.repo.remove("reds/a.yaml").commit();
    until("blue's own", || scene.get("ConfigMap", "wanted").filter(|it| it["data"]["key"] == "blue"));
    assert_ne!(scene.uid("ConfigMap", "wanted"), uid);
    assert!(scene.get("ConfigMap", "b").is_some());
}

#[test]
fn a_private_repository_is_read_only_with_the_tenants_own_or_shared_credentials() {
    let origin = Origin::empty();
    origin.write("web/a.yaml", config_map("private", "1"));
    let commit = origin.commit();
    let web = Web::serve(&origin, Behaviour { needs_login: true, ..Behaviour::default() });
    let scene = scene_allowing(&[servers::authority(&web.url)]);
    let (red, blue) = (Team::new(&scene, "red"), Team::new(&scene, "blue"));
    let login = credentials(
        "repository",
        "git",
        json!({"url": web.url, "username": "deploy", "password": http::PASSWORD, "ca.crt": http::trusting().ca_pem}),
    );
    scene.plane().put(&login);
    red.put(login.clone());
    // The commit's id needs no poll, so only the cache's own rules keep it from blue.
    let source = json!({"source": {"repoURL": web.url, "targetRevision": commit}});
    red.declare("web", source.clone());
    red.reaches("web", "Synced", "");
    blue.declare("web", source);
    blue.reaches("web", "SourceUnavailable", "");
    scene.plane().put(&shared_with(login.clone(), &red));
    assert_eq!(scene.holdfast(&["refresh", "web", "-n", &blue.namespace]).status.code(), Some(3));
    assert!(blue.get("ConfigMap", "private").is_none());

    scene.plane().put(&shared_with(login, &blue));
    blue.reaches("web", "Synced", "");
    assert_eq!(scene.logged("ran plugin").len(), 2, "tenants share no cached render");
}

#[test]
fn stores_and_plugins_are_the_tenants_own_or_shared() {
    let scene = scene_allowing(&[]);
    let (red, blue) = (Team::new(&scene, "red"), Team::new(&scene, "blue"));
    scene.repo.write("plugin.wasm", misbehaving()).write("plugged/a.yaml", config_map("plugged", "1"));
    scene.repo.write("web/a.yaml", config_map("filled", "<path:db#password>")).commit();
    let resource = |kind, spec| json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": kind, "metadata": {"name": "common", "namespace": HOME}, "spec": spec});
    let store = resource("SecretStore", json!({"kubernetes": {}, "paths": ["db"]}));
    let mut plugin = resource(
        "Plugin",
        json!({"git": {"repoURL": scene.repo.url(), "path": "plugin.wasm"}, "digest": Digest::of(misbehaving()).to_string()}),
    );
    let secret = |value| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db", "namespace": HOME}, "stringData": {"password": value}});
    [&store, &plugin, &secret("the operator's")].iter().for_each(|object| drop(scene.plane().put(object)));
    [store.clone(), plugin.clone(), secret("red's")].into_iter().for_each(|object| red.put(object));

    for team in [&red, &blue] {
        team.declare("web", json!({"source": {"plugins": [{"name": "vault", "params": {"store": "common"}}]}}));
        team.declare("plugged", json!({"source": {"plugins": [{"name": "common", "params": {"mode": "reverse"}}]}}));
    }
    let value = |team: &Team| team.get("ConfigMap", "filled").unwrap()["data"]["key"].take();
    ["web", "plugged"].iter().for_each(|app| drop(red.reaches(app, "Synced", "")));
    assert_eq!(value(&red), "red's");
    blue.reaches("web", "SecretUnavailable", "has no SecretStore");
    blue.reaches("plugged", "PluginNotFound", "no such plugin");

    [store, plugin.clone()].into_iter().for_each(|object| drop(scene.plane().put(&shared_with(object, &blue))));
    ["web", "plugged"].iter().for_each(|app| drop(blue.reaches(app, "Synced", "")));
    assert_eq!([value(&red), value(&blue)], ["red's", "the operator's"]);

    plugin["spec"]["limits"] = json!({"timeout": "1h"});
    red.put(plugin);
    red.reaches("plugged", "InvalidSpec", "may not exceed the controller's");
}

#[test]
fn a_tenant_cannot_aim_the_controller_at_its_own_machine() {
    let scene = scene_allowing(&[]);
    let (red, other) = (Team::new(&scene, "red"), Origin::new());
    let web = Web::serve_in_the_clear(&other);
    let (address, refusal) = (servers::authority(&web.url), "the outbound policy refuses");
    let by_name = format!("http://{}", address.replace("127.0.0.1", "localhost"));
    scene.repo.write("base/kustomization.yaml", format!("resources: ['{}.git//app?ref=main']", web.url));
    scene.repo.write("web/a.yaml", config_map("a", "<path:secret/data/db#password>")).commit();

    let resource = |kind, name, spec| json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    red.put(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "token"}, "stringData": {"token": "t"}}));
    for (name, server) in [("by-address", format!("http://{address}")), ("by-name", by_name)] {
        red.put(resource(
            "SecretStore",
            name,
            json!({"vault": {"server": server, "auth": {"token": {"name": "token", "key": "token"}}}}),
        ));
    }
    red.put(resource(
        "Plugin",
        "near",
        json!({"url": format!("{}/plugin.wasm", web.url), "digest": Digest::of(b"").to_string()}),
    ));
    red.put(credentials("cluster", "near", json!({"server": format!("https://{address}")})));
    let stage = |name, params| json!({"source": {"path": "web", "plugins": [{"name": name, "params": params}]}});
    let attempts = [
        ("SourceUnavailable", json!({"source": {"repoURL": other.url()}})),
        ("SourceUnavailable", json!({"source": {"repoURL": format!("file://{}", other.url())}})),
        ("SourceUnavailable", json!({"source": {"repoURL": web.url}})),
        ("SourceUnavailable", json!({"source": {"repoURL": web.url, "chart": "app", "path": null}})),
        ("HostCallFailed", json!({"source": {"path": "base"}})),
        ("SecretUnavailable", stage("vault", json!({"store": "by-address"}))),
        ("SecretUnavailable", stage("vault", json!({"store": "by-name"}))),
        ("SourceUnavailable", stage("near", json!({}))),
        ("ClusterUnavailable", json!({"destination": {"name": "near"}})),
    ];
    for (reason, spec) in attempts {
        red.declare("web", spec);
        red.reaches("web", reason, refusal);
    }
    assert_eq!(web.seen.lock().unwrap().requests, 0);

    // The operator's own Application may.
    scene.declare("web", json!({"source": {"repoURL": web.url, "path": ""}}));
    until("a request", || (web.seen.lock().unwrap().requests > 0).then_some(()));
}

#[test]
fn one_tenants_hung_plugins_and_dead_remotes_do_not_hold_up_anothers() {
    let (mut scene, dead) = (idle_scene(), format!("127.0.0.1:{}", servers::silent_port()));
    scene.install_plugin("misbehaving", misbehaving());
    let allowed = [scene.repo.url(), dead.clone()].map(|address| format!("--allow-address={address}"));
    scene.controller_args.extend(allowed.into_iter().chain(["--plugin-timeout=1h".to_owned()]));
    scene.start_controller();
    let (red, blue) = (Team::new(&scene, "red"), Team::new(&scene, "blue"));
    scene.repo.write("web/a.yaml", config_map("a", "1")).commit();
    // More than all tenants together may run. Each waits for a remote that never answers.
    for number in 0..70 {
        scene.repo.write(
            &format!("slow-{number}/kustomization.yaml"),
            format!("resources: ['http://{dead}/{number}.git//a']"),
        );
    }
    scene.repo.commit();
    for number in 0..70 {
        red.declare(&format!("slow-{number}"), json!({"interval": "1h"}));
        red.declare(&format!("dead-{number}"), json!({"source": {"repoURL": format!("http://{dead}/{number}")}}));
    }
    red.declare(
        "spins",
        json!({"source": {"path": "web", "plugins": [{"name": "misbehaving", "params": {"mode": "loop"}}]}}),
    );

    blue.declare("web", json!({}));
    blue.reaches("web", "Synced", "");
    scene.declare("web", json!({}));
    scene.status_where("web", "Synced", |status| status["sync"]["status"] == "Synced");
    let waiting = scene.plane().list("Application", &red.namespace).into_iter().filter(|it| it["status"].is_null());
    assert!(waiting.count() > 70, "red's were still waiting");
}

#[test]
fn two_tenants_that_render_the_same_files_at_once_each_read_vault_in_their_own_role() {
    let vault = VaultServer::start();
    let scene = scene_allowing(&[servers::authority(&vault.address)]);
    vault.post("sys/auth/userpass", json!({"type": "userpass"}));
    for name in ["red", "blue"] {
        scene
            .repo
            .write(&format!("{name}/a.yaml"), config_map(name, &format!("<path:secret/data/{name}/db#password>")));
    }
    scene.repo.commit();
    // The names of the store, its Secret and the Applications are the same in both.
    let teams = ["red", "blue"].map(|name| {
        let team = Team::new(&scene, name);
        vault.policy(name);
        vault.put(&format!("{name}/db"), json!({"password": format!("{name}'s own")}));
        vault.post(&format!("auth/userpass/users/{name}"), json!({"password": name, "token_policies": [name]}));
        team.put(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}, "stringData": {"key": name}}));
        let store = vault.store(json!({"userpass": {"username": name, "password": {"name": "login", "key": "key"}}}));
        team.put(json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "SecretStore", "metadata": {"name": "default"}, "spec": {"vault": store}}));
        for app in ["red", "blue"] {
            team.declare(app, json!({"source": {"plugins": [{"name": "vault"}]}}));
        }
        team
    });

    // Each commit has all four render at once.
    for commit in (0..3).map(|_| scene.repo.commit()) {
        for (team, own, other) in [(&teams[0], "red", "blue"), (&teams[1], "blue", "red")] {
            until("both to render the commit", || {
                let statuses =
                    [team.reaches(own, "Synced", ""), team.reaches(other, "SecretUnavailable", "denied permission")];
                statuses.iter().all(|status| status["sync"]["revision"] == commit).then_some(())
            });
            assert_eq!(team.get("ConfigMap", own).unwrap()["data"]["key"], format!("{own}'s own"));
            assert_eq!(team.get("ConfigMap", other), None);
        }
    }
}
