//! A control plane, a git server and a controller, with a fleet of some size.

use std::{
    collections::HashSet,
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use holdfast_api::HOME;
use holdfast_test_support::{Controller, Scene, plain_client};
use serde_json::{Value, json};

use super::platform;
use crate::{
    servers::{origin::Origin, web::Web},
    timing::time,
};

/// Of the bare client. More make the API server no faster.
const CONNECTIONS: usize = 16;

const WEBHOOK_SECRET: &str = "the benchmark's secret";

/// The controller gives free memory back every ten seconds.
const SETTLING: Duration = Duration::from_secs(12);

pub struct Site {
    pub scene: Scene,
    pub origin: Origin,
    pub apps: usize,
    pub commit: String,
    url: String,
}

pub fn in_parallel<T: Sync>(items: &[T], work: impl Fn(&T) + Sync) {
    let work = &work;
    thread::scope(|scope| {
        for first in 0..CONNECTIONS {
            scope.spawn(move || items.iter().skip(first).step_by(CONNECTIONS).for_each(work));
        }
    });
}

/// What a process has used, in user and kernel mode.
pub fn cpu_time(pid: &str) -> Duration {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim())).expect("it runs");
    let ticks = stat.rsplit(") ").next().expect("it has a name").split(' ').skip(11).take(2);
    Duration::from_millis(ticks.map(|ticks| ticks.parse::<u64>().expect("a number") * 10).sum())
}

impl Site {
    /// The Applications exist, and no controller has seen them.
    pub fn new(apps: usize) -> Self {
        let compiled = Path::new(env!("CARGO_TARGET_TMPDIR")).join("controller-code");
        let mut scene = Scene::new(Path::new(env!("CARGO_BIN_EXE_holdfast")), &compiled);
        scene.spoils_plane = true;
        scene.controller_args = ["--listen=127.0.0.1:0", "--listen-webhooks=127.0.0.1:0"].map(String::from).into();
        let origin = Origin::empty();
        platform::write(&origin, apps);
        let (commit, url) = (origin.commit(), Web::serve_in_the_clear(&origin).url);
        origin.git("gc --quiet");
        let metadata = json!({"name": "holdfast-webhook", "namespace": HOME});
        let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"secret": WEBHOOK_SECRET}});
        scene.plane().put(&secret);
        let site = Self { scene, origin, apps, commit, url };
        site.make_namespaces("team");
        site.apply((0..apps).map(|number| platform::application(&site.url, number)).collect());
        site
    }

    pub fn controller(&self) -> &Controller {
        self.scene.controller.as_ref().expect("it runs")
    }

    pub fn make_namespaces(&self, prefix: &str) {
        let names =
            (0..self.apps).step_by(platform::APPS_PER_NAMESPACE).map(|number| platform::namespace(prefix, number));
        self.apply(
            names.map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})).collect(),
        );
    }

    /// As a bare parallel client.
    pub fn apply(&self, objects: Vec<Value>) -> Duration {
        let plane = self.scene.plane();
        time(|| in_parallel(&objects, |object| drop(plane.put(object))))
    }

    /// Returns once the API server has little to do, so that one phase does not pay for the one before.
    pub fn await_quiet(&self) {
        let pid = fs::read_to_string(self.scene.plane().dir().join("kube-apiserver.pid")).expect("it was started");
        let mut used = cpu_time(&pid);
        loop {
            thread::sleep(Duration::from_secs(1));
            if cpu_time(&pid) - std::mem::replace(&mut used, cpu_time(&pid)) < Duration::from_millis(100) {
                return;
            }
        }
    }

    pub fn settled_mib(&self) -> u64 {
        self.await_quiet();
        thread::sleep(SETTLING);
        self.controller().resident_mib()
    }

    /// From `start` until every Application reads Synced at the latest commit.
    pub fn until_all_synced(&mut self, start: impl FnOnce(&mut Self)) -> Duration {
        let wanted = json!({"status": "Synced", "revision": self.commit});
        self.until(self.apps, |status| status["sync"] == wanted, start)
    }

    /// From `start` until so many Applications have had a status that passes the test.
    pub fn until(&mut self, count: usize, test: impl Fn(&Value) -> bool, start: impl FnOnce(&mut Self)) -> Duration {
        self.await_quiet();
        let mut changes = self.scene.plane().watch("Application", HOME, "");
        changes.by_ref().take(self.apps).for_each(drop);
        let (began, mut passed) = (Instant::now(), HashSet::new());
        start(self);
        for application in changes.filter(|application| test(&application["status"])) {
            passed.insert(application["metadata"]["name"].to_string());
            if passed.len() == count {
                break;
            }
        }
        began.elapsed()
    }

    /// From the start of the controller's process.
    pub fn first_sync(&mut self) -> Duration {
        self.until_all_synced(|site| site.scene.start_controller())
    }

    pub fn commit_tag(&mut self, numbers: std::ops::Range<usize>, tag: &str) {
        numbers.for_each(|number| platform::set_tag(&self.origin, number, tag));
        self.commit = self.origin.commit();
    }

    /// Returns what sends the push event, ready to go.
    pub fn webhook(&self) -> impl FnOnce() + use<> {
        let request = plain_client().post(format!("http://{}/webhook", self.controller().address("serving webhooks")));
        let request = request.bearer_auth(WEBHOOK_SECRET).body(json!({"repoURL": self.url}).to_string());
        move || assert!(request.send().is_ok_and(|response| response.status().is_success()))
    }

    /// Commits a change to one app, and times it from `tell` until its Deployment has the new image.
    pub fn change_one<F: FnOnce()>(&mut self, number: usize, tag: &str, tell: impl FnOnce(&Self) -> F) -> Duration {
        self.commit_tag(number..number + 1, tag);
        let (namespace, name) = (platform::namespace("team", number), platform::deployment(number));
        let (mut changes, tell) = (self.scene.plane().watch("Deployment", &namespace, &name), tell(self));
        let image = format!("registry.example.com/shop/web:{tag}");
        time(|| {
            tell();
            changes.find(|it| it["spec"]["template"]["spec"]["containers"][0]["image"] == image).expect("it is applied")
        })
    }
}
