use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    sync::{
        Mutex,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use holdfast_api::HOME;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{ControlPlane, Controller, Repo};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(90);

/// Control planes that no test is using. Starting one costs more than most tests do.
static IDLE: Mutex<Vec<ControlPlane>> = Mutex::new(Vec::new());

/// Asks until there is an answer.
#[track_caller]
pub fn until<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(5), Duration::from_millis(200)));
    }
}

/// One of a status's conditions, or null.
pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    status["conditions"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|condition| condition["type"] == kind)
        .unwrap_or(&Value::Null)
}

pub fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: \"{value}\"\n")
}

/// A control plane that one test has to itself, with a namespace, a repository and a controller of the test's own.
pub struct Scene {
    plane: Option<ControlPlane>,
    pub controller: Option<Controller>,
    /// For `holdfast controller`, from its next start.
    pub controller_args: Vec<String>,
    pub repo: Repo,
    /// New for this test, so it also makes cluster-scoped names unique.
    pub namespace: String,
    /// The control plane is left in a state that no other test should meet.
    pub spoils_plane: bool,
    dir: TempDir,
    binary: PathBuf,
}

impl Scene {
    /// `compiled` is a folder in which controllers share their compiled plugins. The controller is not yet started.
    pub fn new(binary: &Path, compiled: &Path) -> Self {
        let idle = IDLE.lock().expect("no test panics here").pop();
        Self::on(idle.unwrap_or_else(ControlPlane::start), binary, compiled)
    }

    pub fn on(plane: ControlPlane, binary: &Path, compiled: &Path) -> Self {
        static SCENES: AtomicU32 = AtomicU32::new(0);
        let dir = TempDir::new().expect("a temporary folder");
        let namespace = format!("scene-{}", SCENES.fetch_add(1, Relaxed));
        plane.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        for folder in [compiled, &dir.path().join("cache"), &dir.path().join("cli-cache"), &dir.path().join("plugins")]
        {
            fs::create_dir_all(folder).expect("the folder can be made");
        }
        for link in ["cache/compiled", "cli-cache/compiled"] {
            std::os::unix::fs::symlink(compiled, dir.path().join(link)).expect("the link can be made");
        }
        let controller_args = vec![format!("--plugin-dir={}", dir.path().join("plugins").display())];
        let (repo, binary) = (Repo::default(), binary.to_owned());
        Self {
            plane: Some(plane),
            controller: None,
            controller_args,
            repo,
            namespace,
            spoils_plane: false,
            dir,
            binary,
        }
    }

    pub fn plane(&self) -> &ControlPlane {
        self.plane.as_ref().expect("it is kept until the end")
    }

    /// Holds `cache`, `plugins` and `controller.log`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// Kills the running controller, if there is one, and starts another.
    pub fn start_controller(&mut self) {
        self.controller = None;
        self.controller = Some(Controller::start(
            &self.binary,
            self.plane(),
            self.dir(),
            &self.dir().join("cache"),
            &self.controller_args,
            "controller started",
        ));
    }

    /// One more controller, with a log of its own. Returns once that says `awaited`.
    pub fn replica(&self, identity: &str, args: &[&str], awaited: &str) -> Controller {
        let (dir, own) =
            (self.dir().join(identity), args.iter().map(ToString::to_string).chain([format!("--identity={identity}")]));
        fs::create_dir_all(&dir).expect("the folder can be made");
        let args: Vec<_> = self.controller_args.iter().cloned().chain(own).collect();
        Controller::start(&self.binary, self.plane(), &dir, &self.dir().join("cache"), &args, awaited)
    }

    /// The controller's log lines with this message, or with this event reason.
    pub fn logged(&self, what: &str) -> Vec<Value> {
        let log = self.controller.as_ref().map(Controller::log).unwrap_or_default();
        log.into_iter().filter(|line| line["message"] == what || line["reason"] == what).collect()
    }

    pub fn install_plugin(&self, name: &str, component: &[u8]) {
        let (partial, whole) = (self.dir().join("plugin.partial"), self.dir().join(format!("plugins/{name}.wasm")));
        fs::write(&partial, component).and_then(|()| fs::rename(partial, whole)).expect("the folder is writable");
    }

    /// Runs the CLI as the administrator.
    pub fn holdfast(&self, args: &[&str]) -> Output {
        Command::new(&self.binary)
            .args(args)
            .env("KUBECONFIG", self.plane().kubeconfig())
            .env("HOLDFAST_CACHE_DIR", self.dir().join("cli-cache"))
            .output()
            .expect("the binary runs")
    }

    /// Runs kubectl, which must succeed, in this test's namespace.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str], input: &str) -> String {
        self.plane().kubectl_on(&[&["--namespace", &self.namespace], args].concat(), input)
    }

    /// An Application for the folder of its name, with prune and self-heal. `changes` is a merge patch on its spec.
    pub fn manifest(&self, name: &str, changes: Value) -> Value {
        let mut spec = json!({
            "source": {"repoURL": self.repo.url(), "path": name},
            "destination": {"namespace": self.namespace},
            "syncPolicy": {"automated": {"prune": true, "selfHeal": true}},
            "interval": "100ms",
        });
        merge(&mut spec, changes);
        json!({"apiVersion": "holdfast.dev/v1alpha1", "kind": "Application", "metadata": {"name": name, "namespace": HOME}, "spec": spec})
    }

    /// Creates or replaces the Application that [`Scene::manifest`] describes.
    #[track_caller]
    pub fn declare(&self, name: &str, changes: Value) {
        self.plane().put(&self.manifest(name, changes));
    }

    /// Waits for a status, of the Application's current spec, that passes the test.
    #[track_caller]
    pub fn status_where(&self, app: &str, what: &str, test: impl Fn(&Value) -> bool) -> Value {
        until(&format!("{app} to be {what}"), || {
            let mut application = self.plane().get("Application", HOME, app)?;
            let is_current = application["status"]["observedGeneration"] == application["metadata"]["generation"];
            Some(application["status"].take()).filter(|status| is_current && test(status))
        })
    }

    #[track_caller]
    pub fn synced(&self, app: &str, commit: &str) -> Value {
        self.status_where(app, "Synced", |status| status["sync"] == json!({"status": "Synced", "revision": commit}))
    }

    /// Waits for the reason of the Ready condition, at a commit.
    #[track_caller]
    pub fn reaches(&self, app: &str, commit: &str, reason: &str) -> Value {
        self.status_where(app, reason, |status| {
            status["sync"]["revision"] == commit && condition(status, "Ready")["reason"] == reason
        })
    }

    #[track_caller]
    pub fn held(&self, app: &str, commit: &str) -> Value {
        self.reaches(app, commit, "DeletionHeld")["hold"].take()
    }

    /// Runs the very command that the hold gives.
    #[track_caller]
    pub fn approve(&self, hold: &Value) {
        let command: Vec<_> = hold["approve"].as_str().expect("a hold has a command").split(' ').skip(1).collect();
        let output = self.holdfast(&command);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// An object in this test's namespace, or a cluster-scoped one.
    #[track_caller]
    pub fn get(&self, kind: &str, name: &str) -> Option<Value> {
        self.plane().get(kind, &self.namespace, name)
    }

    #[track_caller]
    pub fn uid(&self, kind: &str, name: &str) -> String {
        let object = self.get(kind, name).unwrap_or_else(|| panic!("there is no {kind} {name}"));
        object["metadata"]["uid"].as_str().expect("every object has one").to_owned()
    }

    /// The sorted names of a kind's objects in this test's namespace.
    pub fn names(&self, kind: &str) -> Vec<String> {
        let objects = self.plane().list(kind, &self.namespace);
        objects.iter().filter_map(|object| Some(object["metadata"]["name"].as_str()?.to_owned())).collect()
    }

    /// Waits for an event on the Application, and returns its message.
    #[track_caller]
    pub fn event(&self, app: &str, reason: &str) -> String {
        until(&format!("a {reason} event"), || {
            let mut events = self.plane().list("Event", HOME).into_iter();
            Some(
                events.rfind(|event| event["involvedObject"]["name"] == app && event["reason"] == reason)?["message"]
                    .as_str()?
                    .to_owned(),
            )
        })
    }

    fn describe_failure(&self) {
        let log = fs::read_to_string(self.dir().join("controller.log")).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        eprintln!("--- the end of the controller's log\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        for application in self.plane().list("Application", "").iter().take(4) {
            eprintln!("--- {}: {}", application["metadata"]["name"], application["status"]);
        }
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        let survived = self.controller.take().is_none_or(|mut controller| controller.is_running());
        if thread::panicking() {
            return self.describe_failure();
        }
        let log = fs::read_to_string(self.dir().join("controller.log")).unwrap_or_default();
        assert!(survived && !log.contains("\nthread '"), "the controller crashed:\n{log}");
        let plane = self.plane.take().filter(|_| !self.spoils_plane);
        let Some(plane) = plane else { return };
        for application in plane.list("Application", HOME).iter().filter(|it| it["metadata"]["finalizers"].is_array()) {
            let name = application["metadata"]["name"].as_str().unwrap_or_default();
            plane.patch("test", "Application", HOME, name, &json!({"metadata": {"finalizers": null}}));
        }
        for kind in ["Application", "Approval", "Plugin", "SecretStore"] {
            let namespaces: BTreeSet<_> = plane
                .list(kind, "")
                .iter()
                .filter_map(|it| Some(it["metadata"]["namespace"].as_str()?.to_owned()))
                .collect();
            namespaces.iter().for_each(|namespace| plane.delete(kind, namespace, ""));
        }
        for kind in ["Lease", "Secret", "ConfigMap", "Event"] {
            plane.delete(kind, HOME, "");
        }
        IDLE.lock().expect("no test panics here").push(plane);
    }
}

fn merge(target: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else { return *target = patch };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in fields {
        match value {
            Value::Null => drop(target.as_object_mut().and_then(|target| target.remove(&key))),
            value => merge(&mut target[key], value),
        }
    }
}
