//! Random overlays. Names, keys and ports come from tiny sets, so that they collide in every way.

use std::{
    collections::BTreeMap,
    env,
    sync::atomic::{AtomicU64, Ordering},
};

use holdfast_sdk::{Node, yaml};
use serde_json::{Value as Json, json};

use crate::compare;

const RBAC: &str = "rbac.authorization.k8s.io";
/// A patch never sets these to null: no API server would take the result.
const MERGE_KEYS: [&str; 3] = ["name", "port", "containerPort"];
const TYPES: [(&str, &str); 8] = [
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("v1", "Service"),
    ("v1", "ConfigMap"),
    ("v1", "ServiceAccount"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding"),
    ("rbac.authorization.k8s.io/v1", "ClusterRole"),
    ("x.test/v1", "Widget"),
];

/// `HOLDFAST_SEEDS=1000..9000` tries more.
#[test]
fn random_overlays_agree() {
    let range = env::var("HOLDFAST_SEEDS").unwrap_or("0..200".into());
    let (first, end) = range.split_once("..").unwrap();
    let seeds: Vec<u64> = (first.parse().unwrap()..end.parse().unwrap()).collect();
    let built = AtomicU64::new(0);
    compare::all(&seeds, |&seed| {
        let mut repository = Repository { rng: fastrand::Rng::with_seed(seed), files: BTreeMap::new(), folders: 0 };
        let (top, _) = repository.kustomization(2, None);
        let folder = tempfile::tempdir().unwrap();
        repository.files.iter().for_each(|(path, text)| compare::write(folder.path(), path, text));
        let ours = compare::ours(folder.path(), &top, "{}").0;
        built.fetch_add(ours.is_ok().into(), Ordering::Relaxed);
        let same = compare::same(&ours, &compare::theirs(&folder.path().join(&top), &[]));
        same.map_err(|why| format!("seed {seed}, kept in {}: {why}", folder.keep().join(top).display()))
    });
    let built = built.into_inner();
    println!("{built} of {} were built, and the rest refused by both", seeds.len());
    assert!(built * 2 > seeds.len() as u64, "agreeing to refuse shows little");
}

struct Repository {
    rng: fastrand::Rng,
    files: BTreeMap<String, String>,
    folders: usize,
}

impl Repository {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> Json) -> Json {
        (0..self.rng.usize(1..=most)).map(|_| make(self)).collect()
    }

    /// Drops each key of a map but the required ones, with some odds.
    fn thin(&mut self, mut map: Json, required: &[&str], keep_one_in: u8) -> Json {
        map.as_object_mut().unwrap().retain(|key, _| required.contains(&key.as_str()) || self.one_in(keep_one_in));
        map
    }

    fn name(&mut self) -> &'static str {
        self.pick(&["a", "b", "ab"])
    }

    fn namespace(&mut self) -> &'static str {
        self.pick(&["default", "one", "two"])
    }

    fn pairs(&mut self) -> Json {
        let key = self.pick(&["app", "tier"]);
        json!({key: self.pick(&["x", "z", "1", "$(V)"])})
    }

    /// Writes a kustomization, or a component if it is given objects. Gives its folder and the objects it holds.
    fn kustomization(&mut self, depth: u8, given: Option<&[Json]>) -> (String, Vec<Json>) {
        self.folders += 1;
        let folder = format!("k{}", self.folders);
        let (mut objects, mut resources) = (given.unwrap_or_default().to_vec(), Vec::new());
        for _ in 0..if depth == 0 || given.is_some() { 0 } else { self.pick(&[1, 1, 2]) } {
            let (base, held) = self.kustomization(depth - 1, None);
            resources.push(format!("../{base}"));
            objects.extend(held);
        }
        for at in 0..if depth == 0 { 4 } else { 1 } {
            let object = self.object();
            if !objects
                .iter()
                .any(|other| other["kind"] == object["kind"] && other["metadata"]["name"] == object["metadata"]["name"])
            {
                resources.push(format!("{at}.yaml"));
                self.files.insert(format!("{folder}/{at}.yaml"), text(&object));
                objects.push(object);
            }
        }
        let fields = self.fields(&objects);
        let mut own = self.thin(fields, &[], 4);
        own["resources"] = json!(resources);
        if given.is_some() {
            own["kind"] = json!("Component");
        } else if self.one_in(5) {
            own["components"] = json!([format!("../{}", self.kustomization(1, Some(&objects)).0)]);
        }
        self.files.insert(format!("{folder}/kustomization.yaml"), text(&own));
        (folder, objects)
    }

    fn fields(&mut self, objects: &[Json]) -> Json {
        let any = self.pick(objects);
        let (name, kind) = (&any["metadata"]["name"], &any["kind"]);
        let generator = match objects.iter().find(|object| object["kind"] == "ConfigMap").map(|it| &it["metadata"]) {
            Some(old) => {
                json!({"name": old["name"], "namespace": old["namespace"], "behavior": self.pick(&["merge", "replace"])})
            }
            None => json!({"name": self.name(), "literals": [format!("k={}", self.folders)]}),
        };
        let image = json!({"name": self.pick(&["a", "a.*", "b"]), "newName": "b", "newTag": "2", "digest": "sha256:1"});
        let label = json!({"pairs": self.pairs(), "includeSelectors": true, "includeTemplates": true});
        let field = self.pick(&["metadata.labels.app", "metadata.annotations.app", "spec.extra.[name=a].value"]);
        let target = json!({"select": self.selector(), "reject": [self.selector()], "fieldPaths": [field], "options": {"create": true}});
        let scalable = objects.iter().filter(|object| object["kind"] == "Deployment");
        json!({
            "namePrefix": self.pick(&["a", "p-"]),
            "nameSuffix": self.pick(&["b", "-s"]),
            "namespace": self.namespace(),
            "commonLabels": self.pairs(),
            "commonAnnotations": self.pairs(),
            "labels": [self.thin(label, &["pairs"], 3)],
            "images": self.some(2, |this| this.thin(image.clone(), &["name"], 2)),
            "replicas": Json::from_iter(scalable.map(|it| json!({"name": it["metadata"]["name"], "count": 7}))),
            "configMapGenerator": [generator],
            "secretGenerator": [{"name": self.name(), "namespace": self.namespace(), "literals": [format!("k={}", self.folders)]}],
            "generatorOptions": {"disableNameSuffixHash": self.rng.bool(), "labels": self.pairs()},
            "patches": self.some(3, |this| this.patch(objects)),
            "patchesStrategicMerge": [text(&self.merge_patch(&any))],
            "patchesJson6902": [{"target": {"name": name, "kind": kind}, "patch": self.json_patch()}],
            "replacements": [{"source": {"name": name, "kind": kind}, "targets": [self.thin(target, &["select", "fieldPaths", "options"], 2)]}],
            "vars": Json::from_iter(self.one_in(3).then(|| json!({"name": "V", "objref": {"name": name, "kind": kind, "apiVersion": any["apiVersion"]}}))),
            "sortOptions": {"order": self.pick(&["fifo", "legacy"])},
            "buildMetadata": [self.pick(&["originAnnotations", "transformerAnnotations", "managedByLabel"])],
        })
    }

    fn selector(&mut self) -> Json {
        let selector = json!({
            "kind": self.pick(&["Deployment", "Service.*", "ConfigMap"]),
            "name": self.pick(&["a", "a.*", "p-.+"]),
            "namespace": self.namespace(),
            "labelSelector": self.pick(&["app", "app=x", "tier notin (z)"]),
        });
        self.thin(selector, &[], 3)
    }

    fn patch(&mut self, objects: &[Json]) -> Json {
        let object = self.pick(objects);
        let target = json!({"kind": object["kind"], "name": object["metadata"]["name"]});
        match self.rng.u8(..4) {
            0 => json!({"target": self.selector(), "patch": self.json_patch()}),
            1 => json!({"target": target, "patch": text(&self.merge_patch(&object))}),
            _ => json!({"patch": text(&self.merge_patch(&object))}),
        }
    }

    fn json_patch(&mut self) -> String {
        let operations = [
            json!({"op": "add", "path": "/metadata/annotations", "value": self.pairs()}),
            json!({"op": "replace", "path": "/metadata/labels", "value": self.pairs()}),
            json!({"op": "copy", "from": "/metadata/name", "path": "/was"}),
            json!({"op": "add", "path": "/metadata/namespace", "value": self.namespace()}),
        ];
        text(&self.some(2, |this| this.pick(&operations)))
    }

    fn merge_patch(&mut self, object: &Json) -> Json {
        let mut patch = self.body(object["kind"].as_str().unwrap());
        patch["metadata"] = json!({"labels": self.pairs(), "annotations": self.pairs()});
        self.add_directives(&mut patch);
        patch["apiVersion"] = object["apiVersion"].clone();
        patch["kind"] = object["kind"].clone();
        patch["metadata"]["name"] = object["metadata"]["name"].clone();
        patch["metadata"]["namespace"] = object["metadata"]["namespace"].clone();
        patch
    }

    fn add_directives(&mut self, node: &mut Json) {
        let directive = self.pick(&["delete", "replace", "merge"]);
        match node {
            Json::Array(items) => {
                items.iter_mut().for_each(|item| self.add_directives(item));
                items.extend(self.one_in(30).then(|| json!({"$patch": directive})));
            }
            Json::Object(map) => {
                for (_, value) in map.iter_mut().filter(|(key, _)| !MERGE_KEYS.contains(&key.as_str())) {
                    if self.one_in(25) { *value = Json::Null } else { self.add_directives(value) }
                }
                map.extend(self.one_in(25).then(|| ("$patch".to_owned(), json!(directive))));
            }
            _ => {}
        }
    }

    fn object(&mut self) -> Json {
        let (api_version, kind) = self.pick(&TYPES);
        let metadata = json!({"name": self.name(), "namespace": self.namespace(), "labels": self.pairs(), "annotations": self.pairs()});
        let mut object = self.body(kind);
        object["apiVersion"] = json!(api_version);
        object["kind"] = json!(kind);
        object["metadata"] = self.thin(metadata, &["name"], 3);
        object
    }

    fn body(&mut self, kind: &str) -> Json {
        match kind {
            "Deployment" | "StatefulSet" | "Widget" => {
                let volume = |this: &mut Self| json!({"name": this.name(), "configMap": {"name": this.name()}});
                let pod = json!({
                    "serviceAccountName": self.name(),
                    "containers": self.some(2, Self::container),
                    "volumes": self.some(2, volume),
                });
                let template =
                    json!({"metadata": {"labels": self.pairs()}, "spec": self.thin(pod, &["containers"], 2)});
                json!({"spec": {"serviceName": self.name(), "template": self.thin(template, &["spec"], 2)}})
            }
            "Service" => json!({"spec": {"ports": self.some(3, |this| this.port("port"))}}),
            "ConfigMap" => json!({"data": self.pairs()}),
            "ServiceAccount" => json!({"imagePullSecrets": [{"name": self.name()}]}),
            "ClusterRole" => json!({"rules": [{"resourceNames": [self.name()]}]}),
            _ => {
                let subjects = self.some(2, |this| {
                    let subject = json!({"kind": "ServiceAccount", "name": this.name(), "namespace": this.namespace()});
                    this.thin(subject, &["kind", "name"], 2)
                });
                json!({"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": self.name()}, "subjects": subjects})
            }
        }
    }

    fn container(&mut self) -> Json {
        let container = json!({
            "name": self.name(),
            "image": self.pick(&["a", "a:1", "ab@sha256:0", "b:1"]),
            "args": [self.pick(&["$(V)", "--to=$(V)"])],
            "env": self.some(3, |this| json!({"name": this.name(), "value": this.pick(&["v", "1", "$(V)"])})),
            "envFrom": [{"secretRef": {"name": self.name()}}],
            "ports": self.some(2, |this| this.port("containerPort")),
        });
        self.thin(container, &["name"], 2)
    }

    fn port(&mut self, key: &str) -> Json {
        let port = json!({key: self.pick(&[53, 80, 443]), "protocol": self.pick(&["TCP", "UDP"]), "name": self.name()});
        self.thin(port, &[key], 2)
    }
}

fn text(json: &Json) -> String {
    let mut text = String::new();
    yaml::write(&Node::from(json.clone()), &mut text);
    text
}
