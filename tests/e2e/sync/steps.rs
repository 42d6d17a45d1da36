//! What these tests do to a scene. Unless it is named, the Application is `web`.

use holdfast_api::HOME;
use holdfast_test_support::{Scene, condition, until};
use reqwest::Method;
use serde_json::{Value, json};

pub trait Steps {
    fn scene(&self) -> &Scene;

    /// Commits these as all of `web`'s manifests.
    fn push(&self, manifests: &[&str]) -> String {
        self.scene().repo.write("web/all.yaml", manifests.join("---\n")).commit()
    }

    /// Commits, declares `web` with these changes to the usual spec, and waits until it is Synced.
    #[track_caller]
    fn deploy(&self, manifests: &[&str], changes: Value) -> String {
        let commit = self.push(manifests);
        self.scene().declare("web", changes);
        self.scene().synced("web", &commit);
        commit
    }

    /// Commits, and waits until `web` is Synced.
    #[track_caller]
    fn update(&self, manifests: &[&str]) -> String {
        let commit = self.push(manifests);
        self.scene().synced("web", &commit);
        commit
    }

    /// Waits for a reason of the Ready condition, and returns its message.
    #[track_caller]
    fn why(&self, commit: &str, reason: &str) -> String {
        message(&self.scene().reaches("web", commit, reason)).to_owned()
    }

    /// Waits for the Ready condition's message to hold a text.
    #[track_caller]
    fn says(&self, text: &str) -> Value {
        self.scene().status_where("web", &format!("saying {text:?}"), |status| message(status).contains(text))
    }

    /// The status after one more pass.
    #[track_caller]
    fn refreshed(&self) -> Value {
        self.run("refresh web");
        self.scene().plane().get("Application", HOME, "web").unwrap()["status"].take()
    }

    /// The CLI's exit code, and all that it printed.
    fn run(&self, command: &str) -> (i32, String) {
        let output = self.scene().holdfast(&command.split(' ').collect::<Vec<_>>());
        (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    #[track_caller]
    fn exits(&self, command: &str, code: i32, text: &str) {
        let (actual, output) = self.run(command);
        assert!(actual == code && output.contains(text), "`holdfast {command}` exited with {actual}: {output}");
    }

    /// A field of an object that must exist.
    #[track_caller]
    fn field(&self, kind: &str, name: &str, pointer: &str) -> Value {
        let object = self.scene().get(kind, name).unwrap_or_else(|| panic!("there is no {kind} {name}"));
        object.pointer(pointer).cloned().unwrap_or_default()
    }

    /// The value of a ConfigMap made by `config_map`.
    #[track_caller]
    fn value(&self, name: &str) -> Value {
        self.field("ConfigMap", name, "/data/key")
    }

    #[track_caller]
    fn edit(&self, manager: &str, kind: &str, name: &str, patch: Value) {
        self.scene().plane().patch(manager, kind, &self.scene().namespace, name, &patch);
    }

    /// Runs kubectl on arguments that have no spaces in them.
    #[track_caller]
    fn kube(&self, command: &str) {
        self.scene().kubectl(&command.split(' ').collect::<Vec<_>>(), "");
    }

    /// The controller's writes to managed objects since the mark, such as `patch a`.
    fn writes(&self, mark: u64) -> Vec<String> {
        let requests = self.scene().plane().requests_since(mark).into_iter();
        requests.filter(|it| it.writes_managed_object()).map(|it| format!("{} {}", it.verb, it.name)).collect()
    }

    /// Plays the kubelet for the pods whose names start with a prefix and that have not finished. Returns how many.
    fn set_pods(&self, prefix: &str, status: &Value) -> usize {
        let (plane, namespace) = (self.scene().plane(), &self.scene().namespace);
        let set = |pod: &Value| {
            let name = pod["metadata"]["name"].as_str().unwrap();
            let is_active = matches!(pod["status"]["phase"].as_str(), Some("Pending" | "Running"));
            let path = plane.path("Pod", namespace, &format!("{name}/status")).unwrap();
            let patch = json!({"status": status});
            // It may have been deleted since the list.
            let patch = || plane.call(Method::PATCH, &path, "application/merge-patch+json", Some(&patch)).0 == 200;
            name.starts_with(prefix) && is_active && pod["metadata"]["deletionTimestamp"].is_null() && patch()
        };
        plane.list("Pod", namespace).into_iter().filter(set).count()
    }

    /// Waits for a hook's pod, and ends it as Succeeded or Failed.
    #[track_caller]
    fn end(&self, name: &str, phase: &str) {
        until(&format!("{name} to run"), || (self.set_pods(name, &json!({"phase": phase})) > 0).then_some(()));
    }

    /// Makes a Deployment's pods ready until its rollout is over.
    #[track_caller]
    fn make_ready(&self, name: &str) {
        until(&format!("{name} to be ready"), || {
            self.set_pods(name, &json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}));
            let deployment = self.scene().get("Deployment", name)?;
            let (status, wanted) = (&deployment["status"], &deployment["spec"]["replicas"]);
            let is_over = ["replicas", "updatedReplicas", "availableReplicas"].iter().all(|it| status[it] == *wanted);
            (is_over && status["observedGeneration"] == deployment["metadata"]["generation"]).then_some(())
        });
    }

    /// How many pod templates a Deployment has had, once its controller has seen the latest.
    #[track_caller]
    fn rollouts(&self, name: &str) -> usize {
        until("the Deployment to be observed", || {
            let deployment = self.scene().get("Deployment", name)?;
            (deployment["status"]["observedGeneration"] == deployment["metadata"]["generation"]).then_some(())
        });
        let sets = self.scene().plane().list("ReplicaSet", &self.scene().namespace);
        sets.iter().filter(|set| set["metadata"]["ownerReferences"][0]["name"] == name).count()
    }
}

impl Steps for Scene {
    fn scene(&self) -> &Scene {
        self
    }
}

/// A running scene whose namespace admits pods.
pub fn scene() -> Scene {
    let scene = crate::scene();
    until("the default ServiceAccount", || scene.get("ServiceAccount", "default"));
    scene
}

/// Of the Ready condition.
pub fn message(status: &Value) -> &str {
    condition(status, "Ready")["message"].as_str().unwrap_or_default()
}

/// One key of each item of a list that may be absent.
pub fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().into_iter().flatten().map(|item| item[key].as_str().unwrap_or_default()).collect()
}

pub fn options(options: &[&str]) -> Value {
    json!({"syncPolicy": {"syncOptions": options}})
}

pub fn no_retries() -> Value {
    json!({"syncPolicy": {"retry": {"limit": 0}}})
}

pub fn no_self_heal() -> Value {
    json!({"syncPolicy": {"automated": {"selfHeal": false}}})
}

pub fn no_automation() -> Value {
    json!({"syncPolicy": {"automated": null}})
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}
