//! A tenant: a namespace whose `default` ServiceAccount may edit it.

use holdfast_test_support::{Scene, condition, until};
use serde_json::{Value, json};

pub struct Team<'a> {
    pub scene: &'a Scene,
    pub namespace: String,
}

impl<'a> Team<'a> {
    pub fn new(scene: &'a Scene, name: &str) -> Self {
        let team = Self { scene, namespace: format!("{}-{name}", scene.namespace) };
        scene.plane().put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team.namespace}}));
        team.may_edit(&team.namespace);
        team
    }

    pub fn may_edit(&self, namespace: &str) {
        let (name, account) = (&self.namespace, format!("--serviceaccount={}:default", self.namespace));
        let kubectl =
            |args: &[&str]| self.scene.plane().kubectl_on(&[&["--namespace", namespace, "create"], args].concat(), "");
        kubectl(&["role", name, "--verb=get,list,watch", "--resource=applications.holdfast.dev"]);
        kubectl(&["rolebinding", &format!("{name}-view"), "--role", name, &account]);
        kubectl(&["rolebinding", name, "--clusterrole=edit", &account]);
    }

    /// As [`Scene::declare`], in the team's namespace and deploying to it.
    pub fn declare(&self, name: &str, mut changes: Value) {
        changes["destination"]["namespace"] =
            changes["destination"]["namespace"].as_str().unwrap_or(&self.namespace).into();
        let mut application = self.scene.manifest(name, changes);
        application["metadata"]["namespace"] = self.namespace.as_str().into();
        self.scene.plane().put(&application);
    }

    /// Puts an object into the team's namespace.
    pub fn put(&self, mut object: Value) {
        object["metadata"]["namespace"] = self.namespace.as_str().into();
        self.scene.plane().put(&object);
    }

    pub fn get(&self, kind: &str, name: &str) -> Option<Value> {
        self.scene.plane().get(kind, &self.namespace, name)
    }

    /// Waits for the Ready condition to have this reason and say this. Returns the status.
    #[track_caller]
    pub fn reaches(&self, app: &str, reason: &str, text: &str) -> Value {
        until(&format!("{app} of {} to be {reason}: {text}", self.namespace), || {
            let mut application = self.get("Application", app)?;
            let is_current = application["status"]["observedGeneration"] == application["metadata"]["generation"];
            let ready = condition(&application["status"], "Ready");
            (is_current && ready["reason"] == reason && ready["message"].as_str()?.contains(text))
                .then(|| application["status"].take())
        })
    }
}

/// `kind` is `repository`, `repo-creds` or `cluster`.
pub fn credentials(kind: &str, name: &str, data: Value) -> Value {
    let metadata =
        json!({"name": name, "namespace": holdfast_api::HOME, "labels": {"argocd.argoproj.io/secret-type": kind}});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
}

pub fn shared_with(mut object: Value, team: &Team) -> Value {
    object["metadata"]["annotations"] = json!({"holdfast.dev/shared-with": format!("other, {}", team.namespace)});
    object
}
