//! Other clusters, from Secrets in Argo CD's format or with a kubeconfig.

use std::sync::Weak;

use holdfast_api::server_name;
use holdfast_manifest::yaml;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{credentials::secret_type, destination::Destination, sharing::SharedWith};

/// All that a tenant's kubeconfig may say. The rest would run a program, read a file or choose a proxy.
const CLUSTER_KEYS: [&str; 6] = [
    "server",
    "certificate-authority-data",
    "insecure-skip-tls-verify",
    "tls-server-name",
    "disable-compression",
    "extensions",
];
const USER_KEYS: [&str; 5] = ["token", "client-certificate-data", "client-key-data", "username", "password"];

pub struct ClusterSecret {
    pub name: String,
    pub server: String,
    pub shared_with: SharedWith,
    pub is_tenants: bool,
    /// The `cluster` and the `user` of a kubeconfig. An error quotes neither.
    access: Result<[Value; 2], String>,
    /// The connection, while any Application uses it.
    pub destination: Mutex<Weak<Destination>>,
}

impl ClusterSecret {
    pub fn of(secret: &Secret, is_tenants: bool) -> Option<Self> {
        secret_type(secret).filter(|kind| *kind == "cluster")?;
        let bytes = |key: &str| Some(&secret.data.as_ref()?.get(key)?.0[..]).filter(|bytes| !bytes.is_empty());
        let text = |key: &str| Some(str::from_utf8(bytes(key)?).ok()?.trim());
        let parse = |key: &str| {
            let documents = yaml::decode(key, bytes(key).unwrap_or(b"{}")).and_then(|text| yaml::parse(key, text));
            documents
                .map(|documents| json!(documents.first()))
                .map_err(|fault| format!("its `{key}` cannot be read, at line {}", fault.origin.line))
        };
        let access = match (bytes("kubeconfig"), text("server")) {
            (Some(_), _) => parse("kubeconfig").and_then(|kubeconfig| current_context(&kubeconfig)),
            (None, Some(server)) => parse("config").and_then(|config| from_argo(server, &config)),
            (None, None) => Err("it has neither `kubeconfig` nor `server`".to_owned()),
        };
        let server = access
            .as_ref()
            .ok()
            .and_then(|[cluster, _]| cluster["server"].as_str())
            .or(text("server"))
            .map_or("?".to_owned(), server_name);
        let access =
            access.and_then(|access| match ["namespaces", "project"].into_iter().find(|key| bytes(key).is_some()) {
                Some(key) => Err(format!("its `{key}` is not supported; restrict the credential with RBAC instead")),
                None if is_tenants => check_tenants(access),
                None => Ok(access),
            });
        let name = text("name").map_or_else(|| secret.name_any(), str::to_owned);
        Some(Self {
            name,
            server,
            shared_with: SharedWith::of(secret),
            is_tenants,
            access,
            destination: <_>::default(),
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        (&self.name, &self.server, &self.shared_with, &self.access)
            == (&other.name, &other.server, &other.shared_with, &other.access)
    }

    pub async fn config(&self) -> Result<kube::Config, String> {
        let [cluster, user] = self.access.clone()?;
        let kubeconfig = json!({
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
            "clusters": [{"name": "only", "cluster": cluster}],
            "users": [{"name": "only", "user": user}],
        });
        let kubeconfig = serde_json::from_value(kubeconfig).map_err(|_| "one of its settings has the wrong type")?;
        kube::Config::from_custom_kubeconfig(kubeconfig, &<_>::default()).await.map_err(|why| why.to_string())
    }
}

fn current_context(kubeconfig: &Value) -> Result<[Value; 2], String> {
    let named = |kind: &str, name: &Value| {
        let entry = kubeconfig[format!("{kind}s")]
            .as_array()
            .and_then(|entries| entries.iter().find(|entry| entry["name"] == *name));
        entry.map(|entry| entry[kind].clone()).ok_or_else(|| format!("its kubeconfig lacks the current {kind}"))
    };
    let context = named("context", &kubeconfig["current-context"])?;
    Ok([named("cluster", &context["cluster"])?, named("user", &context["user"])?])
}

fn from_argo(server: &str, config: &Value) -> Result<[Value; 2], String> {
    if !config["awsAuthConfig"].is_null() {
        return Err("its `awsAuthConfig` is not supported; use `execProviderConfig` or a token".to_owned());
    }
    let (tls, exec) = (&config["tlsClientConfig"], &config["execProviderConfig"]);
    let variables =
        exec["env"].as_object().into_iter().flatten().map(|(name, value)| json!({"name": name, "value": value}));
    let exec = exec.is_object().then(|| {
        json!({"apiVersion": exec["apiVersion"], "command": exec["command"], "args": exec["args"], "env": Value::from_iter(variables), "interactiveMode": "Never"})
    });
    let mut access = [
        json!({
            "server": server, "certificate-authority-data": tls["caData"], "insecure-skip-tls-verify": tls["insecure"],
            "tls-server-name": tls["serverName"], "proxy-url": config["proxyUrl"],
        }),
        json!({
            "token": config["bearerToken"], "username": config["username"], "password": config["password"],
            "client-certificate-data": tls["certData"], "client-key-data": tls["keyData"], "exec": exec,
        }),
    ];
    access
        .iter_mut()
        .filter_map(Value::as_object_mut)
        .for_each(|fields| fields.retain(|_, value| !value.is_null() && *value != ""));
    Ok(access)
}

fn check_tenants(access: [Value; 2]) -> Result<[Value; 2], String> {
    for (fields, allowed) in access.iter().zip([&CLUSTER_KEYS[..], &USER_KEYS]) {
        let fields = fields.as_object().ok_or("its kubeconfig's cluster or user is not a map")?;
        if let Some(key) = fields.keys().find(|key| !allowed.contains(&key.as_str())) {
            return Err(format!(
                "it uses `{key:.40}`, and outside holdfast-system it may not run a program, name a file or choose a proxy"
            ));
        }
    }
    Ok(access)
}
