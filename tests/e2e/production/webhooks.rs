//! A signed webhook brings a commit at once, whichever replica gets it. Nothing else does.

use std::{
    io::{Read, Write},
    net::TcpStream,
    thread,
};

use holdfast_api::HOME;
use holdfast_test_support::{Controller, Repo, Scene, config_map, plain_client, until};
use ring::hmac;
use serde_json::{Value, json};

use super::team::Team;
use crate::idle_scene;

const SECRET: &str = "the operator's secret";
const LISTEN: &str = "--listen-webhooks=127.0.0.1:0";

/// One path of one replica.
struct Hook {
    address: String,
    path: String,
}

impl Hook {
    fn of(replica: &Controller, path: &str) -> Self {
        Self { address: replica.address("serving webhooks"), path: path.to_owned() }
    }

    /// Asks again if it is told to slow down.
    fn post(&self, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        until("an answer", || {
            let request = plain_client().post(format!("http://{}{}", self.address, self.path)).body(body.to_owned());
            let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
            let response = request.send().unwrap();
            (response.status() != 429).then(|| (response.status().as_u16(), response.text().unwrap()))
        })
    }

    /// As a generic sender.
    fn push(&self, secret: &str, url: &str) -> (u16, String) {
        self.post(&[("Authorization", &format!("Bearer {secret}"))], &json!({"repoURL": url}).to_string())
    }

    fn github(&self, event: &str, body: &str) -> u16 {
        self.post(
            &[("X-GitHub-Event", event), ("X-Hub-Signature-256", &format!("sha256={}", sign(SECRET, body)))],
            body,
        )
        .0
    }

    /// Sets the namespace's secret, and returns once this replica knows it.
    fn set_secret(&self, scene: &Scene, namespace: &str, secret: &str) {
        let metadata = json!({"name": "holdfast-webhook", "namespace": namespace});
        let data = json!({"secret": format!("{secret}\n")});
        scene.plane().put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}));
        let ping = [("X-Gitlab-Token", secret), ("X-Gitlab-Event", "Note Hook")];
        until("the secret to be known", || (self.post(&ping, "{}").0 == 200).then_some(()));
    }
}

fn sign(secret: &str, body: &str) -> String {
    let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
    tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// No test lasts until its next poll.
fn unpolled() -> Value {
    json!({"interval": "1h"})
}

fn edit(repo: &Repo, app: &str, value: &str) -> String {
    repo.write(&format!("{app}/a.yaml"), config_map(app, value)).commit()
}

/// A controller that has synced `web`.
fn listening() -> (Scene, Hook) {
    let mut scene = idle_scene();
    scene.controller_args.extend([LISTEN, "--listen=127.0.0.1:0", "--log-level=debug"].map(String::from));
    scene.start_controller();
    let (hook, commit) = (Hook::of(scene.controller.as_ref().unwrap(), "/webhook"), edit(&scene.repo, "web", "first"));
    scene.declare("web", unpolled());
    scene.synced("web", &commit);
    (scene, hook)
}

fn batches(scene: &Scene) -> u64 {
    let Some(lease) = scene.plane().get("Lease", HOME, "holdfast-pushes") else { return 0 };
    let batch = lease["metadata"]["annotations"]["holdfast.dev/pushes"].as_str().unwrap();
    serde_json::from_str::<Value>(batch).unwrap()["number"].as_u64().unwrap()
}

#[test]
fn each_senders_push_is_synced_at_once_and_a_burst_loses_nothing() {
    let (scene, hook) = listening();
    hook.set_secret(&scene, HOME, SECRET);
    let commit = edit(&scene.repo, "twin", "first");
    scene.repo.git(&["branch", "other"]);
    scene.declare("twin", json!({"interval": "2h", "source": {"targetRevision": "other"}}));
    scene.synced("twin", &commit);

    let url = format!("file://{}.git", scene.repo.url());
    let github = json!({"repository": {"clone_url": "https://example.com/other.git", "ssh_url": url}}).to_string();
    let gitea = json!({"repository": {"clone_url": url}}).to_string();
    let gitlab = json!({"project": {"git_http_url": url}}).to_string();
    let form =
        format!("payload={}", percent_encoding::utf8_percent_encode(&github, percent_encoding::NON_ALPHANUMERIC));
    let long = json!({"commits": "x".repeat(1 << 20)}).to_string();
    let senders: [(&str, &dyn Fn() -> u16); 6] = [
        ("github", &|| hook.github("push", &github)),
        ("form", &|| hook.github("push", &form)),
        ("long", &|| hook.github("push", &long)),
        ("gitea", &|| hook.post(&[("X-Gitea-Event", "push"), ("X-Gitea-Signature", &sign(SECRET, &gitea))], &gitea).0),
        ("gitlab", &|| hook.post(&[("X-Gitlab-Event", "Push Hook"), ("X-Gitlab-Token", SECRET)], &gitlab).0),
        ("generic", &|| hook.push(SECRET, &url).0),
    ];
    for (at, (name, send)) in senders.into_iter().enumerate() {
        let (polls, commit) = (scene.logged("polled").len(), edit(&scene.repo, "web", name));
        assert_eq!(send(), 202, "{name}");
        scene.synced("web", &commit);
        assert!(at > 0 || scene.logged("polled").len() == polls + 1, "both feeds share one poll");
    }
    assert_eq!([hook.github("ping", &github), hook.github("push", "{}"), hook.github("push", "junk")], [200, 400, 400]);

    let before = batches(&scene);
    let last = thread::scope(|scope| {
        (0..40).for_each(|_| _ = scope.spawn(|| assert_eq!(hook.push(SECRET, &url).0, 202)));
        let commit = edit(&scene.repo, "web", "last");
        assert_eq!(hook.push(SECRET, &url).0, 202);
        commit
    });
    scene.synced("web", &last);
    assert!(batches(&scene) - before < 20);
}

#[test]
fn strangers_learn_nothing_cause_nothing_and_starve_nobody() {
    let (scene, hook) = listening();
    let (controller, url) = (scene.controller.as_ref().unwrap(), scene.repo.url());
    let refusal = hook.push(SECRET, &url);
    assert_eq!(refusal.0, 401, "there is no Secret yet");
    assert_eq!(hook.post(&[("X-Gitlab-Token", ""), ("X-Gitea-Signature", &sign("", ""))], ""), refusal);
    hook.set_secret(&scene, HOME, SECRET);

    let (commit, mark, polls) =
        (edit(&scene.repo, "web", "second"), scene.plane().audit_mark(), scene.logged("polled"));
    assert_eq!(hook.push("wrong", &url), refusal);
    assert_eq!(hook.post(&[], "{}"), refusal);
    assert_eq!(hook.post(&[("X-Gitea-Signature", &sign(SECRET, "another body"))], "{}"), refusal);
    for namespace in [&scene.namespace, "absent"] {
        assert_eq!(Hook::of(controller, &format!("/webhook/{namespace}")).push(SECRET, &url), refusal);
    }
    assert_eq!(Hook::of(controller, "/metrics").post(&[], "").0, 404);
    let status_of = |request: &str| {
        let (mut stream, mut line) = (TcpStream::connect(&hook.address).unwrap(), [0; 12]);
        stream.write_all(request.as_bytes()).and_then(|()| stream.read_exact(&mut line)).unwrap();
        String::from_utf8_lossy(&line[9..]).into_owned()
    };
    until("413", || (status_of("POST /webhook HTTP/1.1\r\nContent-Length: 30000000\r\n\r\n") == "413").then_some(()));
    assert!((0..500).any(|_| status_of("POST /webhook HTTP/1.1\r\n\r\n") == "429"));
    let asked: Vec<_> = scene.plane().requests_since(mark).into_iter().filter(|it| it.resource != "events").collect();
    assert!(asked.iter().all(|it| it.verb == "watch"), "{asked:#?}");
    assert_eq!((batches(&scene), scene.logged("polled")), (0, polls));

    // More than there is room for, none of which will ever finish.
    let stall = |_| {
        let mut stream = TcpStream::connect(&hook.address).unwrap();
        stream.write_all(b"POST /webhook HTTP/1.1\r\nContent-Length: 9\r\n\r\n").unwrap();
        stream
    };
    let _stalled: Vec<_> = (0..300).map(stall).collect();
    let accepted = hook.push(SECRET, &url);
    assert_eq!(accepted.0, 202);
    scene.synced("web", &commit);
    assert_eq!(hook.push(SECRET, "https://example.com/unknown.git"), accepted);
    assert_eq!(controller.metric(r#"holdfast_webhooks_total{result="Accepted"}"#), 2.0);
}

#[test]
fn a_standby_relays_to_every_shard_and_a_tenant_triggers_only_its_own() {
    let (mut scene, base) = (idle_scene(), Repo::default());
    scene.controller_args.extend([&scene.repo, &base].map(|repo| format!("--allow-address={}", repo.url())));
    let shards = ["left", "right"].map(|name| scene.replica(name, &["--shards=2"], "controller started"));
    let standby = scene.replica("standby", &["--shards=2", LISTEN], "standing by");
    let (team, url) = (Team::new(&scene, "a"), scene.repo.url());
    let (hook, teams_hook) =
        (Hook::of(&standby, "/webhook"), Hook::of(&standby, &format!("/webhook/{}", team.namespace)));
    hook.set_secret(&scene, HOME, SECRET);
    teams_hook.set_secret(&scene, &team.namespace, "the team's");

    edit(&base, "base", "first");
    scene.repo.write("overlay/kustomization.yaml", format!("resources: ['file://{}//base?ref=main']", base.url()));
    base.write("base/kustomization.yaml", "resources: [a.yaml]").commit();
    let apps = ["app-0", "app-1", "app-2", "app-3", "app-4", "overlay"];
    apps[..5].iter().for_each(|app| _ = scene.repo.write(&format!("{app}/a.yaml"), config_map(app, "1")));
    let first = edit(&scene.repo, "shop", "first");
    apps.iter().for_each(|app| scene.declare(app, unpolled()));
    team.declare("shop", unpolled());
    apps.iter().for_each(|app| drop(scene.synced(app, &first)));
    let team_has = |value: &str| until(value, || team.get("ConfigMap", "shop").filter(|it| it["data"]["key"] == value));
    team_has("first");
    assert!(
        shards
            .iter()
            .all(|shard| shard.log().iter().any(|line| line["reason"] == "Synced" && line["namespace"] == HOME))
    );

    edit(&scene.repo, "shop", "second");
    assert_eq!(hook.push("the team's", &url).0, 401);
    assert_eq!(teams_hook.push("the team's", &url).0, 202);
    team_has("second");

    edit(&base, "base", "second");
    assert_eq!(hook.push(SECRET, &base.url()).0, 202);
    until("the remote base to move", || scene.get("ConfigMap", "base").filter(|it| it["data"]["key"] == "second"));
    // Neither the team's push nor the base's was for these.
    apps.iter().for_each(|app| assert_eq!(scene.status_where(app, "there", |_| true)["sync"]["revision"], first));

    let third = edit(&scene.repo, "shop", "third");
    assert_eq!(hook.push(SECRET, &url).0, 202);
    apps.iter().for_each(|app| drop(scene.synced(app, &third)));
    team_has("third");
}
