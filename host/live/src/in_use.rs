//! What an object needs from its namespace in order to run pods.

use std::collections::BTreeSet;

use holdfast_objects::is_finished;
use serde_json::Value;

use crate::json::{Lenient, replicas};

const CONFIG_MAP: &str = "ConfigMap";
const SECRET: &str = "Secret";
const CLAIM: &str = "PersistentVolumeClaim";
const SERVICE_ACCOUNT: &str = "ServiceAccount";

/// The group, version, kind and plural of every kind that can keep a name in use. Parents come before the children
/// they create, so that a reader who goes in this order cannot miss a child made in between.
pub const REFERRER_KINDS: &[(&str, &str, &str, &str)] = &[
    ("batch", "v1", "CronJob", "cronjobs"),
    ("apps", "v1", "Deployment", "deployments"),
    ("apps", "v1", "StatefulSet", "statefulsets"),
    ("apps", "v1", "DaemonSet", "daemonsets"),
    ("", "v1", "ReplicationController", "replicationcontrollers"),
    ("apps", "v1", "ReplicaSet", "replicasets"),
    ("batch", "v1", "Job", "jobs"),
    ("", "v1", "Pod", "pods"),
];

/// Paths to a name, in which `*` stands for every item of a list.
type References = &'static [(&'static str, &'static str)];

const IN_CONTAINER: References = &[
    (CONFIG_MAP, "env.*.valueFrom.configMapKeyRef.name"),
    (CONFIG_MAP, "envFrom.*.configMapRef.name"),
    (SECRET, "env.*.valueFrom.secretKeyRef.name"),
    (SECRET, "envFrom.*.secretRef.name"),
];

const IN_POD_SPEC: References = &[
    (CLAIM, "volumes.*.persistentVolumeClaim.claimName"),
    (CONFIG_MAP, "volumes.*.configMap.name"),
    (CONFIG_MAP, "volumes.*.projected.sources.*.configMap.name"),
    (SECRET, "imagePullSecrets.*.name"),
    (SECRET, "volumes.*.azureFile.secretName"),
    (SECRET, "volumes.*.cephfs.secretRef.name"),
    (SECRET, "volumes.*.cinder.secretRef.name"),
    (SECRET, "volumes.*.csi.nodePublishSecretRef.name"),
    (SECRET, "volumes.*.flexVolume.secretRef.name"),
    (SECRET, "volumes.*.iscsi.secretRef.name"),
    (SECRET, "volumes.*.projected.sources.*.secret.name"),
    (SECRET, "volumes.*.rbd.secretRef.name"),
    (SECRET, "volumes.*.scaleIO.secretRef.name"),
    (SECRET, "volumes.*.secret.secretName"),
    (SECRET, "volumes.*.storageos.secretRef.name"),
];

/// `replicas` can be two billion, and each ordinal costs memory here. No cluster runs this many pods of one set.
const MAX_ORDINALS: i64 = 10_000;

/// The kind and name of every ConfigMap, Secret, PersistentVolumeClaim and ServiceAccount in the object's namespace
/// that it keeps in use, sorted and without repeats.
pub fn names_in_use(group: &str, kind: &str, object: &Value) -> Vec<(&'static str, String)> {
    let Some(pod_spec) = active_pod_spec(group, kind, object) else { return Vec::new() };
    let mut names = Names::default();
    names.add_pod_spec(pod_spec);
    match kind {
        "Pod" => names.add_ephemeral_claims(object["metadata"]["name"].text(), pod_spec),
        "StatefulSet" => names.add_ordinal_claims(object, pod_spec),
        _ => {}
    }
    names.0.into_iter().collect()
}

/// The spec of the pods that this object runs or may yet start.
fn active_pod_spec<'a>(group: &str, kind: &str, object: &'a Value) -> Option<&'a Value> {
    let spec = &object["spec"];
    match (group, kind) {
        _ if is_finished(group, kind, object) => None,
        ("", "Pod") => Some(spec),
        ("batch", "CronJob") => Some(&spec["jobTemplate"]["spec"]["template"]["spec"]),
        ("batch", "Job") | ("apps", "Deployment" | "StatefulSet" | "DaemonSet") => Some(&spec["template"]["spec"]),
        ("apps", "ReplicaSet") | ("", "ReplicationController") => {
            // An owned one at zero is a Deployment's history, which would keep old config for ever.
            let has_pods = replicas(object) > 0 || object["status"]["replicas"].count() > 0;
            (has_pods || object["metadata"]["ownerReferences"].items().is_empty()).then(|| &spec["template"]["spec"])
        }
        _ => None,
    }
}

#[derive(Default)]
struct Names(BTreeSet<(&'static str, String)>);

impl Names {
    fn add_pod_spec(&mut self, spec: &Value) {
        for (kind, path) in IN_POD_SPEC {
            self.add_at(kind, spec, path);
        }
        for list in ["containers", "initContainers", "ephemeralContainers"] {
            for container in spec[list].items() {
                IN_CONTAINER.iter().for_each(|(kind, path)| self.add_at(kind, container, path));
            }
        }
        let accounts = [spec["serviceAccountName"].text(), spec["serviceAccount"].text()];
        let account = accounts.into_iter().find(|name| !name.is_empty()).unwrap_or("default");
        self.0.insert((SERVICE_ACCOUNT, account.into()));
        for volume in spec["volumes"].items() {
            self.add_clone_source(&volume["ephemeral"]["volumeClaimTemplate"]);
        }
    }

    fn add_ephemeral_claims(&mut self, pod: &str, spec: &Value) {
        let volumes = spec["volumes"].items().iter().filter(|volume| volume["ephemeral"].is_object());
        self.0.extend(volumes.map(|volume| (CLAIM, format!("{pod}-{}", volume["name"].text()))));
    }

    fn add_ordinal_claims(&mut self, set: &Value, pod_spec: &Value) {
        let templates = set["spec"]["volumeClaimTemplates"].items();
        templates.iter().for_each(|template| self.add_clone_source(template));
        let first = set["spec"]["ordinals"]["start"].count();
        for ordinal in first..first.saturating_add(replicas(set).min(MAX_ORDINALS)) {
            let pod = format!("{}-{ordinal}", set["metadata"]["name"].text());
            let claims = templates.iter().map(|template| format!("{}-{pod}", template["metadata"]["name"].text()));
            self.0.extend(claims.map(|claim| (CLAIM, claim)));
            self.add_ephemeral_claims(&pod, pod_spec);
        }
    }

    /// A claim template that clones a claim needs it each time a new pod starts.
    fn add_clone_source(&mut self, template: &Value) {
        for source in [&template["spec"]["dataSource"], &template["spec"]["dataSourceRef"]] {
            if source["kind"] == CLAIM && source["apiGroup"].text().is_empty() && source["namespace"].is_null() {
                self.add_at(CLAIM, source, "name");
            }
        }
    }

    fn add_at(&mut self, kind: &'static str, value: &Value, path: &str) {
        match path.split_once('.') {
            Some(("*", rest)) => value.items().iter().for_each(|item| self.add_at(kind, item, rest)),
            Some((key, rest)) => self.add_at(kind, &value[key], rest),
            None => self.0.extend(value[path].as_str().filter(|name| !name.is_empty()).map(|name| (kind, name.into()))),
        }
    }
}
