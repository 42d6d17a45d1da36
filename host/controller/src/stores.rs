//! One tenant's SecretStores. Nothing here looks at the controller's own environment.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::{Arc, OnceLock},
    time::Duration,
};

use holdfast_api::{SecretKeyRef, SecretStoreSpec, VaultStore};
use holdfast_render::Secrets;
use holdfast_secrets::{AgeKeys, Connection, Data, Guard, Login, Vault, is_allowed};
use holdfast_source::Policy;
use k8s_openapi::api::core::v1::Secret;
use parking_lot::RwLock;

use crate::{sharing::SharedWith, vault_login};

/// How often tokens are looked at. It makes no request unless one is due for renewal.
const TOKEN_CHECK: Duration = Duration::from_secs(1);

pub struct Stores {
    tenant: String,
    /// Unless these are the operator's own.
    operator: Option<Arc<Stores>>,
    policy: Policy,
    client: kube::Client,
    runtime: tokio::runtime::Handle,
    state: RwLock<State>,
}

#[derive(Default)]
struct State {
    stores: HashMap<String, Arc<Store>>,
    /// The namespace's Secrets, apart from the controller's own and the credentials for repositories and clusters.
    secrets: HashMap<String, BTreeMap<String, Vec<u8>>>,
    /// The Secrets that `valuesFrom` has asked for.
    named_by_applications: BTreeSet<String>,
    /// Counts the changes that could change what a store answers.
    changes: u64,
}

/// One identity. It is replaced, token and all, when its spec or its credential changes.
struct Store {
    spec: SecretStoreSpec,
    shared_with: SharedWith,
    opened: OnceLock<Result<Backend, String>>,
}

enum Backend {
    Vault(Arc<Vault>),
    Kubernetes,
    Age(AgeKeys),
}

impl State {
    fn put(&mut self, name: &str, spec: Option<(SecretStoreSpec, SharedWith)>) {
        self.changes += 1;
        match spec {
            Some((spec, shared_with)) => {
                self.stores.insert(name.to_owned(), Arc::new(Store { spec, shared_with, opened: OnceLock::new() }))
            }
            None => self.stores.remove(name),
        };
    }
}

impl Stores {
    pub fn new(tenant: &str, operator: Option<Arc<Self>>, client: kube::Client, policy: Policy) -> Arc<Self> {
        Arc::new(Self {
            tenant: tenant.to_owned(),
            operator,
            policy,
            client,
            runtime: tokio::runtime::Handle::current(),
            state: <_>::default(),
        })
    }

    /// Returns whether anything changed.
    pub fn set_store(&self, name: &str, spec: Option<(SecretStoreSpec, SharedWith)>) -> bool {
        let mut state = self.state.write();
        let is_news = state.stores.get(name).map(|store| (store.spec.clone(), store.shared_with.clone())) != spec;
        is_news.then(|| state.put(name, spec)).is_some()
    }

    /// Returns whether the change matters to a store or to a chart.
    pub fn set_secret(&self, name: &str, secret: Option<&Secret>) -> bool {
        let secret = secret.filter(|_| !holdfast_plan::is_own_secret(name) && name != crate::WEBHOOK_SECRET);
        let data = secret
            .map(|secret| secret.data.iter().flatten().map(|(key, value)| (key.clone(), value.0.clone())).collect());
        let mut state = self.state.write();
        if state.secrets.get(name) == data.as_ref() {
            return false;
        }
        match data {
            Some(data) => state.secrets.insert(name.to_owned(), data),
            None => state.secrets.remove(name),
        };
        let uses_it = |spec: &SecretStoreSpec| {
            spec.credential().is_some_and(|it| it.name == name) || (spec.kubernetes.is_some() && allows(spec, name))
        };
        let users: Vec<_> = state
            .stores
            .iter()
            .filter(|(_, it)| uses_it(&it.spec))
            .map(|(name, it)| (name.clone(), (it.spec.clone(), it.shared_with.clone())))
            .collect();
        let is_named = state.named_by_applications.contains(name);
        state.changes += u64::from(is_named);
        users.into_iter().map(|(name, spec)| state.put(&name, Some(spec))).count() > 0 || is_named
    }

    pub fn changes(&self) -> u64 {
        self.state.read().changes + self.operator.as_ref().map_or(0, |operator| operator.changes())
    }

    /// How soon what was read from these stores must be read again. Only Vault's changes come unannounced.
    pub fn refresh_interval(&self, names: &BTreeSet<String>) -> Option<Duration> {
        let vaults =
            names.iter().filter_map(|name| Some(self.find(name)?.1)).filter(|store| store.spec.vault.is_some());
        vaults
            .map(|store| {
                store.spec.refresh_interval.map_or(Duration::from_secs(300), Duration::from).max(Duration::from_secs(1))
            })
            .min()
    }

    /// A store of the tenant's own, or else one that the operator shares with it; and whose it is.
    fn find(&self, name: &str) -> Option<(&Self, Arc<Store>)> {
        let own = self.state.read().stores.get(name).map(|store| (self, store.clone()));
        own.or_else(|| self.operator.as_ref()?.find(name).filter(|(_, store)| store.shared_with.includes(&self.tenant)))
    }

    /// Runs `work` on a store, which is opened first if need be.
    fn with<T>(
        &self,
        name: &str,
        work: impl FnOnce(&Self, &SecretStoreSpec, &Backend) -> Result<T, String>,
    ) -> Result<T, String> {
        // The name is not quoted, since a plugin that holds a secret could have made it from that.
        let (owner, store) = self
            .find(name)
            .ok_or_else(|| format!("{} has no SecretStore of the name that the stage gives", self.tenant))?;
        let backend = store.opened.get_or_init(|| owner.open(&store.spec)).as_ref().map_err(Clone::clone);
        backend
            .and_then(|backend| work(owner, &store.spec, backend))
            .map_err(|why| format!("SecretStore {name}: {why}"))
    }

    fn open(&self, spec: &SecretStoreSpec) -> Result<Backend, String> {
        let credential = spec.credential().map(|place| self.credential(place)).transpose()?.unwrap_or_default();
        let Some(VaultStore { server, namespace, ca_bundle, timeout, auth }) = spec.vault.clone() else {
            return if spec.age.is_some() {
                AgeKeys::parse(&credential).map(Backend::Age)
            } else {
                Ok(Backend::Kubernetes)
            };
        };
        let mount = |given: Option<String>, usual: &str| {
            given.map_or(usual.to_owned(), |it| it.trim_matches('/').trim_start_matches("auth/").to_owned())
        };
        let login = match (auth.app_role, auth.userpass, auth.kubernetes) {
            (Some(it), ..) => {
                Login::AppRole { mount: mount(it.mount, "approle"), role_id: it.role_id, secret_id: credential.into() }
            }
            (_, Some(it), _) => Login::Userpass {
                mount: mount(it.mount, "userpass"),
                username: it.username,
                password: credential.into(),
            },
            (.., Some(it)) => {
                let (client, runtime, role, mount) =
                    (self.client.clone(), self.runtime.clone(), it.role.clone(), mount(it.mount.clone(), "kubernetes"));
                let namespace = self.tenant.clone();
                Login::Kubernetes {
                    mount,
                    role,
                    jwt: Box::new(move || runtime.block_on(vault_login::token(client.clone(), &namespace, &it))),
                }
            }
            _ => Login::Token(credential.into()),
        };
        let timeout = timeout.map_or(Duration::from_secs(10), Duration::from);
        let policy = self.operator.as_ref().map(|_| self.policy.clone());
        let guard = policy.map(|policy| {
            Arc::new(move |host: &str, port| policy.resolve(host, port).map_err(|why| why.to_string())) as Guard
        });
        let vault =
            Arc::new(Vault::new(Connection { address: server, namespace, ca_pem: ca_bundle, timeout, guard }, login)?);
        self.runtime.spawn(keep_alive(Arc::downgrade(&vault)));
        Ok(Backend::Vault(vault))
    }

    fn credential(&self, SecretKeyRef { name, key }: &SecretKeyRef) -> Result<String, String> {
        let state = self.state.read();
        let text = state.secrets.get(name).and_then(|data| str::from_utf8(data.get(key)?).ok());
        // `--from-file` and `echo | base64` leave a line feed at the end.
        text.map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
            .ok_or_else(|| format!("there is no Secret {name} with text under the key {key}"))
    }

    fn kubernetes_secret(&self, name: &str) -> Result<Option<Data>, String> {
        let state = self.state.read();
        if state.stores.values().any(|store| store.spec.credential().is_some_and(|it| it.name == name)) {
            return Err("the Secret holds a SecretStore's credential, which no plugin may read".to_owned());
        }
        let texts = |data: &BTreeMap<String, Vec<u8>>| {
            data.iter().filter_map(|(key, bytes)| Some((key.clone(), str::from_utf8(bytes).ok()?.into()))).collect()
        };
        Ok(state.secrets.get(name).map(texts))
    }
}

fn allows(spec: &SecretStoreSpec, path: &str) -> bool {
    spec.paths.as_ref().is_none_or(|allowed| is_allowed(allowed, path))
}

impl Secrets for Stores {
    fn read(&self, store: &str, path: &str, version: Option<&str>) -> Result<Option<Data>, String> {
        self.with(store, |owner, spec, backend| match backend {
            _ if !allows(spec, path) => Err("the path is not among its `paths`".to_owned()),
            Backend::Vault(vault) => vault.read(path, version),
            Backend::Kubernetes if version.is_none() => owner.kubernetes_secret(path),
            Backend::Kubernetes => Err("a version is given, and Secrets keep none".to_owned()),
            Backend::Age(_) => Err("it holds age keys, which are for the sops plugin".to_owned()),
        })
    }

    fn beside(&self, name: &str) -> Result<Option<Data>, String> {
        self.state.write().named_by_applications.insert(name.to_owned());
        self.kubernetes_secret(name)
    }

    fn decrypt(&self, store: &str, ciphertext: &[u8]) -> Result<Option<Vec<u8>>, String> {
        self.with(store, |_, _, backend| match backend {
            Backend::Age(keys) => keys.decrypt(ciphertext),
            _ => Err("it holds no age keys".to_owned()),
        })
    }
}

async fn keep_alive(vault: std::sync::Weak<Vault>) {
    loop {
        tokio::time::sleep(TOKEN_CHECK).await;
        let Some(vault) = vault.upgrade() else { return };
        if vault.is_renewal_due()
            && let Ok(Err(error)) = tokio::task::spawn_blocking(move || vault.renew()).await
        {
            tracing::debug!(error, "cannot renew a Vault token");
            tokio::time::sleep(TOKEN_CHECK * 10).await;
        }
    }
}
