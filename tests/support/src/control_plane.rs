use std::{
    collections::HashMap,
    fs,
    io::{BufReader, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    process::Command,
    sync::Mutex,
};

use reqwest::{Method, blocking::Client};
use serde_json::{Value, json};

use crate::{running::Running, stdout_of, until};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../control-plane.sh");

/// A real etcd, API server and controller manager on loopback, with Holdfast's CRDs and namespace. There is no kubelet.
pub struct ControlPlane {
    running: Running,
    pub server: String,
    token: String,
    client: Client,
    /// Each kind's path prefix, plural, and whether it is namespaced.
    kinds: Mutex<HashMap<String, (String, String, bool)>>,
}

/// One line of the audit log.
#[derive(Clone, Debug)]
pub struct Request {
    pub verb: String,
    pub resource: String,
    pub name: String,
    pub uri: String,
    /// Whom it impersonated, if anyone.
    pub acting_as: String,
}

impl Request {
    /// Whether it could have changed something that is not Holdfast's own bookkeeping.
    pub fn writes_managed_object(&self) -> bool {
        let is_bookkeeping =
            self.resource == "events" || self.uri.contains("/status") || self.uri.contains("/holdfast-system/secrets");
        !matches!(&*self.verb, "get" | "list" | "watch") && !self.uri.contains("dryRun") && !is_bookkeeping
    }
}

impl ControlPlane {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// The settings are the variables that `control-plane.sh` lists.
    pub fn start_with(settings: &[(&str, &str)]) -> Self {
        let plane = Self::up(settings);
        plane.install();
        plane
    }

    pub fn without_holdfast() -> Self {
        Self::up(&[])
    }

    fn up(settings: &[(&str, &str)]) -> Self {
        let running = Running::up(SCRIPT, "holdfast-control-plane", settings);
        let read = |name| fs::read_to_string(running.dir.join(name)).expect("the script wrote it");
        let server = read("kubeconfig").split('"').nth(1).expect("the server comes first").to_owned();
        let token = read("auth").split_whitespace().last().expect("it ends in the token").to_owned();
        let client = crate::client_trusting(&read("ca.crt"));
        Self { running, server, token, client, kinds: Mutex::default() }
    }

    fn install(&self) {
        self.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": holdfast_api::HOME}}));
        for (plural, crd) in holdfast_api::crds() {
            self.put(&crd);
            let discovery = || self.call(Method::GET, "/apis", "", None).1.to_string();
            until("the CRD to be served", || discovery().contains(&format!("\"{plural}\"")).then_some(()));
        }
    }

    /// Kills the API server, and returns once its successor is ready.
    pub fn crash(&self) {
        stdout_of(Command::new(SCRIPT).arg("crash").arg(self.dir()));
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir().join("kubeconfig")
    }

    pub fn dir(&self) -> &Path {
        &self.running.dir
    }

    pub fn kubectl(&self) -> Command {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir().join("kubectl-cache"));
        kubectl
    }

    /// Runs kubectl, which must succeed, on the given input.
    #[track_caller]
    pub fn kubectl_on(&self, args: &[&str], input: &str) -> String {
        let mut file = tempfile::tempfile().expect("a temporary file");
        file.write_all(input.as_bytes()).and_then(|()| file.rewind()).expect("it is writable");
        stdout_of(self.kubectl().args(args).stdin(file))
    }

    /// The status code and the answer.
    pub fn call(&self, method: Method, path: &str, content_type: &str, body: Option<&Value>) -> (u16, Value) {
        self.call_as(&self.token, method, path, content_type, body)
    }

    pub fn call_as(
        &self,
        token: &str,
        method: Method,
        path: &str,
        content_type: &str,
        body: Option<&Value>,
    ) -> (u16, Value) {
        let mut request = self.client.request(method, format!("{}{path}", self.server)).bearer_auth(token);
        if matches!(path, "/api" | "/apis") {
            request = request.header("Accept", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList");
        }
        if let Some(body) = body {
            request = request.header("Content-Type", content_type).body(body.to_string());
        }
        let response = request.send().expect("the API server answers");
        (response.status().as_u16(), serde_json::from_reader(BufReader::new(response)).unwrap_or_default())
    }

    /// The path of an object, or with an empty name, of its collection. `None` if the kind is not served.
    ///
    /// A kind is known by its name alone and CRDs outlive their test, so each test must name its kinds anew.
    pub fn path(&self, kind: &str, namespace: &str, name: &str) -> Option<String> {
        let mut kinds = self.kinds.lock().expect("no test panics here");
        for root in ["/api", "/apis"].into_iter().filter(|_| !kinds.contains_key(kind)).collect::<Vec<_>>() {
            let items = |value: &Value| value.as_array().cloned().unwrap_or_default();
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            for group in items(&self.call(Method::GET, root, "", None).1["items"]) {
                for version in items(&group["versions"]) {
                    let prefix = format!("{root}/{}/{}", text(&group["metadata"]["name"]), text(&version["version"]))
                        .replace("//", "/");
                    for resource in items(&version["resources"]) {
                        let place = (prefix.clone(), text(&resource["resource"]), resource["scope"] == "Namespaced");
                        kinds.entry(text(&resource["responseKind"]["kind"])).or_insert(place);
                    }
                }
            }
        }
        let (prefix, plural, namespaced) = kinds.get(kind)?;
        let scope =
            if *namespaced && !namespace.is_empty() { format!("/namespaces/{namespace}") } else { String::new() };
        Some(format!("{prefix}{scope}/{plural}/{name}").trim_end_matches('/').to_owned())
    }

    #[track_caller]
    pub fn get(&self, kind: &str, namespace: &str, name: &str) -> Option<Value> {
        let (code, object) = self.call(Method::GET, &self.path(kind, namespace, name)?, "", None);
        assert!(matches!(code, 200 | 404), "cannot get {kind} {name}: {object}");
        (code == 200).then_some(object)
    }

    pub fn list(&self, kind: &str, namespace: &str) -> Vec<Value> {
        self.get(kind, namespace, "").and_then(|list| list["items"].as_array().cloned()).unwrap_or_default()
    }

    /// Each state of one object, or with an empty name of all, from now on, starting with the present one.
    pub fn watch(&self, kind: &str, namespace: &str, name: &str) -> impl Iterator<Item = Value> + use<> {
        let collection = self.path(kind, namespace, "").expect("the kind is served");
        let selector = if name.is_empty() { String::new() } else { format!("&fieldSelector=metadata.name%3D{name}") };
        let url = format!("{}{collection}?watch&resourceVersion=0{selector}", self.server);
        let response = self.client.get(url).bearer_auth(&self.token).send().expect("the API server answers");
        let events = serde_json::Deserializer::from_reader(BufReader::new(response)).into_iter::<Value>();
        events.map(|event| event.expect("the watch goes on")["object"].take())
    }

    /// Server-side apply, as the manager "test".
    #[track_caller]
    pub fn put(&self, object: &Value) -> Value {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (kind, metadata) = (text(&object["kind"]), &object["metadata"]);
        let path = until("the kind to be served", || {
            self.path(&kind, &text(&metadata["namespace"]), &text(&metadata["name"]))
        });
        self.must(
            Method::PATCH,
            &format!("{path}?fieldManager=test&force=true&fieldValidation=Strict"),
            "application/apply-patch+yaml",
            Some(object),
        )
    }

    /// A merge patch, as the given manager. The name may end in `/status`.
    #[track_caller]
    pub fn patch(&self, manager: &str, kind: &str, namespace: &str, name: &str, patch: &Value) -> Value {
        let path = self.path(kind, namespace, name).expect("the kind is served");
        self.must(Method::PATCH, &format!("{path}?fieldManager={manager}"), "application/merge-patch+json", Some(patch))
    }

    /// With an empty name, the whole collection.
    #[track_caller]
    pub fn delete(&self, kind: &str, namespace: &str, name: &str) {
        let path = self.path(kind, namespace, name).expect("the kind is served");
        self.must(Method::DELETE, &format!("{path}?propagationPolicy=Background"), "", None);
    }

    #[track_caller]
    fn must(&self, method: Method, path: &str, content_type: &str, body: Option<&Value>) -> Value {
        let (code, answer) = self.call(method, path, content_type, body);
        assert!(code < 300, "{path}: {}", answer["message"]);
        answer
    }

    /// A place in the audit log.
    pub fn audit_mark(&self) -> u64 {
        fs::metadata(self.dir().join("audit.log")).map_or(0, |metadata| metadata.len())
    }

    /// The audit log's lines on the controller since the mark, apart from those on its Lease. Each has its own mark.
    pub fn audit_since(&self, mut mark: u64) -> Vec<(u64, Value)> {
        let (mut log, mut text) = (fs::File::open(self.dir().join("audit.log")).expect("auditing is on"), Vec::new());
        log.seek(SeekFrom::Start(mark)).and_then(|_| log.read_to_end(&mut text)).expect("the log is readable");
        // The first and the last line may be cut off.
        let lines = text.split_inclusive(|&byte| byte == b'\n').filter_map(|line| {
            mark += line.len() as u64;
            Some((mark, serde_json::from_slice::<Value>(line).ok()?))
        });
        lines
            .filter(|(_, it)| it["user"]["username"] == "holdfast" && it["objectRef"]["resource"] != "leases")
            .collect()
    }

    /// What the controller has asked of the API server since the mark, apart from keeping its Lease.
    pub fn requests_since(&self, mark: u64) -> Vec<Request> {
        let request = |(_, line): (u64, Value)| {
            let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
            let object = &line["objectRef"];
            Request {
                verb: text(&line["verb"]),
                resource: text(&object["resource"]),
                name: text(&object["name"]),
                uri: text(&line["requestURI"]),
                acting_as: text(&line["impersonatedUser"]["username"]),
            }
        };
        self.audit_since(mark).into_iter().map(request).collect()
    }
}
