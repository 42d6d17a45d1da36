//! The controller on a real control plane, beside kubectl. Each time runs from the request to the watch event.

use std::{cell::Cell, env, path::Path, thread, time::Duration};

use holdfast_api::{HOME, REQUEST_ANNOTATION};
use holdfast_test_support::{Scene, config_map};
use serde_json::{Value, json};

use crate::timing::{Table, interleave, median, time, time_process};

const OBJECTS: usize = 1000;
const UNMANAGED: usize = 100_000;

struct Bench {
    scene: Scene,
    /// For names that no earlier run has used.
    runs: Cell<usize>,
}

pub fn run(table: &mut Table) {
    let mut scene = Scene::new(
        Path::new(env!("CARGO_BIN_EXE_holdfast")),
        &Path::new(env!("CARGO_TARGET_TMPDIR")).join("controller-code"),
    );
    scene.spoils_plane = true;
    scene.start_controller();
    let bench = Bench { scene, runs: Cell::new(0) };

    let first = interleave(3, || bench.first_sync(&bench.large_app()), || bench.kubectl(&bench.large_app()));
    table.faster("first sync of 1,000 objects, with preflight", "kubectl apply", first, Some(1.0));

    let (ours, theirs) = (bench.large_app(), bench.large_app());
    bench.first_sync(&ours);
    let change = interleave(5, || bench.change_one(&ours), || bench.kubectl(&theirs));
    table.faster("a change to one of them", "kubectl apply", change, Some(20.0));

    let waves = interleave(15, || bench.first_sync(&bench.waves(20)), || bench.first_sync(&bench.waves(1)));
    table.at_most("20 ConfigMaps in 20 waves", "in one", waves, 3.0);

    let empty = bench.repair();
    bench.crowd();
    table.at_most("drift repair among 100,000 unmanaged ConfigMaps", "without", [bench.repair(), empty], 2.0);
}

impl Bench {
    /// A new namespace, and an Application's and a folder's name.
    fn fresh(&self) -> String {
        let name = format!("run-{}", self.runs.replace(self.runs.get() + 1));
        self.scene.plane().put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        name
    }

    /// 250 services of four objects, a file each. The Deployments are paused, so that no other controller joins in.
    fn large_app(&self) -> String {
        let app = self.fresh();
        for service in 0..OBJECTS / 4 {
            let (name, labels) = (format!("service-{service}"), json!({"app": format!("service-{service}")}));
            let container = json!({"name": "main", "image": "web:1", "envFrom": [{"configMapRef": {"name": name}}], "ports": [{"containerPort": 80}]});
            let template = json!({"metadata": {"labels": labels}, "spec": {"serviceAccountName": name, "containers": [container]}});
            let deployment =
                json!({"replicas": 0, "paused": true, "selector": {"matchLabels": labels}, "template": template});
            let objects = [
                json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": deployment}),
                json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"clusterIP": "None", "selector": labels}}),
                json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}),
            ];
            let mut text = config_map(&name, "0");
            for object in objects {
                text.push_str("---\n");
                holdfast_manifest::yaml::write(&object.into(), &mut text);
            }
            self.scene.repo.write(&format!("{app}/{name}.yaml"), text);
        }
        app
    }

    fn waves(&self, count: usize) -> String {
        let app = self.fresh();
        for at in 0..20 {
            let wave = format!("metadata:\n  annotations: {{argocd.argoproj.io/sync-wave: '{}'}}", at % count);
            self.scene
                .repo
                .write(&format!("{app}/{at}.yaml"), config_map(&format!("c{at}"), "1").replace("metadata:", &wave));
        }
        app
    }

    fn kubectl(&self, app: &str) -> Duration {
        let mut kubectl = self.scene.plane().kubectl();
        time_process(
            kubectl
                .args(["apply", "--server-side", "--namespace", app, "--filename"])
                .arg(self.scene.repo.path().join(app)),
        )
    }

    fn first_sync(&self, app: &str) -> Duration {
        let commit = self.scene.repo.commit();
        // A branch of its own, so that later runs' commits give earlier Applications nothing to do.
        let spec = json!({"destination": {"namespace": app}, "source": {"targetRevision": app}, "interval": "1h"});
        self.scene.repo.git(&["branch", app]);
        self.until_synced(app, &commit, || self.scene.declare(app, spec))
    }

    fn change_one(&self, app: &str) -> Duration {
        let (file, run) = (format!("{app}/service-0.yaml"), self.runs.replace(self.runs.get() + 1));
        let text = std::fs::read_to_string(self.scene.repo.path().join(&file)).expect("it was written");
        let rest = text.split_once("---\n").expect("the ConfigMap comes first").1;
        let commit =
            self.scene.repo.write(&file, format!("{}---\n{rest}", config_map("service-0", &run.to_string()))).commit();
        self.scene.repo.git(&["branch", "--force", app]);
        let refresh = json!({"metadata": {"annotations": {REQUEST_ANNOTATION: json!({"id": commit, "action": "refresh"}).to_string()}}});
        self.until_synced(app, &commit, || drop(self.scene.plane().patch("test", "Application", HOME, app, &refresh)))
    }

    fn until_synced(&self, app: &str, commit: &str, ask: impl FnOnce()) -> Duration {
        let mut changes = self.scene.plane().watch("Application", HOME, app);
        time(|| {
            ask();
            changes
                .find(|it| it["status"]["sync"] == json!({"status": "Synced", "revision": commit}))
                .expect("it syncs")
        })
    }

    /// Each of 20 objects is changed once, so that no repair is slowed as part of a fight.
    fn repair(&self) -> Duration {
        let app = self.waves(1);
        self.first_sync(&app);
        let repair = |at| {
            // Lets the status and the events of the last repair be written.
            thread::sleep(Duration::from_millis(100));
            let name = format!("c{at}");
            let changes = self.scene.plane().watch("ConfigMap", &app, &name);
            let has = |value: &'static str| move |object: &Value| object["data"]["key"] == value;
            time(|| {
                self.scene.plane().patch("meddler", "ConfigMap", &app, &name, &json!({"data": {"key": "2"}}));
                changes.skip_while(has("1")).find(has("1")).expect("it is repaired")
            })
        };
        median((0..20).map(repair).collect())
    }

    fn crowd(&self) {
        let plane = self.scene.plane();
        let (namespace, writers) = (&self.fresh(), 8);
        thread::scope(|scope| {
            for writer in 0..writers {
                scope.spawn(move || {
                    for at in (writer..UNMANAGED).step_by(writers) {
                        plane.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": format!("c{at}"), "namespace": namespace}}));
                    }
                });
            }
        });
    }
}
