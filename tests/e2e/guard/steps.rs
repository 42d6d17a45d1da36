//! What these tests do and ask, again and again.

use holdfast_api::HOME;
use holdfast_test_support::{Scene, until};
use serde_json::{Value, json};

pub trait Steps {
    /// Writes each object to `FOLDER/NAME.yaml`.
    fn add(&self, folder: &str, objects: impl IntoIterator<Item = Value>) -> &Self;
    fn remove(&self, folder: &str, names: &[impl AsRef<str>]) -> &Self;
    fn commit(&self) -> String;
    /// Commits, declares the Application and waits until it is Synced.
    fn deploy(&self, app: &str, changes: Value) -> String;
    /// Waits for one more pass of the Application, and returns the exit code of `holdfast refresh`.
    fn look_again(&self, app: &str) -> i32;
    fn why(&self, subject: &str) -> String;
    fn app_uid(&self, app: &str) -> String;
    /// The UID of an object that is there and is not being deleted.
    fn alive(&self, kind: &str, name: &str) -> Option<String>;
    fn await_deleted(&self, kind: &str, name: &str);
    fn await_application_gone(&self, app: &str);
    /// The sorted names of what the controller has asked to delete.
    fn deletes_since(&self, mark: u64) -> Vec<String>;
    /// Does a kubelet's part, and waits for the Job controller's.
    fn finish_job(&self, name: &str);
}

impl Steps for Scene {
    fn add(&self, folder: &str, objects: impl IntoIterator<Item = Value>) -> &Self {
        for object in objects {
            self.repo.write(&format!("{folder}/{}.yaml", text(&object["metadata"]["name"])), object.to_string());
        }
        self
    }

    fn remove(&self, folder: &str, names: &[impl AsRef<str>]) -> &Self {
        for name in names {
            self.repo.remove(&format!("{folder}/{}.yaml", name.as_ref()));
        }
        self
    }

    fn commit(&self) -> String {
        self.repo.commit()
    }

    #[track_caller]
    fn deploy(&self, app: &str, changes: Value) -> String {
        let commit = self.commit();
        self.declare(app, changes);
        self.synced(app, &commit);
        commit
    }

    fn look_again(&self, app: &str) -> i32 {
        self.holdfast(&["refresh", app, "--timeout=90s"]).status.code().expect("it exits")
    }

    fn why(&self, subject: &str) -> String {
        let output = self.holdfast(&["why", subject]);
        String::from_utf8([output.stdout, output.stderr].concat()).expect("it is text")
    }

    fn app_uid(&self, app: &str) -> String {
        text(&self.plane().get("Application", HOME, app).expect("it exists")["metadata"]["uid"]).to_owned()
    }

    fn alive(&self, kind: &str, name: &str) -> Option<String> {
        let object = self.get(kind, name).filter(|object| object["metadata"]["deletionTimestamp"].is_null())?;
        Some(text(&object["metadata"]["uid"]).to_owned())
    }

    #[track_caller]
    fn await_deleted(&self, kind: &str, name: &str) {
        until(&format!("{kind} {name} to be deleted"), || self.alive(kind, name).is_none().then_some(()));
    }

    #[track_caller]
    fn await_application_gone(&self, app: &str) {
        until(&format!("{app} to be gone"), || self.plane().get("Application", HOME, app).is_none().then_some(()));
    }

    fn deletes_since(&self, mark: u64) -> Vec<String> {
        let deletes = self.plane().requests_since(mark).into_iter().filter(|request| request.verb == "delete");
        let mut names: Vec<_> = deletes.map(|request| request.name).collect();
        names.sort();
        // A delete is asked for again if the object changed in between.
        names.dedup();
        names
    }

    #[track_caller]
    fn finish_job(&self, name: &str) {
        let pod = until(&format!("the pod of {name}"), || {
            let mut pods = self.plane().list("Pod", &self.namespace).into_iter();
            pods.find(|pod| pod["metadata"]["labels"]["job-name"] == name)
        });
        let (status, done) = (format!("{}/status", text(&pod["metadata"]["name"])), json!({"phase": "Succeeded"}));
        self.plane().patch("kubelet", "Pod", &self.namespace, &status, &json!({"status": done}));
        let is_running = |job: Value| job["status"]["completionTime"].is_null();
        until(&format!("{name} to complete"), || (!self.get("Job", name).is_some_and(is_running)).then_some(()));
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The names in one of a status's lists of objects.
pub fn listed(notes: &Value) -> Vec<&str> {
    notes.as_array().into_iter().flatten().map(|note| text(&note["name"])).collect()
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}
