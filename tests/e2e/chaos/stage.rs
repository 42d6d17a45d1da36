//! The servers, the controller between them, and what people do to git and the cluster.

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Seek, SeekFrom},
    path::Path,
    time::Instant,
};

use fastrand::Rng;
use holdfast_api::HOME;
use holdfast_test_support::{ControlPlane, Controller, Scene, VaultServer, until};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    disk::Disk,
    history::{APPS, History, KINDS, STAMP, WORD, kind_of, manifest},
    judge::{Objects, Record},
    proxy::Proxy,
};
use crate::{
    guard::{
        manifests::{approval, placed},
        steps::{listed, text},
    },
    secrets::{evidence::CANARY, root_store},
    servers::{origin::Origin, web::Web},
    shared_cache,
};

pub const BINARY: &str = env!("CARGO_BIN_EXE_holdfast");

pub struct Stage {
    /// With where its part of the log begins.
    controller: Option<(Controller, u64)>,
    pub api: Proxy,
    pub git: Proxy,
    pub disk: Disk,
    pub vault: VaultServer,
    pub scene: Scene,
    origin: Origin,
    pub history: History,
    /// The id of the last commit.
    pub head: String,
    pub record: Record,
    pub counts: BTreeMap<String, usize>,
    began: Instant,
}

impl Stage {
    pub fn new(rng: &mut Rng) -> Self {
        let (began, compiled) = (Instant::now(), shared_cache().join("compiled"));
        let (plane, vault) = std::thread::scope(|threads| {
            let vault = threads.spawn(VaultServer::start);
            (ControlPlane::start_with(&[("CP_AUDIT", "bodies")]), vault.join().unwrap())
        });
        let (mut scene, origin) = (Scene::on(plane, Path::new(BINARY), &compiled), Origin::empty());
        scene.spoils_plane = true;
        let api = Proxy::before_api_server(&scene, rng.u64(..));
        let git = Proxy::start(&Web::serve_in_the_clear(&origin).url, "", rng.u64(..));

        let mut stage = Self {
            controller: None,
            disk: Disk::new(&scene.dir().join("disk"), &compiled),
            record: Record { namespace: scene.namespace.clone(), ..Record::default() },
            history: History::new(rng),
            head: String::new(),
            counts: BTreeMap::new(),
            api,
            git,
            vault,
            scene,
            origin,
            began,
        };
        stage.rotate_secret();
        stage.commit("the first");
        stage.declare_applications();
        stage
    }

    fn declare_applications(&self) {
        root_store(&self.scene, &self.vault);
        for (app, plugins) in APPS {
            let stage = |name: &&str| match *name {
                "envsubst" => json!({"name": name, "env": [{"name": "WORD", "value": WORD}]}),
                _ => json!({"name": name}),
            };
            let spec = json!({
                "source": {"repoURL": self.git.url, "plugins": plugins.iter().map(stage).collect::<Vec<_>>()},
                "interval": "300ms",
                "guard": {"siblingTimeout": "2s"},
                "syncPolicy": {"retry": {"backoff": {"duration": "500ms", "maxDuration": "2s"}}},
            });
            self.scene.declare(app, spec);
        }
    }

    /// Counts it, and adds it to the journal that a failed test prints.
    pub fn note(&mut self, what: &str, detail: &str) {
        *self.counts.entry(what.to_owned()).or_default() += 1;
        eprintln!("{:7.1}s {what} {detail}", self.began.elapsed().as_secs_f32());
    }

    pub fn commit(&mut self, what: &str) {
        self.history.head.write(&self.origin.path);
        self.record.commits.push((self.scene.plane().audit_mark(), self.history.head.clone()));
        self.head = self.origin.commit();
        self.note("commit", &format!("{:.10}: {what}", self.head));
    }

    pub fn rotate_secret(&mut self) {
        self.record.secret = format!("{CANARY}-{}", self.counts.get("rotation").unwrap_or(&0));
        let body = json!({"data": {"password": self.record.secret}});
        until("Vault", || (self.vault.call(Method::POST, "secret/data/db", body.clone()).0 == 200).then_some(()));
        self.note("rotation", "");
    }

    /// Approves each hold that passes the test, which is given the status and the held names.
    pub fn approve(&mut self, is_wise: impl Fn(&Record, &Value, &[&str]) -> bool) {
        for application in self.list("Application", HOME) {
            let (status, hold) = (&application["status"], &application["status"]["hold"]);
            let (name, held) = (format!("hold-{}", text(&hold["id"])), listed(&hold["objects"]));
            let is_new = || self.list("Approval", HOME).iter().all(|it| it["metadata"]["name"] != name);
            if hold.is_object() && is_wise(&self.record, status, &held) && is_new() {
                let mark = self.scene.plane().audit_mark();
                self.record.approved.extend(held.iter().map(|name| (mark, name.to_string())));
                self.scene.plane().put(&approval(&name, text(&application["metadata"]["uid"]), hold));
                self.note("approval", &format!("{name} {}: {held:?}", hold["rules"]));
            }
        }
    }

    /// Edits or deletes one of the controller's objects, or makes a bystander with all its labels.
    pub fn meddle(&mut self, mut rng: Rng) {
        let ours = self.objects().into_iter().filter(|(name, _)| !self.record.bystanders.contains(name));
        let Some((name, object)) = rng.choice(ours.collect::<Vec<_>>()) else { return };
        let (plane, uid) = (self.scene.plane(), text(&object["metadata"]["uid"]));
        let path = plane.path(kind_of(&name), &self.scene.namespace, &name).unwrap();
        match rng.u8(..3) {
            0 => {
                let patch = json!({"metadata": {"annotations": {STAMP: "meddled"}}});
                let path = format!("{path}?fieldManager=kubectl-edit");
                plane.call(Method::PATCH, &path, "application/merge-patch+json", Some(&patch));
                self.note("outside edit", &name);
            }
            1 => {
                let options = json!({"preconditions": {"uid": uid}});
                if plane.call(Method::DELETE, &path, "application/json", Some(&options)).0 < 300 {
                    self.record.deleted.insert(uid.to_owned());
                    self.note("outside delete", &name);
                }
            }
            _ => {
                let name = format!("{name}-bystander-{}", self.record.bystanders.len());
                let mut copy = placed(manifest(&name, 0, WORD), &self.scene.namespace);
                for marks in ["labels", "annotations"] {
                    copy["metadata"][marks] = object["metadata"][marks].clone();
                }
                self.record.before.insert(name.clone(), plane.put(&copy));
                self.note("bystander", &name);
                self.record.bystanders.insert(name);
            }
        }
    }

    pub fn objects(&self) -> Objects {
        let of_kind = |kind: &'static str| {
            self.list(kind, &self.scene.namespace).into_iter().map(move |mut object| {
                object["kind"] = kind.into();
                (text(&object["metadata"]["name"]).to_owned(), object)
            })
        };
        KINDS.into_iter().flat_map(of_kind).filter(|(name, _)| name != "default").collect()
    }

    /// An API server that has just started turns lists away for a moment.
    pub fn list(&self, kind: &str, namespace: &str) -> Vec<Value> {
        let plane = self.scene.plane();
        until(&format!("the list of {kind}"), || {
            plane.call(Method::GET, &plane.path(kind, namespace, "")?, "", None).1["items"].as_array().cloned()
        })
    }

    pub fn kill(&mut self) {
        self.supervise();
        self.controller = None;
    }

    /// Does a kubelet's part: starts the controller if none runs. Returns whether it has begun its work.
    pub fn supervise(&mut self) -> bool {
        if let Some((mut controller, start)) = self.controller.take() {
            let (is_running, log) = (controller.is_running(), self.log_since(start));
            let has_begun = log.contains("controller started");
            assert!(!log.contains("panicked") && (is_running || !has_begun), "the controller crashed:\n{log}");
            if is_running {
                self.controller = Some((controller, start));
                return has_begun;
            }
            self.note("failed start", log.lines().last().unwrap_or_default());
        }
        let (dir, start) = (self.scene.dir(), self.log_end());
        let args = ["--log-level=debug".to_owned()];
        let controller = Controller::spawn(Path::new(BINARY), &dir.join("kubeconfig"), dir, &self.disk.cache, &args);
        self.controller = Some((controller, start));
        false
    }

    pub fn log_end(&self) -> u64 {
        fs::metadata(self.scene.dir().join("controller.log")).map_or(0, |metadata| metadata.len())
    }

    pub fn log_since(&self, start: u64) -> String {
        let (mut log, mut bytes) = (fs::File::open(self.scene.dir().join("controller.log")).unwrap(), Vec::new());
        log.seek(SeekFrom::Start(start)).and_then(|_| log.read_to_end(&mut bytes)).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let kept = shared_cache().join(format!("chaos-{}", std::process::id()));
            let _ = fs::create_dir_all(&kept);
            for (dir, name) in [(self.scene.dir(), "controller.log"), (self.scene.plane().dir(), "audit.log")] {
                let _ = fs::copy(dir.join(name), kept.join(name));
            }
            eprintln!("--- the controller's log and the audit log are in {}", kept.display());
        }
    }
}
